"""Measuring tools that the benchmark files share."""

import gc
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

ROOT = Path(__file__).resolve().parent.parent
T = TypeVar("T")

_CHILD = "import pickle, sys; f, a = pickle.load(sys.stdin.buffer); pickle.dump(f(*a), sys.stdout.buffer)"


@contextmanager
def clean_collector() -> Iterator[None]:
    """The collector stays on, but starts from nothing: a call pays only for the objects that it makes itself."""
    gc.freeze()
    gc.collect()
    try:
        yield
    finally:
        gc.unfreeze()


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def fastest(*calls: Callable[[], object], rounds: int) -> list[float]:
    """The best time of each call. They take turns, so that a slow spell of the machine falls on all of them."""
    with clean_collector():
        times = [[seconds(call) for call in calls] for _ in range(rounds)]
    return [min(column) for column in zip(*times, strict=True)]


def isolated(function: Callable[..., T], *arguments: Any, environment: Mapping[str, str] | None = None) -> T:
    """Call a module-level function in a fresh interpreter, with these additions to the environment."""
    child = subprocess.run(
        [sys.executable, "-c", _CHILD],
        input=pickle.dumps((function, arguments)),
        capture_output=True,
        cwd=ROOT,
        env={**os.environ, **(environment or {})},
        timeout=300,
    )
    if child.returncode:
        raise RuntimeError(f"{function} ended with {child.returncode}:\n{child.stderr.decode()}")
    return pickle.loads(child.stdout)
