"""The report as Markdown tables, padded so that they read as well in a terminal."""

import math
from collections.abc import Sequence
from statistics import median

from ..agreement import NOT_INSTALLED
from ..libraries import NAMES
from ..rows import ROWS
from . import Cell, Report, Target


def table(header: Sequence[str], rows: Sequence[Sequence[str]], *, labels: int = 1) -> str:
    """The first `labels` columns are aligned left, and the figures after them right."""
    widths = [max(3, *map(len, column)) for column in zip(header, *rows, strict=True)]
    rule = ["-" * width if index < labels else "-" * (width - 1) + ":" for index, width in enumerate(widths)]

    def line(cells: Sequence[str]) -> str:
        padded = (cell.ljust(widths[i]) if i < labels else cell.rjust(widths[i]) for i, cell in enumerate(cells))
        return f"| {' | '.join(padded)} |"

    return "\n".join(map(line, [header, rule, *rows]))


def figure(value: float) -> str:
    """Three significant digits, and never an exponent."""
    decimals = 2 - math.floor(math.log10(abs(value))) if value else 0
    return f"{value:,.{min(max(decimals, 0), 3)}f}"


def times_faster(ratio: float | None) -> str:
    if ratio is None:
        return "n/a"
    if ratio < 0.01:
        return "<0.01x"
    # Rounding must not turn a loss into a tie.
    return f"{ratio:,.{0 if ratio >= 100 else 1}f}x" if ratio >= 2 else f"{math.floor(ratio * 100) / 100:.2f}x"


def ratios(report: Report) -> str:
    def cell(ratio: float | None) -> str:
        return f"{times_faster(ratio)} (lost)" if ratio is not None and ratio < 1 else times_faster(ratio)

    rows = [[row.title, row.spelling, *map(cell, ratios)] for row, ratios in report.ratios().items()]
    return table(["Best peer's time over ours", "Input", *report.sizes], rows, labels=2)


def _milliseconds(cell: Cell, library: str) -> str:
    if library in cell.obstacles:
        return "missing" if cell.obstacles[library] == NOT_INSTALLED else "unable"
    return figure(median(cell.seconds[library]) * 1e3) if library in cell.seconds else ""


def times(report: Report) -> str:
    rows = [
        [cell.row.title, cell.row.spelling, cell.workload, *(_milliseconds(cell, library) for library in NAMES)]
        for cell in sorted(report.cells, key=lambda cell: ROWS.index(cell.row))
    ]
    return table(["Milliseconds", "Input", "Workload", *NAMES], rows, labels=3)


def memory(report: Report) -> str:
    names = [name for name in NAMES if any(each.library == name for each in report.memory)]
    lines: dict[tuple[str, str], dict[str, str]] = {}
    for each in sorted(report.memory, key=lambda each: list(report.sizes).index(each.workload)):
        lines.setdefault((each.workload, each.state), {})[each.library] = f"{each.ratio:.2f}x"
    rows = [
        [workload, state, figure(report.sizes[workload] / 1e6), *(held.get(name, "n/a") for name in names)]
        for (workload, state), held in lines.items()
    ]
    return table(["Memory held over JSON size", "State", "JSON, MB", *names], rows, labels=2)


def _target(target: Target) -> list[str]:
    unit = target.unit if target.unit in ("x", "%", "") else f" {target.unit}"
    limits = {"at least": target.at_least, "at most": target.at_most}
    goal = ", ".join(f"{words} {limit:,}{unit}" for words, limit in limits.items() if limit is not None)
    return [target.name, figure(target.measured) + unit, goal, "yes" if target.met else "NO"]


def targets(report: Report) -> str:
    return table(["Measure", "Measured", "Target", "Met"], [_target(target) for target in report.targets])
