"""Timing whole processes on an archive."""

import math
import os
import shlex
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import pytest

from .measure import ROOT
from .workloads import Workload

needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="pins processes to cores, and reads their peak memory")

# A child's peak memory starts from its parent's, so the parent is a bare interpreter.
LAUNCHER = """
import os, sys, time
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.executable, [sys.executable, *sys.argv[1:]], os.environ), 0)
print(time.perf_counter() - start, usage.ru_maxrss * 1024)
sys.exit(os.waitstatus_to_exitcode(status))
"""

LOOP = """
import sys, {modules}
{setup}
with open(sys.argv[1], "rb", buffering=1 << 20) as file, open(sys.argv[2], "wb", buffering=1 << 20) as out:
  for count, line in enumerate(file, 1):
    {body}
print(count)
"""


class Run(NamedTuple):
    seconds: float
    peak_bytes: int


def run(*arguments: object, records: int) -> Run:
    """Measure a Python process on two cores. It must print that it read so many records."""
    command = [sys.executable, "-I", "-S", "-c", LAUNCHER, *map(str, arguments)]
    output, _, figures = subprocess.check_output(command, cwd=ROOT, text=True).rstrip().rpartition("\n")
    assert {str(records), f"{records:,}"} & set(output.split()), output
    seconds, peak_bytes = figures.split()
    return Run(float(seconds), int(peak_bytes))


def write_archive(path: Path, sample: Workload, size: float) -> int:
    """Repeat the sample up to that size, and return the number of records."""
    block = b"".join(line.rstrip() + b"\n" for line in sample.documents)
    copies = math.ceil(size / len(block))
    with path.open("wb") as file:
        file.writelines([block] * copies)
        file.flush()
        os.fsync(file.fileno())  # or the system would be writing it during the timings
    return copies * len(sample.documents)


class Loop(NamedTuple):
    """What a user would write for each `line`, with the file `out` to write to."""

    name: str
    modules: str
    body: str
    setup: str = ""


class Job(NamedTuple):
    command: str
    source: Path
    floors: dict[Loop, float]

    def race(self, report: Any, records: int, rounds: int) -> int:
        """Report the command's speed over each loop, and return its peak memory."""
        out = self.source.with_name("out.jsonl")
        target = ("-o", out) if self.command.startswith("convert") else ()
        commands = {None: ("-m", "ai_sdk_conversation", *shlex.split(self.command), self.source, *target)}
        for loop in self.floors:
            if all(map(find_spec, loop.modules.split(", "))):
                commands[loop] = "-c", LOOP.format(**loop._asdict()), self.source, out
            else:
                report.notes.append(f"Not timed: {loop.name}, which is not installed.")

        def once(command: tuple[object, ...]) -> Run:
            out.unlink(missing_ok=True)
            return run(*command, records=records)

        laps = [{who: once(command) for who, command in commands.items()} for _ in range(min(rounds, 3))]
        seconds = {who: min(lap[who].seconds for lap in laps) for who in commands}
        for loop in filter(None, commands):
            name = f"Speed of `aiconv {self.command}` over {loop.name}"
            report.target(name, seconds[loop] / seconds[None], "x", at_least=self.floors[loop])
        return max(lap[None].peak_bytes for lap in laps)
