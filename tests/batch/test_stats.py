"""`batch.stats`, against a count made with the standard library."""

import base64
import json
import math
import pickle
from collections import Counter
from dataclasses import fields

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import ai_sdk_conversation as api
from ai_sdk_conversation import batch
from tests.batch.support import BAD_ROLE, array, good, indented, lines, put, sized, varied
from tests.strategies import documents
from tests.support import compact

WITH_DATA = "image", "file", "reasoning_file", "redacted_reasoning"


def counted(records):
    """The fields of `Stats` for these valid records, as the lines of `a.jsonl`."""
    texts = [api.dumps(api.loads(record)) for record in records]
    wires = list(map(json.loads, texts))
    messages = [message for wire in wires for message in wire["messages"]]
    parts = [part for message in messages for part in message["parts"]]
    calls = []
    for wire in wires:
        own = [part for message in wire["messages"] for part in message["parts"]]
        final = [part for part in own if part["type"] == "tool_result" and not part.get("preliminary")]
        failed = {part["callId"]: part.get("isError", False) for part in final}
        calls += [(part["name"], failed.get(part["callId"])) for part in own if part["type"] == "tool_call"]
    data = [part.get("data") or {} for part in parts if part["type"] in WITH_DATA]
    sizes = sorted(map(len, texts))
    numbered = enumerate(zip(texts, wires, strict=True), 1)
    each = [batch.LargeConversation(len(text), wire["id"], "a.jsonl", line) for line, (text, wire) in numbered]
    return {
        "valid": len(records),
        "messages_by_role": Counter(message["role"] for message in messages),
        "messages_by_status": Counter(message["status"] for message in messages),
        "parts_by_type": Counter(part["type"] for part in parts),
        "tools": {
            name: batch.ToolStats(count, calls.count((name, True)))
            for name, count in Counter(name for name, _ in calls).items()
        },
        "unanswered_calls": sum(failed is None for _, failed in calls),
        "pending_approvals": sum(part["type"] == "approval" and part["status"] == "pending" for part in parts),
        "inline_bytes": sum(len(base64.b64decode(one["base64"])) for one in data if one.get("kind") == "bytes"),
        "total_size": sum(sizes),
        "size_percentiles": {
            percent: sizes[max(math.ceil(len(sizes) * percent / 100), 1) - 1]
            for percent in (0, 50, 90, 99, 100)
            if sizes
        },
        "largest": sorted(each, key=lambda large: -large.size)[:10],
    }


def reported(stats):
    return {
        field.name: getattr(stats, field.name)
        for field in fields(stats)
        if field.name not in ("by_code", "errors", "by_format", "unsplit", "skipped", "tokens", "earliest", "latest")
    }


@pytest.mark.parametrize("workers", [1, 2, 7])
def test_every_figure_of_a_large_archive(workers):
    records = varied(2000)
    stats = batch.stats(put("a.jsonl", lines(*records, BAD_ROLE)), workers=workers)
    expected = counted(records)
    assert all(expected.values())
    assert reported(stats) == expected
    assert (stats.conversations, stats.records, stats.by_code) == (2000, 2001, {"invalid_choice": 1})
    assert stats.messages == sum(expected["messages_by_status"].values())
    assert stats.tools["find"].error_rate == stats.tools["find"].errors / stats.tools["find"].calls
    assert list(stats.parts_by_type.values()) == sorted(stats.parts_by_type.values(), reverse=True)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow], max_examples=30)
@given(st.lists(documents.map(compact), max_size=3))
def test_every_figure_of_any_conversations(records):
    assert reported(batch.stats(put("a.jsonl", lines(*records)))) == counted(records)


def test_the_spelling_changes_no_figure():
    records = varied(100)
    stats = reported(batch.stats(put("a.json", array(*map(indented, records)))))
    assert stats | {"largest": None} == counted(records) | {"largest": None}


def test_equal_sizes_are_ranked_in_input_order():
    ids = [str(number) for number in range(99, 69, -1)]
    stats = batch.stats(put("a.json", b"[" + b",".join(sized(40_000, id) for id in ids) + b"]"))
    assert [large.id for large in stats.largest] == ids[:10]


def test_a_report_pickles():
    stats = batch.stats(put("a.jsonl", lines(good(), BAD_ROLE)))
    again = pickle.loads(pickle.dumps(stats))
    assert (reported(again), list(map(str, again.errors))) == (reported(stats), list(map(str, stats.errors)))
