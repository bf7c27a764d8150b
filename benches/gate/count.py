"""Counting instructions with callgrind."""

import os
import pickle
import subprocess
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from ..libraries import OURS
from ..measure import ROOT
from . import PEER
from .jobs import Job, comparisons

# The folder of each library's extension module.
PACKAGES = {OURS: "ai_sdk_conversation", PEER: PEER}
# glibc picks its way of copying by processor and cache size, and valgrind counts `rep movsb` once a byte.
# With these thresholds out of reach, every copy is the same vector loop.
THRESHOLDS = ("x86_rep_movsb_threshold", "x86_rep_stosb_threshold", "x86_non_temporal_threshold")
ENVIRONMENT = {
    "PYTHONHASHSEED": "0",
    "PYTHONMALLOC": "pymalloc",
    "GLIBC_TUNABLES": ":".join(f"glibc.cpu.{name}={2**30}" for name in THRESHOLDS),
}


class GateError(Exception):
    """The gate cannot give a verdict."""


def by_binary(profile: Iterable[str]) -> Counter[str]:
    """The instructions that ran in each executable or shared library of a callgrind profile."""
    counts: Counter[str] = Counter()
    binary, lines = "", iter(profile)
    for line in lines:
        if line.startswith("ob="):
            binary = line[3:].strip()
        elif line.startswith("calls="):
            next(lines)  # the callee's cost, which is also listed under the callee
        elif line[:1].isdigit():
            counts[binary] += sum(map(int, line.split()[1:2]))
    return counts


def _summary(profile: Path, library: str) -> dict[str, int]:
    counts = by_binary(profile.read_text().splitlines())
    own = sum(count for binary, count in counts.items() if Path(binary).parent.name == PACKAGES[library])
    if not own:
        raise GateError(f"callgrind saw no instruction in the extension module of {PACKAGES[library]}")
    return {"own": own, "total": counts.total()}


def _count(jobs: Sequence[Job]) -> list[dict[str, int]]:
    with TemporaryDirectory() as folder:
        options = ["--dump-before=getppid", "--compress-strings=no", "--compress-pos=no"]
        valgrind = ["valgrind", "--quiet", "--tool=callgrind", f"--callgrind-out-file={folder}/part", *options]
        command = [*valgrind, sys.executable, "-m", f"{__package__}.subject"]
        run = subprocess.run(command, input=pickle.dumps(jobs), cwd=ROOT, env=os.environ | ENVIRONMENT)
        if run.returncode:
            raise GateError(f"the process under valgrind ended with status {run.returncode}")
        parts = sorted(Path(folder).glob("part.*"), key=lambda path: int(path.suffix[1:]))
        if len(parts) != 2 * len(jobs):
            raise GateError(f"callgrind wrote {len(parts)} profiles where {2 * len(jobs)} were expected")
        # Set-up and measurement alternate.
        return [_summary(part, job.library) for part, job in zip(parts[1::2], jobs, strict=True)]


def ratios() -> dict[str, dict[str, float]]:
    """Our instructions over the peer's for each cell: in the extension modules alone, and in total."""
    cells = comparisons()
    # A process each, so that a change in how we use the heap cannot move the peer's counts.
    with ThreadPoolExecutor() as pool:
        ours, peer = pool.map(_count, [[cell.ours for cell in cells], [cell.peer for cell in cells]])
    return {
        cell.name: {measure: float(f"{mine[measure] / theirs[measure]:.4g}") for measure in mine}
        for cell, mine, theirs in zip(cells, ours, peer, strict=True)
    }
