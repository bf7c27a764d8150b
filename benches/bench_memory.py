"""What a loaded conversation holds, and whether anything leaks."""

import json
import math
import sys
from random import Random

import pytest

from . import libraries, probes
from .agreement import obstacle
from .generate import compact, message, snapshot, text
from .measure import isolated
from .operations import Operation
from .report import Memory

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

# Enough loaded JSON that page and arena sizes are a small error.
HELD_JSON_BYTES = 16_000_000


def held_over_json(library, workload, scale, *, read_in_full):
    if reason := obstacle(Operation.LOAD, library, workload):
        pytest.skip(f"{library} {reason}")
    copies = math.ceil(HELD_JSON_BYTES * scale / workload.size)
    return isolated(probes.held_bytes, library, workload.documents, copies, read_in_full) / workload.size


# pysimdjson is left out, because its parser holds one document at a time.
@pytest.mark.parametrize("library", [libraries.OURS, *libraries.EAGER_PEERS, libraries.RAW])
def test_held_once_loaded(report, scale, workload, library):
    ratio = held_over_json(library, workload, scale, read_in_full=False)
    report.memory.append(Memory(workload.name, "loaded", library, ratio))
    if library == libraries.OURS:
        report.target(f"Memory held by a loaded conversation over its JSON: {workload.name}", ratio, "x", at_most=1.5)


@pytest.mark.parametrize("library", [libraries.OURS, *libraries.EAGER_PEERS])
def test_held_once_read(report, scale, workload, library):
    ratio = held_over_json(library, workload, scale, read_in_full=True)
    report.memory.append(Memory(workload.name, "read in full", library, ratio))


def test_cycles(report, scale):
    rng = Random(0)
    call = {"type": "tool_call", "callId": "c", "name": "weather", "arguments": {"city": "Tromsø", "days": [1, 2.5]}}
    image = {"type": "image", "data": {"kind": "bytes", "base64": "R0lGODlh"}}
    turn = message(rng, "assistant", text("Snø i morgen.\n"), call, image)
    valid = [compact(snapshot([turn])), json.dumps(snapshot([turn]), sort_keys=True).encode()] * 8
    invalid = [
        valid[0][:-9],
        compact(snapshot([turn, turn])),
        compact(snapshot([turn | {"role": "narrator"}])),
        compact(snapshot([turn]) | {"schemaVersion": 2}),
    ]
    cycles = round(1_000_000 * scale)
    growth, refused = isolated(probes.growth_over_cycles, valid, invalid, cycles)
    assert refused * len(valid + invalid) == cycles * len(invalid)
    name = f"Memory gained over {cycles:,} load, read and drop cycles, {refused:,} of them failures"
    report.target(name, growth / 1e6, "MB", at_most=1)
