"""What the gate counts."""

from dataclasses import dataclass, replace

from .. import workloads
from ..libraries import OURS
from ..operations import Operation
from ..rows import ROWS
from ..spellings import Spelling
from . import PEER

SCALE = 0.1
GATED_ROWS = tuple(row for row in ROWS if PEER in row.peers)
# The peer's operation, where it is not ours. Reading a struct runs no instruction in the peer's module.
_YARDSTICKS = {Operation.READ_AGAIN: Operation.LOAD_READ}


@dataclass(frozen=True)
class Job:
    operation: Operation
    library: str
    documents: tuple[bytes, ...]
    spelling: Spelling


@dataclass(frozen=True)
class Comparison:
    name: str
    ours: Job
    peer: Job


def comparisons() -> list[Comparison]:
    found = []
    for workload in workloads.built_in(SCALE):
        for row in GATED_ROWS:
            ours = Job(row.operation, OURS, workload.spelled(row.spelling), row.spelling)
            peer = replace(ours, library=PEER, operation=_YARDSTICKS.get(row.operation, row.operation))
            found.append(Comparison(f"{row.name}: {workload.name}", ours, peer))
    return found
