"""Importing and exporting, beside the loops that a user would write instead.

To measure your own JSON Lines, plain or gzipped: OPENAI_TRANSCRIPTS=runs.jsonl.gz pytest benches/bench_formats.py
"""

import gzip
import json
import math
import os
from functools import partial
from pathlib import Path
from random import Random
from uuid import UUID
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from ai_sdk_conversation import ConversationMessage, TextPart, batch, dumps, formats

from .commands import Job, Loop, needs_linux, run, write_archive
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


# Those that a request can be written to. ChatGPT's is made apart.
WRITTEN = ("openai", "anthropic", "responses", "gemini", "vercel", "sharegpt", "langchain", "pydantic_ai", "bit")


def as_exported(line: bytes, number: int) -> dict:
    """A run as a conversation of a ChatGPT export."""
    conversation, mapping, parent = formats.openai.read(line), {}, None
    for index, message in enumerate(conversation.messages):
        key, part = str(UUID(int=Random(f"{number}.{index}").getrandbits(128))), message.parts[0]
        words = json.dumps(part.arguments) if part.type == "tool_call" else getattr(part, "output", message.text)
        fields = {
            "id": key,
            "author": {"role": message.role, "name": None, "metadata": {}},
            "create_time": 1.7e9 + index,
        }
        fields |= {
            "content": {"content_type": "text", "parts": [words]},
            "status": "finished_successfully",
            "weight": 1.0,
        }
        fields |= {"metadata": {"model_slug": "small", "parent_id": parent}, "recipient": getattr(part, "name", "all")}
        mapping[key] = {"id": key, "message": fields, "parent": parent, "children": []}
        mapping.get(parent, {"children": []})["children"].append(parent := key)
    return {"title": "Tickets", "mapping": mapping, "current_node": parent, "conversation_id": str(number)}


def exports(transcripts: Workload) -> list[bytes]:
    return [json.dumps(as_exported(agent_run(Random(n)), n)).encode() for n in range(len(transcripts.documents))]


@pytest.mark.parametrize("name", [*WRITTEN, "chatgpt"])
def test_import(report, rounds, transcripts, name):
    format, lines = getattr(formats, name), transcripts.documents
    if name == "chatgpt":
        lines = exports(transcripts)
    elif name != "openai":
        lines = [json.dumps(format.write(formats.openai.read(line), on_loss=repr)).encode() for line in lines]
    parsing, importing = fastest(
        *(partial(each_line, read, lines) for read in (json.loads, format.read)), rounds=rounds
    )
    report.target(f"Time to import `{name}`, over `json.loads`", importing / parsing, "x", at_most=2)


def each_line(read, lines) -> None:
    for line in lines:
        read(line)


@needs_linux
def test_a_large_export(report, scale, folder, transcripts):
    block, path = b",".join(records := exports(transcripts)), folder / "export.zip"
    copies = math.ceil(500e6 * scale / len(block))
    with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as archive, archive.open("conversations.json", "w") as file:
        for number in range(copies):
            file.write((b"," if number else b"[") + block)
        file.write(b"]")
    done = run("-m", "ai_sdk_conversation", "convert", path, "-o", folder / "out.jsonl", records=copies * len(records))
    name = f"Peak memory of converting a ChatGPT export of {copies * len(block) / 1e6:.0f} MB from its zip"
    report.target(name, done.peak_bytes / 1e6, "MB", at_most=200)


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


GREP = Loop(
    "an orjson loop",
    "orjson",
    "if any('Zanzibar' in p.get('text', '') for m in orjson.loads(line)['messages'] for p in m['parts']):"
    " out.write(line)",
)
SCRUB = Loop(
    "a `json` loop",
    "json, re",
    "out.write(json.dumps(scrubbed(json.loads(line))).encode() + b'\\n')",
    setup=r"""address = re.compile(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+")
def scrubbed(value):
    if type(value) is str:
        return address.sub("[email]", value) if "@" in value else value
    if type(value) is dict:
        return {key: scrubbed(inner) for key, inner in value.items()}
    return list(map(scrubbed, value)) if type(value) is list else value""",
)


@needs_linux
def test_daily_jobs(report, scale, rounds, folder, transcripts):
    """One record in ten has the word and an address. The loops look in fewer places than we do."""
    archive, packed = folder / "ours.jsonl", folder / "out.jsonl.gz"
    extra = said("note", "Write to ana@example.org in Zanzibar")
    imported = map(formats.openai.read, transcripts.documents)
    lines = tuple(dumps(each if number % 10 else each.append(extra)) for number, each in enumerate(imported))
    records = write_archive(archive, Workload("ours", lines, built_in=True), 200e6 * scale)
    jobs = [Job("convert --grep Zanzibar", archive, {GREP: 2}), Job("convert --redact email", archive, {SCRUB: 4})]
    jobs.append(Job("convert --redact email --redact secret", archive, {SCRUB: 2}))
    peak = max(job.race(report, records, rounds) for job in jobs)
    report.target("Peak memory of searching and redacting", peak / 1e6, "MB", at_most=200)
    command = "-m", "ai_sdk_conversation", "convert", archive, "-o", packed, "--workers"
    laps = [[run(*command, workers, records=records).seconds for workers in (1, 2)] for _ in range(min(rounds, 3))]
    one, two = map(min, zip(*laps, strict=True))
    report.target("Speed of `aiconv convert` to `.jsonl.gz` over one worker", one / two, "x", at_least=1.6)


def said(id: str, text: str) -> ConversationMessage:
    return ConversationMessage(id=id, role="user", parts=[TextPart(id=f"{id}.text", text=text)])
