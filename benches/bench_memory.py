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

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

# Enough loaded JSON that page and arena sizes are a small error.
HELD_JSON_BYTES = 16_000_000


@pytest.mark.parametrize("library", libraries.NAMES)
def test_held(report, scale, workload, library):
    if reason := obstacle("load", library, workload):
        pytest.skip(f"{library} {reason}")
    copies = math.ceil(HELD_JSON_BYTES * scale / workload.size)
    ratio = isolated(probes.held_bytes, library, workload.documents, copies) / workload.size
    report.memory.setdefault(workload.name, {})[library] = ratio
    if library == libraries.OURS:
        report.target(f"Memory held by a loaded conversation over its JSON: {workload.name}", ratio, "x", at_most=1.5)


def test_cycles(report, scale):
    rng = Random(0)
    call = {"type": "tool_call", "callId": "c", "name": "weather", "arguments": {"city": "Tromsø", "days": [1, 2.5]}}
    image = {"type": "image", "data": {"kind": "bytes", "base64": "R0lGODlh"}}
    turn = message(rng, "assistant", text("Snø i morgen.\n"), call, image)
    valid = [compact(snapshot([turn])), json.dumps(snapshot([turn]), sort_keys=True).encode()]
    invalid = [
        valid[0][:-9],
        compact(snapshot([turn, turn])),
        compact(snapshot([turn | {"role": "narrator"}])),
        compact(snapshot([turn]) | {"schemaVersion": 2}),
    ]
    documents = valid * 8 + invalid
    cycles = round(1_000_000 * scale)
    growth, refused = isolated(probes.growth_over_cycles, documents, cycles)
    assert refused * len(documents) == cycles * len(invalid)
    name = f"Memory gained over {cycles:,} load, read and drop cycles, {refused:,} of them failures"
    report.target(name, growth / 1e6, "MB", at_most=1)
