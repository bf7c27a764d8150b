"""The figures of one run. A benchmark adds its own through the `report` fixture."""

from dataclasses import dataclass, field

from ..libraries import OURS, PEERS, TYPED
from ..operations import OPERATIONS


@dataclass(frozen=True)
class Target:
    name: str
    measured: float
    unit: str
    at_most: float | None
    at_least: float | None

    @property
    def met(self) -> bool:
        return (self.at_most is None or self.measured <= self.at_most) and (
            self.at_least is None or self.measured >= self.at_least
        )


@dataclass
class Report:
    sizes: dict[str, int] = field(default_factory=dict)  # bytes, by workload
    # By operation, workload and library. None where the library is unable.
    seconds: dict[str, dict[str, dict[str, float | None]]] = field(default_factory=dict)
    memory: dict[str, dict[str, float]] = field(default_factory=dict)  # over JSON size, by workload and library
    targets: list[Target] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def target(
        self, name: str, measured: float, unit: str, *, at_most: float | None = None, at_least: float | None = None
    ) -> None:
        """Add a row to the table of targets. A miss is shown, and does not fail the run."""
        if at_most is None and at_least is None:
            raise TypeError("a target needs at_most or at_least")
        self.targets.append(Target(name, measured, unit, at_most, at_least))

    def time(self, operation: str, workload: str, library: str, seconds: float) -> None:
        """Record a timing. Of several, the fastest counts."""
        cell = self._cell(operation, workload)
        cell[library] = min(seconds, cell.get(library) or seconds)

    def unable(self, operation: str, workload: str, library: str, reason: str) -> None:
        self._cell(operation, workload)[library] = None
        if (note := f"Not timed where it is unable: on {workload}, {library} {reason}.") not in self.notes:
            self.notes.append(note)

    def _cell(self, operation: str, workload: str) -> dict[str, float | None]:
        return self.seconds.setdefault(operation, {}).setdefault(workload, {})

    def ratios(self) -> dict[str, dict[str, float | None]]:
        """The best peer's time over ours, by row and workload. Where only typed peers compete, each has a row."""
        rows = {}
        for operation, cells in self.seconds.items():
            if OPERATIONS.get(operation) == TYPED:
                fields = {f"{operation}, beside {peer}": (peer,) for peer in TYPED if peer != OURS}
            else:
                fields = {operation: PEERS}
            for label, peers in fields.items():
                rows[label] = {workload: _ratio(cells.get(workload, {}), peers) for workload in self.sizes}
        return rows


def _ratio(times: dict[str, float | None], peers: tuple[str, ...]) -> float | None:
    ours, theirs = times.get(OURS), [time for peer in peers if (time := times.get(peer))]
    return min(theirs) / ours if ours and theirs else None
