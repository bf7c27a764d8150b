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

from . import libraries, reading


def _resident_bytes() -> int:
    gc.collect()
    # Freed pages that glibc keeps for reuse are not held by anyone.
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE


def held_bytes(name: str, documents: Sequence[bytes], copies: int, read_in_full: bool) -> float:
    """What one more copy of the documents costs. The values that a read returns are dropped."""
    library = libraries.get(name)
    read = reading.reader(library, documents) if read_in_full else None

    def load(document: bytes) -> object:
        # Each load gets its own input, so an input that the result keeps alive is counted.
        conversation = library.load(memoryview(document).tobytes())
        if read:
            read(conversation)
        return conversation

    kept = [list(map(load, documents))]  # pays for caches and buffers that a library sets up once
    before = _resident_bytes()
    kept.extend(list(map(load, documents)) for _ in range(copies))
    return (_resident_bytes() - before) / copies


def growth_over_cycles(valid: Sequence[bytes], invalid: Sequence[bytes], cycles: int) -> tuple[int, int]:
    """How many bytes the process gains over that many rounds of load, read and drop, and how many were refused."""
    ours = libraries.get(libraries.OURS)
    read, documents = reading.reader(ours, valid), [*valid, *invalid]

    def run(count: int) -> int:
        refused = 0
        for document in itertools.islice(itertools.cycle(documents), count):
            try:
                read(ours.load(memoryview(document).tobytes()))
            except ConversationException:
                refused += 1
        return refused

    run(cycles // 50)
    before = _resident_bytes()
    refused = run(cycles)
    return _resident_bytes() - before, refused
