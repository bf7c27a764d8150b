"""The `aiconv` process on a large archive and on one large snapshot."""

import json
import math
from collections.abc import Callable
from pathlib import Path

import pytest

from . import generate
from .agreement import obstacle
from .commands import needs_linux, run, write_archive
from .conftest import WORKLOADS
from .operations import Operation
from .workloads import Workload

pytestmark = needs_linux

ARCHIVE_BYTES = 10**9
SNAPSHOT_BYTES = 500 * 10**6

MSGSPEC_LOOP = """
import sys
from benches import libraries
load, count = libraries.get("msgspec").load, 0
with open(sys.argv[1], "rb", buffering=1 << 20) as file:
    for count, line in enumerate(file, 1):
        load(line)
print(count)
"""

DUCKDB_QUERY = """
import sys, duckdb
part = 'STRUCT(id TEXT, "type" TEXT, "text" TEXT, callId TEXT, name TEXT, arguments JSON, output JSON)'
columns = {"id": "TEXT", "messages": f"STRUCT(id TEXT, role TEXT, status TEXT, parts {part}[])[]"}
query = f"select count(messages) from read_json(?, format='newline_delimited', columns={columns})"
print(duckdb.connect(config={"threads": 2}).execute(query, [sys.argv[1]]).fetchone()[0])
"""


def aiconv(command: str, path: Path, workers: int = 2) -> tuple[object, ...]:
    return "-m", "ai_sdk_conversation", command, path, "--workers", workers


@pytest.fixture
def sample(pytestconfig: pytest.Config, scale: float) -> Workload:
    """The user's JSON Lines, or else the `small` workload."""
    own = [each for each in pytestconfig.stash[WORKLOADS] if not each.built_in and len(each.documents) > 1]
    lines = tuple(line for each in own for line in each.documents if b"\n" not in line.rstrip())
    if lines:
        return Workload("your JSON Lines", lines, built_in=False)
    return Workload("small", generate.documents("small", scale), built_in=True)


def test_archive(report, scale, rounds, folder, sample):
    whole, tenth = folder / "whole.jsonl", folder / "tenth.jsonl"
    records = write_archive(whole, sample, ARCHIVE_BYTES * scale)
    commands = {
        "aiconv validate": aiconv("validate", whole),
        "aiconv validate with one worker": aiconv("validate", whole, workers=1),
        "aiconv stats": aiconv("stats", whole),
        "DuckDB's read_json": ("-c", DUCKDB_QUERY, whole),
    }
    if reason := obstacle(Operation.LOAD, "msgspec", sample):
        report.notes.append(f"Not timed on the archive: msgspec {reason}.")
    else:
        commands["a loop of msgspec"] = "-c", MSGSPEC_LOOP, whole
    # They take turns, so that a slow spell of the machine falls on all of them.
    laps = [{name: run(*command, records=records) for name, command in commands.items()} for _ in range(min(rounds, 5))]
    seconds = {name: min(lap[name].seconds for lap in laps) for name in commands}
    peak = {name: max(lap[name].peak_bytes for lap in laps) for name in commands}

    archive = f"{whole.stat().st_size / 1e6:,.0f} MB of JSON Lines"
    figures = (f"{name} {seconds[name]:.2f} s and {peak[name] / 1e6:.0f} MB" for name in commands)
    report.notes.append(f"Time and peak memory on {archive}, on two cores: {'; '.join(figures)}.")
    ours = seconds["aiconv validate"]
    for name, label, least in [
        ("a loop of msgspec", "a loop of msgspec typed decoding", 4),
        ("DuckDB's read_json", "DuckDB's `read_json`", 1),
        ("aiconv validate with one worker", "one worker", 1.6),
    ]:
        if name in seconds:
            report.target(f"Speed of `aiconv validate` over {label}", seconds[name] / ours, "x", at_least=least)
    report.target("Time of `aiconv stats` over `validate`", seconds["aiconv stats"] / ours, "x", at_most=1.3)

    fewer = write_archive(tenth, sample, ARCHIVE_BYTES * scale / 10)
    for command in "validate", "stats":
        large = peak[f"aiconv {command}"]
        small = max(run(*aiconv(command, tenth), records=fewer).peak_bytes for _ in laps)
        report.target(f"Peak memory of `aiconv {command}` on {archive}", large / 1e6, "MB", at_most=200)
        report.target(f"That over its peak on a tenth as much: `{command}`", large / small, "x", at_most=1.1)


def write_snapshot(path: Path, spell: Callable[[object], bytes], scale: float) -> None:
    """The `agent` and `chat` workloads over and over, each copy with ids of its own."""
    messages = [
        each for name in ("agent", "chat") for each in json.loads(generate.documents(name, scale)[0])["messages"]
    ]
    block = spell(messages)[1:-1]
    head, comma, tail = spell(generate.snapshot([None, None])).split(b"null")
    with path.open("wb") as file:
        for number in range(math.ceil(SNAPSHOT_BYTES * scale / len(block))):
            copy = block
            for prefix in b'"msg_', b'"part_', b'"call_':
                copy = copy.replace(prefix, b"%s%d_" % (prefix, number))
            file.writelines([comma if number else head, copy])
        file.write(tail)


SPELLINGS = {"compact": generate.compact, "as `json.dumps` writes it": lambda value: json.dumps(value).encode()}


@pytest.mark.parametrize("spelling", SPELLINGS, ids=["compact", "foreign"])
def test_one_large_snapshot(report, scale, folder, spelling):
    path = folder / "large.json"
    write_snapshot(path, SPELLINGS[spelling], scale)
    size, peak = path.stat().st_size, run(*aiconv("validate", path), records=1).peak_bytes
    name = f"Peak memory of `aiconv validate` over the size of one {size / 1e6:.0f} MB snapshot, {spelling}"
    report.target(name, peak / size, "x", at_most=1.5)
