"""Tokens are counted once a response, in `stats` and in a plain SQL sum."""

import json
from datetime import UTC, datetime

import pytest

import ai_sdk_conversation as api
from ai_sdk_conversation import batch, formats
from tests.batch.support import aiconv, good, lines, put
from tests.support import call, conversation, message, refused, said


def reply(id, *parts, model="small", **usage):
    return message(id, *parts, role="assistant", metadata={"model": model, "usage": usage})


@pytest.fixture
def archive():
    first = conversation(
        said("m", metadata={"createdAt": "2026-05-18T12:00:00+02:00"}),
        reply("a", call("p", "k"), call("q", "l"), inputTokens=100, outputTokens=10, cachedInputTokens=60),
        reply("empty", inputTokens=7.0),
        reply("odd", inputTokens="many", outputTokens=-1),
        metadata={"createdAt": "2026-05-01T00:00:00Z", "updatedAt": "yesterday", "user": "ana"},
    )
    second = conversation(reply("a", call("p", "k"), model=None, outputTokens=5, reasoningTokens=2))
    return put("a.jsonl", lines(api.dumps(first), b"{}", api.dumps(second)))


def test_stats(archive):
    stats = batch.stats(archive, archive)
    assert stats.tokens == {"small": batch.TokenStats(4, 214, 20, 120, 0), "unknown": batch.TokenStats(2, 0, 10, 0, 4)}
    assert (stats.earliest, stats.latest) == (datetime(2026, 5, 1, tzinfo=UTC), datetime(2026, 5, 18, 10, tzinfo=UTC))
    assert batch.stats(put("b.json", good())).earliest is None
    out = aiconv("stats", archive)[1]
    assert "Dates\n  2026-05-01 00:00 to 2026-05-18 10:00 UTC\n" in out
    assert "Tokens of small\n    2  responses\n  107  input tokens\n   60    of them cached\n" in out
    assert json.loads(aiconv("stats", archive, "--json")[1])["tokens"]["small"]["input_tokens"] == 107


def test_sql(archive):
    parts = batch.to_arrow(archive, archive, on_error=print)  # noqa: F841 (the queries name it)
    with pytest.importorskip("duckdb").connect() as database:
        sums = database.sql("select model, sum(input_tokens), sum(output_tokens) from parts group by 1 order by 1")
        assert sums.fetchall() == [("small", 214, 20), (None, None, 10)]
        query = "select record, count(*), min(conversation_metadata ->> 'user'), max(epoch(created_at)) from parts"
        rows = database.sql(query + " group by 1 order by 1").fetchall()
    time = datetime(2026, 5, 18, 10, tzinfo=UTC).timestamp()
    assert rows == [(1, 4, "ana", time), (3, 1, None, None), (4, 4, "ana", time), (6, 1, None, None)]


def test_a_response_that_a_log_gives_block_by_block_counts_once():
    def block(id, input, output):
        usage = {"input_tokens": input, "output_tokens": output}
        return {
            "id": id,
            "role": "assistant",
            "model": "m",
            "content": [{"type": "text", "text": "Hi"}],
            "usage": usage,
        }

    record = {"messages": [block("a", 10, 1), block("a", 10, 4), block("b", 10, 2), block("b", 30, 1)]}
    put("a.json", json.dumps(record).encode())
    assert batch.stats("a.json", format="anthropic").tokens == {"m": batch.TokenStats(3, 50, 7, 0, 0)}
    batch.transform(None, "a.json", format="anthropic", to="anthropic", target="b.json")
    with open("b.json") as file:
        assert json.load(file) == record


def test_rows_that_would_repeat_too_much_are_refused():
    pytest.importorskip("pyarrow")
    wide = conversation(*(said(f"m{n}") for n in range(1100)), metadata={"notes": "x" * 2**20})
    with refused("too_large", match="repeat more than 1 GiB"):
        batch.transform(None, put("a.json", api.dumps(wide)), target="a.parquet")


@pytest.mark.parametrize(
    ("format", "reply"),
    [
        ("responses", {"object": "response", "status": "incomplete", "output": [], "usage": {"input_tokens": 50}}),
        ("gemini", {"promptFeedback": {"blockReason": "SAFETY"}, "usageMetadata": {"promptTokenCount": 50}}),
        ("gemini", {"candidates": [{"finishReason": "OTHER"}], "usageMetadata": {"promptTokenCount": 50}}),
    ],
)
def test_a_reply_that_said_nothing_is_counted(format, reply):
    module = getattr(formats, format)
    batch.write([read := module.read(reply)], "a.jsonl")
    assert batch.stats("a.jsonl").tokens["unknown"].input_tokens == 50
    assert module.write(read) == reply
