"""Threads and start-up."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from . import generate
from .libraries import OURS
from .measure import fastest
from .operations import Operation, one_pass

TIMED_IMPORT = "from time import perf_counter as now; start = now(); import ai_sdk_conversation; print(now() - start)"


def test_two_threads(report, scale, rounds):
    # Long enough that waking the threads and placing them on cores is a small share of the time.
    job = one_pass(Operation.LOAD, OURS, generate.documents("agent", scale) * 200)

    def run_twice(pool):
        for future in [pool.submit(job), pool.submit(job)]:
            future.result()

    with ThreadPoolExecutor(1) as single, ThreadPoolExecutor(2) as pair:
        one, two = fastest(partial(run_twice, single), partial(run_twice, pair), rounds=rounds)
    report.target("Speed of two threads loading large snapshots over one", one / two, "x", at_least=1.6)


def test_import(report, rounds):
    times = [float(subprocess.check_output([sys.executable, "-I", "-c", TIMED_IMPORT])) for _ in range(rounds)]
    report.target("Time to import the package", min(times) * 1e3, "ms", at_most=15)
