"""The figures of one run. A benchmark adds its own through the `report` fixture."""

from dataclasses import dataclass, field

from .. import race
from ..rows import ROWS, Row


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


@dataclass(frozen=True)
class Cell:
    row: Row
    workload: str
    seconds: race.Times
    obstacles: dict[str, str]  # why a library was not timed
    best_peer: str | None
    ratio: float | None


@dataclass(frozen=True)
class Memory:
    workload: str
    state: str
    library: str
    ratio: float  # over the size of the JSON


@dataclass
class Report:
    sizes: dict[str, int] = field(default_factory=dict)  # bytes, by workload
    cells: list[Cell] = field(default_factory=list)
    memory: list[Memory] = field(default_factory=list)
    targets: list[Target] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def target(
        self, name: str, measured: float, unit: str, *, at_most: float | None = None, at_least: float | None = None
    ) -> None:
        """Add a row to the table of targets. A miss is shown, and does not fail the run."""
        if at_most is None and at_least is None:
            raise TypeError("a target needs at_most or at_least")
        self.targets.append(Target(name, measured, unit, at_most, at_least))

    def cell(self, row: Row, workload: str, seconds: race.Times, obstacles: dict[str, str]) -> None:
        self.cells.append(Cell(row, workload, seconds, obstacles, race.best_peer(seconds), race.ratio(seconds)))
        for library, reason in obstacles.items():
            if (note := f"Not timed on {workload}: {library} {reason}.") not in self.notes:
                self.notes.append(note)

    def ratios(self) -> dict[Row, list[float | None]]:
        """The best peer's time over ours, for each row that was run, in the order of the workloads."""
        found = {(cell.row, cell.workload): cell.ratio for cell in self.cells}
        rows = sorted({cell.row for cell in self.cells}, key=ROWS.index)
        return {row: [found.get((row, workload)) for workload in self.sizes] for row in rows}
