"""The report as Markdown tables, padded so that they read as well in a terminal."""

import math
from collections.abc import Sequence

from ..libraries import NAMES
from . import Report, Target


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

    rows = [[label, *map(cell, row.values())] for label, row in report.ratios().items()]
    return table(["Best peer's time over ours", *report.sizes], rows)


def times(report: Report) -> str:
    def cell(seconds: dict[str, float | None], library: str) -> str:
        if library not in seconds:
            return ""
        return "unable" if (value := seconds[library]) is None else figure(value * 1e3)

    rows = [
        [operation, workload, *(cell(seconds, library) for library in NAMES)]
        for operation, cells in report.seconds.items()
        for workload, seconds in cells.items()
    ]
    return table(["Milliseconds", "Workload", *NAMES], rows, labels=2)


def memory(report: Report) -> str:
    rows = [
        [name, figure(report.sizes[name] / 1e6), *(f"{held[key]:.2f}x" if key in held else "n/a" for key in NAMES)]
        for name, held in report.memory.items()
    ]
    return table(["Memory held over JSON size", "JSON, MB", *NAMES], rows)


def _target(target: Target) -> list[str]:
    unit = target.unit if target.unit in ("x", "%", "") else f" {target.unit}"
    limits = {"at least": target.at_least, "at most": target.at_most}
    goal = ", ".join(f"{words} {limit:,}{unit}" for words, limit in limits.items() if limit is not None)
    return [target.name, figure(target.measured) + unit, goal, "yes" if target.met else "NO"]


def targets(report: Report) -> str:
    return table(["Measure", "Measured", "Target", "Met"], [_target(target) for target in report.targets])
