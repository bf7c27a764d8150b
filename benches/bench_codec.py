"""Every row of the speed table, on every workload."""

import pytest

from . import race
from .agreement import obstacle
from .rows import ROWS


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.name)
def test_cell(report, quick, rounds, workload, row):
    obstacles = {library: obstacle(row.operation, library, workload, row.spelling) for library in row.libraries}
    able = [library for library, reason in obstacles.items() if not reason]
    # Starting a process for each cell would be most of a quick run.
    run = race.run if quick else race.run_in_fresh_process
    times = run(race.Race(row, able, workload.spelled(row.spelling), rounds))
    report.cell(row, workload.name, times, {library: reason for library, reason in obstacles.items() if reason})
