"""Memory measurements, each made in a process of its own. Linux only.

They read the resident set, because tracemalloc does not see what native code allocates.
"""

import ctypes
import gc
import itertools
import mmap
from collections.abc import Sequence
from pathlib import Path

from ai_sdk_conversation import ConversationException

from . import libraries


def _resident_bytes() -> int:
    gc.collect()
    # Freed pages that glibc keeps for reuse are not held by anyone.
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE


def held_bytes(library: str, documents: Sequence[bytes], copies: int) -> float:
    """What one more loaded copy of the documents costs."""
    load = libraries.get(library).load

    def load_all() -> list[object]:
        # Each load gets its own input, so an input that the result keeps alive is counted.
        return [load(memoryview(document).tobytes()) for document in documents]

    kept = [load_all()]  # pays for caches and buffers that a library sets up once
    before = _resident_bytes()
    kept.extend(load_all() for _ in range(copies))
    return (_resident_bytes() - before) / copies


def growth_over_cycles(documents: Sequence[bytes], cycles: int) -> tuple[int, int]:
    """How many bytes the process gains over that many rounds of load, read and drop, and how many were refused."""
    ours = libraries.get(libraries.OURS)

    def run(count: int) -> int:
        refused = 0
        for document in itertools.islice(itertools.cycle(documents), count):
            try:
                ours.read(ours.load(memoryview(document).tobytes()))
            except ConversationException:
                refused += 1
        return refused

    run(cycles // 50)
    before = _resident_bytes()
    refused = run(cycles)
    return _resident_bytes() - before, refused
