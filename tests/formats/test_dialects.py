"""Records as hosts, SDKs and datasets really spell them: each is understood, or refused by its name."""

import hashlib
import json
import math

import pytest

import ai_sdk_conversation as api
from ai_sdk_conversation import formats, history
from tests.formats.rules import broken
from tests.formats.shapes import answer, calling, function, text, turn, use, used
from tests.formats.support import ANTHROPIC, OPENAI, RECORDS, parts, round_trip
from tests.support import TRIP, conversation, refused, said

openai, anthropic = formats.openai, formats.anthropic
HELLO = [turn("user", "Hello"), turn("assistant", "Olá")]
each_provider = pytest.mark.parametrize("format", [openai, anthropic])


@each_provider
@pytest.mark.parametrize(
    ("name", "role"), [("human", "user"), ("User", "user"), ("gpt", "assistant"), ("model", "assistant")]
)
def test_a_role_has_many_names(format, name, role):
    assert round_trip(format, {"messages": [turn(name, "Hi")]}).messages[0].role == role


@each_provider
def test_a_record_may_be_text_or_a_message_a_line(format):
    by_line = "".join(json.dumps(each) + "\r\n" for each in HELLO)
    spellings = (
        json.dumps(HELLO),
        b"\xef\xbb\xbf" + json.dumps({"messages": HELLO}, indent=1).encode(),
        by_line,
        tuple(HELLO),
    )
    assert [format.read(each) for each in spellings] == [format.read(HELLO)] * 4


@each_provider
@pytest.mark.parametrize(
    "record",
    [
        {"messages": json.dumps(HELLO)},
        {"messages": json.dumps(HELLO, sort_keys=True, indent=1)},
        {"conversation": HELLO},
        {"custom_id": "a", "params": {"messages": HELLO}},
        {"conversationId": "a", "messages": HELLO},
        {"messages": [each | {"tool_calls": None} for each in HELLO]},
    ],
)
def test_other_envelopes_are_read(format, record):
    assert [each.text for each in round_trip(format, record).messages] == ["Hello", "Olá"]


def test_a_nan_beside_the_messages_comes_back():
    assert math.isnan(openai.write(openai.read(json.dumps({"score": math.nan, "messages": HELLO})))["score"])


@pytest.mark.parametrize(
    "call", [{"name": "weather", "args": {}, "id": "k"}, function("k", ""), function("k", None), function("k", {})]
)
def test_a_call_has_many_shapes(call):
    imported = round_trip(openai, {"messages": [calling(call), answer("k")]})
    assert (imported.tool_call("k").name, "rawInput" in imported.tool_call("k").extra) == ("weather", False)
    assert openai.write(history.recover(imported))["messages"][0] == calling(function("k"))


def test_a_result_without_an_id_goes_by_its_tools_name():
    calls = calling(function(None, name="tide"), function(None, name="wind"))
    imported = round_trip(openai, {"messages": [calls, *(turn("tool", name, name=name) for name in ("wind", "tide"))]})
    assert [(imported.tool_call(each.call_id).name, each.tool_name) for each in parts(imported, "tool_result")] == [
        ("wind", "wind"),
        ("tide", "tide"),
    ]


def test_thousands_of_calls_with_one_id_are_answered_in_order():
    imported = openai.read(
        [
            calling(*(function("k", json.dumps({"n": n})) for n in range(5000))),
            *(answer("k", str(n)) for n in range(5000)),
        ]
    )
    assert all(
        str(imported.tool_call(each.call_id).arguments["n"]) == each.output for each in parts(imported, "tool_result")
    )


@each_provider
@pytest.mark.parametrize(
    ("message", "name"),
    [
        ({"id": "a", "role": "user", "parts": [text()]}, "vercel"),
        ({"role": "user", "parts": [{"text": "Hello"}]}, "gemini"),
        (turn("user", [{"type": "text", "value": "Hello"}]), "LLaMA-Factory"),
        (turn("assistant", [{"type": "tool-call", "toolCallId": "k", "toolName": "a", "input": {}}]), "Vercel"),
    ],
)
def test_a_neighbouring_dialect_is_refused_by_its_name(format, message, name):
    with refused("wrong_format", match=name):
        format.read({"messages": [message]})


def test_each_provider_names_the_other():
    with refused("wrong_format", "$.messages[1].content[2]", match="--from anthropic"):
        openai.read(ANTHROPIC["agent"])
    with refused("wrong_format", match="--from openai"):
        anthropic.read(OPENAI["agent"])


def test_detect_goes_by_a_records_own_keys():
    records = {name: each.values() for name, each in RECORDS.items()} | {"openai": [*OPENAI.values(), HELLO]}
    records["snapshot"] = [TRIP.read_bytes(), {"schemaVersion": 1, "messages": []}]
    assert {name: set(map(formats.detect, each)) for name, each in records.items()} == {
        name: {name} for name in records
    }
    with refused("wrong_format"):
        formats.detect({"text": '{"messages": [{"role": "user"}]}'})


def test_the_id_follows_from_the_records_value():
    one, other = (
        '{"n":1.50,"messages":[{"role":"user","content":"é"}]}',
        {"messages": [{"content": "é", "role": "user"}], "n": 1.5},
    )
    spelled = json.dumps(other, sort_keys=True, ensure_ascii=False, separators=(",", ":"))
    digest = hashlib.blake2b(spelled.encode(), digest_size=12).hexdigest()
    assert openai.read(one).id == openai.read(other).id == anthropic.read(other).id == f"conv-{digest}"
    assert round_trip(openai, {"id": 7, "messages": HELLO}).id == "7"


def test_an_import_fills_the_conventional_metadata():
    usage = {"input_tokens": 3, "cache_read_input_tokens": 4, "output_tokens": 5}
    record = {"title": "Hi", "created": 1772530865, "model": "small", "usage": usage, "messages": HELLO}
    imported = round_trip(anthropic, record)
    assert imported.metadata == {"title": "Hi", "createdAt": "2026-03-03T09:41:05+00:00"}
    counts = {"inputTokens": 7, "outputTokens": 5, "cachedInputTokens": 4}
    assert [each.metadata for each in imported.messages] == [{}, {"model": "small", "usage": counts}]


def test_an_sdks_reply_is_added_and_sent_back():
    completion = pytest.importorskip("openai.types.chat").ChatCompletion.model_validate(
        {
            "id": "r",
            "object": "chat.completion",
            "created": 1772530865,
            "model": "small",
            "usage": {"prompt_tokens": 3, "completion_tokens": 5, "total_tokens": 8},
            "choices": [{"index": 0, "finish_reason": "tool_calls", "message": calling(function("k"), annotations=[])}],
        }
    )
    thread = conversation(said("m2", "Weather?"))
    for _ in range(2):
        thread = openai.read([answer("k")], after=openai.read(completion, after=thread))
    assert (thread.id, thread.messages[1].metadata["usage"]["outputTokens"]) == ("c", 5)
    assert [each.call_id for each in parts(thread, "tool_result")] == ["k", "k~2"]
    step = {"role": "assistant", "tool_calls": [function("k")]}, answer("k")
    assert openai.write(thread)["messages"] == [turn("user", "Weather?"), *step, *step]
    assert broken("anthropic", anthropic.write(thread, on_loss=repr)) == []
    assert openai.write(openai.read(completion)) == completion.model_dump(exclude_none=True)


def test_an_sdks_objects_may_stand_among_the_dicts():
    types = pytest.importorskip("anthropic.types")
    usage = {"input_tokens": 1, "output_tokens": 2}
    reply = types.Message(
        id="r", type="message", role="assistant", model="small", content=[use("k", city=None)], usage=usage
    )
    kept = [turn("user", "Weather?"), turn("assistant", reply.content), turn("user", [used("k")])]
    expected = [kept[0], turn("assistant", [use("k", city=None)]), kept[2]]
    assert anthropic.write(anthropic.read(kept))["messages"] == expected
    added = anthropic.read(kept[2], after=anthropic.read(reply, after=anthropic.read(kept[:1])))
    assert anthropic.write(api.loads(api.dumps(added)))["messages"] == expected
