"""Every operation on every workload, beside every peer that offers it."""

import pytest

from .agreement import obstacle
from .measure import clean_collector, seconds
from .operations import OPERATIONS, one_pass

LAP_SECONDS = 0.06


@pytest.mark.parametrize(
    ("operation", "library"), [(operation, library) for operation, names in OPERATIONS.items() for library in names]
)
def test_operation(benchmark, report, rounds, workload, lap, operation, library):
    if reason := obstacle(operation, library, workload):
        report.unable(operation, workload.name, library, reason)
        pytest.skip(f"{library} {reason}")
    benchmark.group = f"{operation}: {workload.name}"
    call = one_pass(operation, library, workload.documents)
    with clean_collector():
        warm_up = seconds(call)
        benchmark.pedantic(call, rounds=1 if rounds == 1 else max(2, int(LAP_SECONDS / warm_up)))
    if benchmark.stats:  # absent under --benchmark-disable
        report.time(operation, workload.name, library, benchmark.stats.stats.min)
