"""Importing and exporting, beside the loops that a user would write instead.

To measure your own JSON Lines, plain or gzipped: OPENAI_TRANSCRIPTS=runs.jsonl.gz pytest benches/bench_formats.py
"""

import gzip
import json
import os
from pathlib import Path
from random import Random

import pytest

from ai_sdk_conversation import batch, formats

from .commands import Job, Loop, needs_linux, write_archive
from .measure import fastest
from .workloads import Workload

WORDS = "the a of to order seat train refund change please confirm booking would which number return ticket".split()  # noqa: SIM905


def agent_run(random: Random) -> bytes:
    """A long system prompt, then short turns. Half of them call a tool, which answers with JSON text."""

    def prose(words: int) -> str:
        return "\n".join(" ".join(random.choices(WORDS, k=12)) for _ in range(words // 12))

    messages: list[dict] = [{"role": "system", "content": prose(1000)}]
    for _ in range(random.randint(4, 12)):
        messages.append({"role": "user", "content": prose(24)})
        for step in range(random.choice([0, 0, 1, 2])):
            arguments = json.dumps({"order": f"#{random.randrange(10**7)}", "seats": [1, 2]})
            call = {"id": f"call_{step}", "type": "function", "function": {"name": "find", "arguments": arguments}}
            rows = [{"id": random.randrange(10**6), "item": prose(12), "price": 12.5} for _ in range(6)]
            messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
            messages.append({"role": "tool", "tool_call_id": call["id"], "name": "find", "content": json.dumps(rows)})
        messages.append({"role": "assistant", "content": prose(60)})
    return json.dumps({"messages": messages}).encode()


@pytest.fixture
def transcripts(scale: float) -> Workload:
    if own := os.environ.get("OPENAI_TRANSCRIPTS"):
        with (gzip.open if own.endswith(".gz") else open)(own, "rb") as file:
            return Workload(f"`{Path(own).name}`", tuple(line for line in file if line.strip()), built_in=False)
    runs = tuple(agent_run(Random(seed)) for seed in range(round(300 * scale)))
    return Workload("OpenAI agent runs", runs, built_in=True)


def test_import(report, rounds, transcripts):
    def each_line(read):
        return lambda: all(map(read, transcripts.documents))

    parsing, importing = fastest(each_line(json.loads), each_line(formats.openai.read), rounds=rounds)
    report.target(f"Time to import {transcripts.name}, over `json.loads`", importing / parsing, "x", at_most=2)


COUNT = "sum(len(message.get('tool_calls') or ()) for message in {}.loads(line)['messages'])"
ACROSS = """request = orjson.loads(line) | {"model": "m", "max_tokens": 1}
    names = linguafranca.FormatName
    converted = linguafranca.convert_request_json(
        request, source_format=names.OPENAI_CHAT_COMPLETIONS, target_format=names.ANTHROPIC_MESSAGES
    )
    out.write(orjson.dumps(converted.value) + b"\\n")"""
JSON_COUNT = Loop("a `json` loop", "json", COUNT.format("json"))
ORJSON_COUNT = Loop("an orjson loop", "orjson", COUNT.format("orjson"))
JSON_COPY = Loop(
    "a `json` loop", "json", "out.write(json.dumps(json.loads(line), ensure_ascii=False).encode() + b'\\n')"
)
ORJSON_COPY = Loop("an orjson loop", "orjson", "out.write(orjson.dumps(orjson.loads(line)) + b'\\n')")
LINGUAFRANCA = Loop("linguafranca", "orjson, linguafranca", ACROSS)


@needs_linux
def test_archive_of_transcripts(report, scale, rounds, folder, transcripts):
    theirs, ours = folder / "openai.jsonl", folder / "ours.jsonl"
    records = write_archive(theirs, transcripts, 200e6 * scale)
    batch.transform(None, theirs, format="openai", target=ours)
    jobs = [
        Job("stats --from openai", theirs, {JSON_COUNT: 1.5, ORJSON_COUNT: 0.8}),
        Job("convert --from openai", theirs, {JSON_COPY: 2, ORJSON_COPY: 1}),
        Job("convert --to openai", ours, {JSON_COPY: 2, ORJSON_COPY: 1}),
        Job("convert --from openai --to anthropic", theirs, {LINGUAFRANCA: 3}),
    ]
    peak = max(job.race(report, records, rounds) for job in jobs)
    report.target("Peak memory of those imports and exports", peak / 1e6, "MB", at_most=200)
