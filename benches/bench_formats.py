"""What importing OpenAI's messages costs, over parsing them.

To measure your own JSON Lines, plain or gzipped: OPENAI_TRANSCRIPTS=runs.jsonl.gz pytest benches/bench_formats.py
"""

import gzip
import json
import os
from pathlib import Path
from random import Random

from ai_sdk_conversation import formats

from .measure import fastest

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


def test_import(report, scale, rounds):
    if own := os.environ.get("OPENAI_TRANSCRIPTS"):
        with (gzip.open if own.endswith(".gz") else open)(own, "rb") as file:
            name, lines = f"`{Path(own).name}`", [line for line in file if line.strip()]
    else:
        name, lines = "OpenAI agent runs", [agent_run(Random(seed)) for seed in range(round(300 * scale))]

    def parse() -> None:
        for line in lines:
            json.loads(line)

    def parse_and_import() -> None:
        for line in lines:
            formats.openai.read(json.loads(line))

    parsing, importing = fastest(parse, parse_and_import, rounds=rounds)
    report.target(f"Time to parse and import {name}, over `json.loads`", importing / parsing, "x", at_most=10)
