"""Timing one cell of the speed table: the libraries take turns, round after round."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import median

from .libraries import OURS
from .measure import clean_collector, isolated
from .operations import Pass, pass_maker
from .rows import Row

# Each round's CPU seconds for one pass, by library.
Times = dict[str, list[float]]

# A turn repeats a short pass until it has been timed for this long.
TURN_SECONDS = 0.004
# After the opening rounds, a peer that takes this many times the best peer's time sits out.
OPENING_ROUNDS, OUT_OF_REACH = 2, 1.5
# glibc keeps freed memory, and serves blocks of up to 32 MiB, its limit, from the heap.
WARM_MALLOC = {"MALLOC_TRIM_THRESHOLD_": str(2**30), "MALLOC_MMAP_THRESHOLD_": str(2**25)}
WARM_PYMALLOC_BYTES = 64 * 2**20


@dataclass(frozen=True)
class Race:
    row: Row
    libraries: Sequence[str]
    documents: Sequence[bytes]  # already in the row's spelling
    rounds: int


def _warm_pymalloc() -> list[bytes]:
    """Fills arenas, and returns a few objects from each. pymalloc cannot unmap an arena while they are alive."""
    block_bytes = 256
    blocks = [bytes(block_bytes - 40) for _ in range(WARM_PYMALLOC_BYTES // block_bytes)]
    return blocks[::1000]


def _turn(next_pass: Callable[[], Pass]) -> float:
    next_pass()()  # an untimed pass leaves the heap and the caches as this library uses them
    seconds, passes = 0.0, 0
    while seconds < TURN_SECONDS:
        call = next_pass()
        start = time.process_time()
        call()
        seconds += time.process_time() - start
        passes += 1
    return seconds / passes


def contenders(times: Times) -> list[str]:
    """Ours, and the peers that may yet prove the best."""
    best = min((min(own) for library, own in times.items() if library != OURS), default=0)
    return [library for library, own in times.items() if library == OURS or min(own) <= best * OUT_OF_REACH]


def run(race: Race, *, warm_heap: bool = False) -> Times:
    row = race.row
    makers = {library: pass_maker(row.operation, library, race.documents, row.spelling) for library in race.libraries}
    times: Times = {library: [] for library in race.libraries}
    running = race.libraries
    # The arenas are warmed last, or the prepared arguments would fill them.
    _anchors = _warm_pymalloc() if warm_heap else None
    with clean_collector():
        for number in range(race.rounds):
            if number == OPENING_ROUNDS:
                running = contenders(times)
            for library in running:
                times[library].append(_turn(makers[library]))
    return times


def run_in_fresh_process(race: Race) -> Times:
    return isolated(partial(run, warm_heap=True), race, environment=WARM_MALLOC)


def best_peer(times: Times) -> str | None:
    """The peer with the lowest median, of those that ran every round."""
    finishers = [library for library, own in times.items() if library != OURS and len(own) == len(times[OURS])]
    return min(finishers, key=lambda library: median(times[library]), default=None)


def ratio(times: Times) -> float | None:
    """The median, over the rounds, of the best peer's time over ours."""
    if not (peer := best_peer(times)):
        return None
    return median(theirs / ours for theirs, ours in zip(times[peer], times[OURS], strict=True))
