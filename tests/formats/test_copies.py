"""What an edit replaces is gone: from the snapshot, and from every export."""

import json

import pytest
from hypothesis import given, settings

import ai_sdk_conversation as api
from ai_sdk_conversation import formats
from tests.formats import samples as of
from tests.formats.shapes import answer, bit_call, bit_message, bit_snapshot, calling, function, text, turn, use, used
from tests.formats.support import FIRST_FORMATS, FORMATS, edited, exported, parts, round_trip
from tests.strategies import randoms
from tests.support import DATA, call, nested

MARK = "Skagen4711"


def spelled(value, random):
    """As JSON text, in any of the ways in which models write it."""
    text = json.dumps(value, ensure_ascii=random.random() < 0.5, indent=random.choice([None, None, 1, "\t"]))
    for old, new in random.sample(
        [('":', '" :'), ("/", "\\/"), ("\\u00e9", "\\u00E9"), ("{", " {\n"), ("1.5", "1.50")], 2
    ):
        text = text.replace(old, new)
    return text


def records(random):
    """Each has the secret in one part, and often a second time beside it."""
    secret = random.choice(["{}", "Mail {} at é/😀", "{}\n" + "and more. " * 9]).format(MARK)
    value = {"to": secret, "n": 1.5}
    raw, detail = spelled(value, random), text(secret, type="reasoning.text")
    parsed = function("k", raw)
    parsed["function"]["parsed_arguments"] = value
    messages = [
        [turn("user", [text(secret, vendor=1)], name="a")],
        [turn("assistant", raw, parsed=value | {"unit": None})],
        [turn("assistant", secret, audio={"id": "a", "transcript": secret})],
        [turn("assistant", None, audio={"id": "a", "transcript": secret})],
        [turn("assistant", None, refusal=secret)],
        [turn("assistant", "Hi", reasoning=secret, reasoning_content=secret)],
        [turn("assistant", "Hi", reasoning=secret, reasoning_details=[detail])],
        [calling(function("k", raw))],
        [calling(parsed)],
        [calling(function("k", raw[:-1]))],
        [calling(function("k", json.dumps(value | {"deep": nested(70)})))],
        [calling({"id": "k", "name": "a", "args": value})],
        [calling(function("k")), answer("k", secret)],
        [calling(function("k")), answer("k", [text(secret)])],
    ]
    yield from ((formats.openai, {"messages": each}) for each in messages)
    yield formats.openai, {"prompt": secret, "messages": [turn("user", secret)]}
    yield formats.openai, {"messages": spelled([turn("user", secret)], random)}
    yield formats.openai, {"choices": [{"index": 0, "message": turn("assistant", secret)}]}
    yield formats.anthropic, {"system": secret, "messages": []}
    yield formats.anthropic, {"messages": [turn("assistant", [text(raw, parsed_output=value)])]}
    yield formats.anthropic, {"messages": [turn("assistant", [use("k", **value)])]}
    yield formats.anthropic, {"messages": [turn("assistant", [use("k")]), turn("user", [used("k", secret)])]}
    yield from of_other_formats(secret, value, raw)
    outcome = {"isSuccess": True, "value": value, "text": raw}
    for part in (
        {"kind": "code", "text": secret},
        bit_call(arguments=value, rawArguments=raw),
        bit_call(outcome=outcome),
    ):
        yield formats.bit, bit_snapshot(bit_message(part, role="assistant"))


def of_other_formats(secret, value, raw):
    reply = of.said(secret)
    reply["content"][0]["logprobs"] = [{"token": MARK}]
    yield formats.responses, {"object": "response", "output": [reply], "output_text": secret}
    yield formats.responses, {"model": "small", "input": secret}
    yield (
        formats.responses,
        {"input": [of.item("function_call", call_id="k", name="a", arguments=raw, parsed_arguments=value)]},
    )
    grounded = {"groundingSupports": [{"segment": {"text": secret}}]}
    yield (
        formats.gemini,
        {"candidates": [{"content": of.content("model", {"text": f"So: {secret}."}), "groundingMetadata": grounded}]},
    )
    invoked = of.INVOKED | {"args": value, "result": secret}
    repeated = {"content": secret, "toolInvocations": [invoked]}
    yield (
        formats.vercel,
        {
            "messages": [
                of.ui("a", "assistant", of.item("tool-invocation", toolInvocation=invoked), text(secret), **repeated)
            ]
        },
    )
    yield formats.sharegpt, of.row(("function_call", f'{{"name" : "a", "arguments":{raw}}}'), ("observation", secret))
    call = "c", "root", "assistant", {"content_type": "code", "text": secret}, {"recipient": "python"}
    yield (
        formats.chatgpt,
        of.export(call, ("r", "c", "tool", "Done", {"metadata": {"aggregate_result": {"code": secret}}}), current="r"),
    )
    block = of.item("tool_use", id="k", name="weather", input=value, partial_json=raw)
    repeated = {"tool_calls": [of.ASKS | {"args": value}], "additional_kwargs": {"tool_calls": [function("k", raw)]}}
    yield formats.langchain, {"messages": [of.stored("ai", "", **repeated)]}
    yield formats.langchain, {"messages": [of.stored("ai", [block], tool_calls=repeated["tool_calls"])]}
    yield formats.pydantic_ai, {"messages": [of.request(of.part("user-prompt", [secret]))]}


def without_secret(conversation):
    for part in parts(conversation):
        if part.type == "tool_call":
            conversation = edited(conversation, part, arguments={})
        elif part.type == "tool_result":
            conversation = edited(conversation, part, output="Gone", output_kind="text")
        elif part.type in ("text", "reasoning"):
            conversation = edited(conversation, part, text="Gone")
    return conversation


def everywhere(conversation):
    return api.dumps(conversation).decode() + json.dumps([exported(each, conversation)[0] for each in FORMATS.values()])


@settings(max_examples=settings().max_examples // 2)
@given(randoms)
def test_replaced_text_is_nowhere(random):
    for format, record in records(random):
        imported = round_trip(format, record)
        assert MARK in everywhere(imported)
        assert MARK not in everywhere(without_secret(imported)), record
        assert MARK not in everywhere(imported.replace(messages=[])), record


def test_new_arguments_drop_the_raw_input_and_other_edits_keep_it():
    streamed = call("c", "k", to=MARK).replace(extra={"rawInput": json.dumps({"to": MARK}), "x-app": 1})
    assert streamed.replace(arguments={"to": "nobody"}).extra == {"x-app": 1}
    assert streamed.replace(name="other").extra == streamed.extra


@pytest.mark.parametrize("format", FIRST_FORMATS)
def test_the_first_releases_copy_of_odd_arguments_goes_too(format):
    stored = api.load(DATA / "formats" / "imported-0.1.0" / f"{format}.snapshot.json")
    for part in parts(stored, "tool_call"):
        assert '"arguments"' not in json.dumps(part.replace(arguments={"a": 1}).extra.get(f"x-{format}", {}).get("."))
