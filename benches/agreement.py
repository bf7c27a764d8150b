"""A library is timed only on work that it is seen to do correctly."""

from functools import cache, lru_cache
from typing import Any

from . import libraries
from .operations import steps
from .workloads import Workload


def _contents(operation: str, library: str, workload: Workload) -> list[Any]:
    chosen = steps(operation, libraries.get(library))
    return [chosen.content(chosen.run(chosen.prepare(document))) for document in workload.documents]


@lru_cache(maxsize=1)
def _expected(operation: str, workload: Workload) -> list[Any]:
    # The other operations leave the content as it is.
    reference = operation if operation in ("load, read all", "load, append, dump") else "load"
    return _contents(reference, libraries.OURS, workload)


@cache
def obstacle(operation: str, library: str, workload: Workload) -> str | None:
    """Why a peer cannot do this on a user's snapshots, or None. Any other disagreement is a bug, and raises."""
    expected = _expected(operation, workload)
    excusable = library != libraries.OURS and not workload.built_in
    try:
        same = _contents(operation, library, workload) == expected
    except Exception as error:
        if not excusable:
            raise
        return f"raises {type(error).__name__}"
    if not same and not excusable:
        raise AssertionError(f"{library} yields other content for {operation!r} on {workload.name}")
    return None if same else "loses or changes content"
