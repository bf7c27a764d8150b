"""What the records of the later formats mean. A round trip alone would pass a reader that understood nothing."""

import json

import pytest

import ai_sdk_conversation as api
from ai_sdk_conversation import approvals, formats, history
from tests.formats import samples as of
from tests.formats.shapes import PICTURE, answer, calling, function, text, turn, use, used
from tests.formats.support import FORMATS, SAMPLES, edited, exported, parts, round_trip
from tests.support import conversation, refused, said

SHAPES = {
    "responses/agent": """system text | system text | user text image | assistant reasoning reasoning text tool_call
        tool_call | tool tool_result tool_result | assistant reasoning opaque text source opaque""",
    "responses/continued": "user text | assistant tool_call approval opaque tool_result | user file",
    "responses/batch": "user text",
    "gemini/agent": """system text | user text image | assistant reasoning tool_call tool_call
        | tool tool_result tool_result | assistant opaque text | user text file""",
    "gemini/question": "system text | user text",
    "gemini/reply": "assistant text source",
    "vercel/agent": """user text image | assistant reasoning tool_call approval tool_call tool_result tool_result
        tool_call approval tool_result text source opaque tool_call approval""",
    "vercel/version-4": "user text image | assistant tool_call tool_result text | assistant tool_call text tool_result",
    "sharegpt/agent": """system text | user text | assistant tool_call | tool tool_result
        | assistant reasoning tool_call tool_call | tool tool_result tool_result | assistant text""",
    "sharegpt/odd": "system text | user text | user text | assistant text | tool text",
    "chatgpt/branched": """user image text file | assistant reasoning | assistant tool_call | tool tool_result
        | assistant tool_call | tool tool_result | assistant text source""",
    "langchain/agent": """system text | user text image image | assistant reasoning tool_call | tool tool_result
        | assistant tool_call | tool tool_result | assistant reasoning text""",
    "pydantic_ai/agent": """system text | user text image opaque | assistant reasoning tool_call tool_call tool_call
        | tool tool_result tool_result tool_result | user text | assistant text image""",
}


def read(name):
    format, record = SAMPLES[name]
    return format.read(record)


@pytest.mark.parametrize("name", SHAPES)
def test_content_becomes_real_parts(name):
    found = [[str(each.role), *(part.type for part in each.parts)] for each in read(name).messages]
    assert found == [each.split() for each in SHAPES[name].split("|")]


@pytest.mark.parametrize("name", ["responses", "gemini", "vercel", "langchain", "pydantic_ai"])
def test_images_and_signatures_are_read(name):
    imported = read(f"{name}/agent")
    assert parts(imported, "image")[0].data.bytes == PICTURE
    assert parts(imported, "reasoning")[0].signature in ("sig", "c2ln")


@pytest.mark.parametrize(
    ("name", "failed"),
    [
        ("gemini", ["tide"]),
        ("vercel", ["tide", "weather"]),
        ("langchain", ["weather"]),
        ("pydantic_ai", ["weather"] * 2),
    ],
)
def test_failures_are_read(name, failed):
    assert [each.tool_name for each in parts(read(f"{name}/agent"), "tool_result") if each.is_error] == failed


@pytest.mark.parametrize("name", ["responses/reply", "gemini/reply", "langchain/agent", "pydantic_ai/agent"])
def test_the_model_and_its_usage_are_in_the_metadata(name):
    (found,) = (each.metadata for each in read(name).messages if "usage" in each.metadata)
    assert (found["model"], found["usage"]["inputTokens"], found["usage"]["outputTokens"]) == ("small", 7, 5)


@pytest.mark.parametrize("target", FORMATS)
@pytest.mark.parametrize(
    ("name", "signer"), [("responses", "responses"), ("gemini", "gemini"), ("vercel", "anthropic")]
)
def test_a_signature_reaches_no_other_provider(name, signer, target):
    signature = parts(imported := read(f"{name}/agent"), "reasoning")[0].signature
    if target in ("openai", "anthropic", "responses", "gemini"):
        assert (f'"{signature}"' in json.dumps(exported(FORMATS[target], imported)[0])) == (target == signer)


@pytest.mark.parametrize("name", ["anthropic", "responses", "gemini", "vercel", "pydantic_ai"])
def test_an_edit_of_reasoning_voids_its_signature(name):
    thought = parts(imported := read(f"{name}/agent"), "reasoning")[0]
    written, _ = exported(FORMATS[name], edited(imported, thought, text="Changed"))
    assert f'"{thought.signature}"' not in json.dumps(written)


@pytest.mark.parametrize("name", ["responses/reply", "gemini/reply"])
def test_a_reply_that_is_added_goes_back_in_a_request(name):
    format, record = SAMPLES[name]
    request = format.write(format.read(record, after=conversation(said("u", "Tide?"))))
    sent = record.get("output") or [record["candidates"][0]["content"]]
    assert request.get("input", request.get("contents"))[1:] == sent


def test_geminis_results_bind_by_name_and_a_new_one_has_no_id_if_its_call_had_none():
    calls = of.content("model", *({"functionCall": {"name": name, "args": {}}} for name in ("a", "b")))
    asked = formats.gemini.read([of.content("user", {"text": "Hi"}), calls])
    answered = formats.gemini.read(of.content("user", {"functionResponse": {"name": "b", "response": {}}}), after=asked)
    done = answered.append(
        api.ConversationMessage(id="t", role="tool", parts=[api.ToolResultPart(id="r", call_id="call-1", output="Low")])
    )
    responses = [part["functionResponse"] for part in formats.gemini.write(done)["contents"][-1]["parts"]]
    assert sorted(responses, key=lambda each: each["name"]) == [
        {"name": "a", "response": {"output": "Low"}},
        {"name": "b", "response": {}},
    ]


def test_geminis_tools_go_across_as_json_schema():
    assert exported(formats.anthropic, read("gemini/agent"))[0]["tools"] == [
        {"name": "weather", "input_schema": of.SCHEMA}
    ]
    declared = exported(formats.gemini, read("sharegpt/agent"))[0]["tools"]
    assert declared == [{"functionDeclarations": [{"name": "weather", "parametersJsonSchema": of.SCHEMA}]}]


def test_vercels_steps_are_turns_of_a_provider():
    roles = [each["role"] for each in exported(formats.openai, read("vercel/agent"))[0]["messages"]]
    assert roles == ["user", "assistant", "tool", "tool", "assistant", "tool", "assistant"]
    steps = of.ui("a", "assistant", of.STEP, text("One"), of.STEP, text("Two"))
    assert exported(formats.openai, formats.vercel.read([steps]))[0]["messages"] == [
        turn("assistant", "One"),
        turn("assistant", "Two"),
    ]


def test_a_providers_turns_are_steps_of_one_ui_message():
    loop = formats.openai.read([turn("user", "Hi"), calling(function("k")), answer("k"), turn("assistant", "Sunny.")])
    _, reply = formats.vercel.write(loop)["messages"]
    assert reply["parts"] == [
        of.STEP,
        of.tool("k", "output-available", input={}, output="Sunny"),
        of.STEP,
        text("Sunny."),
    ]


def test_a_decision_shows_in_vercel_and_in_responses():
    (waiting,) = approvals.pending(imported := read("vercel/agent"))
    last = formats.vercel.write(approvals.decide(imported, waiting.id, approved=True))["messages"][-1]["parts"][-1]
    assert (last["state"], last["approval"]) == ("approval-responded", {"id": "a3", "approved": True})
    asked = formats.responses.read(items := of.RESPONSES["continued"]["input"][1:2])
    decided = approvals.decide(asked, approvals.pending(asked)[0].id, approved=True)
    assert formats.responses.write(decided)["input"] == [*items, of.RESPONSES["continued"]["input"][2]]


def test_chatgpts_current_branch_is_the_conversation_and_the_rest_is_kept():
    imported = read("chatgpt/branched")
    assert (imported.id, imported.metadata["title"], imported.messages[-1].metadata["model"]) == (
        "c-1",
        "Tides",
        "small",
    )
    assert [each.arguments for each in parts(imported, "tool_call")] == [{"input": of.PROGRAM}, {"prompt": "A beach"}]
    assert all(words not in json.dumps(exported(formats.openai, imported)[0]) for words in ("No idea", "I sail"))
    mapping = formats.chatgpt.write(history.fork(imported, at="m1", id="a").replace(metadata={}))["mapping"]
    assert (mapping["a"]["message"], mapping["a"]["parent"], mapping["retried"]["message"]["id"]) == (
        None,
        "j",
        "retried",
    )


def test_a_long_chain_is_walked_without_recursion_and_a_cycle_is_refused():
    chain = [(str(n), str(n - 1) if n else "root", "user", f"Line {n}", {}) for n in range(3000)]
    record = of.export(*chain, current=None)
    assert round_trip(formats.chatgpt, record).messages[-1].text == "Line 2999"
    record["mapping"]["0"]["parent"] = "9"
    with refused("wrong_format", "$.mapping"):
        formats.chatgpt.read(record)


def test_only_what_came_from_chatgpt_goes_to_it():
    with refused("wrong_format"):
        exported(formats.chatgpt, conversation(said("m")))
    with refused("would_lose"):
        formats.chatgpt.write(read("chatgpt/branched").append(said("new")))


def test_an_unknown_speaker_is_refused():
    with refused("invalid_choice", "$.conversations[0].from"):
        formats.sharegpt.read(of.row(("Alice", "Hi")))


@pytest.mark.parametrize(
    "record",
    [
        {"custom_id": "a", "url": "/v1/chat/completions", "body": {"messages": [turn("user", "Hi")]}},
        {
            "custom_id": "a",
            "error": None,
            "response": {"status_code": 200, "body": {"choices": [{"message": turn("assistant", "Hi")}]}},
        },
    ],
)
def test_a_line_of_a_batch_keeps_its_envelope(record):
    imported = round_trip(formats.openai, record)
    assert (formats.detect(record), imported.id, imported.messages[0].text) == ("openai", "a", "Hi")


@pytest.mark.parametrize(
    ("record", "words"),
    [
        ({"uuid": "a", "chat_messages": []}, "Claude.ai"),
        ({"custom_id": "a", "response": None, "error": {}}, "batch file"),
        ({"input": [turn("user", "Hi")], "output": turn("assistant", "Hello")}, "span of a trace"),
        ({"custom_id": "a", "url": "/v1/embeddings", "body": {"model": "small", "input": "Hi"}}, "batch file"),
        ({"instruction": "Greet", "input": "", "output": "Hello"}, "Alpaca"),
        ([{"role": "user", "parts": [{"type": "text", "content": "Hi"}]}], "OpenTelemetry"),
    ],
)
def test_a_format_that_is_not_read_is_never_taken_for_one_that_is(record, words):
    for reader in formats.detect, formats.chatgpt.read, *(each.read for each in FORMATS.values()):
        with refused("wrong_format", match=words):
            reader(record)


@pytest.mark.parametrize("name", SAMPLES)
def test_another_formats_reader_refuses_a_record_or_finds_its_words(name):
    own, record = SAMPLES[name]
    calls = len(parts(own.read(record), "tool_call"))
    for format in FORMATS.values():
        try:
            misread = format.read(record)
        except api.ConversationException:
            continue
        assert len(parts(misread, "tool_call")) == calls, format


@pytest.mark.parametrize(
    "record",
    [
        {"messages": [turn("user", "What is this?", images=["AAAA"])]},
        {"messages": [turn("user", "Hi")], "choices": [{"message": turn("assistant", "Hello")}]},
        {"input": {"messages": [turn("user", "Hi")]}, "preferred_output": [turn("assistant", "Hello")]},
    ],
)
def test_content_that_stays_in_the_hints_is_not_dropped_in_silence(record):
    with refused("would_lose"):
        formats.anthropic.write(round_trip(formats.openai, record))


@pytest.mark.parametrize("key", ["toolCallId", "call_id"])
def test_a_results_id_has_several_names_and_it_may_say_that_it_failed(key):
    results = (turn("tool", id, is_error=id == "b", **{key: id}) for id in "ba")
    imported = round_trip(formats.openai, {"messages": [calling(function("a"), function("b")), *results]})
    assert [(each.call_id, each.output, each.is_error) for each in parts(imported, "tool_result")] == [
        ("b", "b", True),
        ("a", "a", False),
    ]


def test_a_reply_names_calls_and_tools_as_the_export_did():
    tools = [{"type": "function", "function": {"name": "rail.book"}}]
    thread = formats.openai.read({"tools": tools, "messages": [turn("user", "Hi"), calling(function("a:0"))]})
    request, _ = exported(formats.anthropic, thread)
    id, name = request["messages"][1]["content"][0]["id"], request["tools"][0]["name"]
    thread = formats.anthropic.read(
        [turn("user", [used(id)]), turn("assistant", [use("k") | {"name": name}])], after=thread
    )
    assert (parts(thread, "tool_result")[0].call_id, thread.tool_call("k").name) == ("a:0", "rail.book")
    again, _ = exported(formats.anthropic, thread)
    assert (again["tools"], again["messages"][-1]["content"][0]["name"]) == (request["tools"], "rail_book")


QUESTION, ANSWER = of.content("user", {"text": "Hi"}), of.content("model", {"text": "Hello"})


@pytest.mark.parametrize(
    ("name", "record"),
    [
        ("vercel", {"messages": [of.ui("u", "user", content="Be brief.")]}),
        ("vercel", {"messages": [of.ui("a", "assistant", of.STEP, content="Be brief.", reasoning="Hm.")]}),
        ("gemini", {"model": "small", "contents": "Hi", "config": {"system_instruction": "Be brief.", "seed": 1}}),
        ("sharegpt", of.row(("human", "Hi"), system_prompt="Be brief.")),
    ],
)
def test_words_in_a_second_place_are_read(name, record):
    assert round_trip(FORMATS[name], record).messages[0].text == "Be brief."


@pytest.mark.parametrize("request_", [{"contents": [QUESTION]}, {"request": {"contents": [QUESTION]}}])
def test_a_reply_that_is_logged_beside_its_request_is_not_dropped_in_silence(request_):
    with refused("would_lose"):
        formats.openai.write(round_trip(formats.gemini, request_ | {"response": {"candidates": [{"content": ANSWER}]}}))


def test_the_calls_that_geminis_sdk_made_by_itself_are_added():
    steps = of.GEMINI["agent"]["contents"][1:3]
    reply = {"candidates": [{"content": ANSWER}], "automaticFunctionCallingHistory": [QUESTION, *steps]}
    thread = formats.gemini.read(reply, after=formats.gemini.read([QUESTION]))
    assert formats.gemini.write(thread)["contents"] == [QUESTION, *steps, ANSWER]


def test_a_signature_does_not_lose_its_maker_on_the_way_through_bit():
    assert '"sig"' not in json.dumps(exported(formats.bit, read("responses/agent"))[0])


def test_a_tools_lone_message_is_thinking_or_is_labelled():
    nodes = [
        ("u", "root", "user", "Hi", {}),
        ("t", "u", "tool", "Hm.", {"author": {"role": "tool", "name": "a8km123"}}),
    ]
    record = of.export(*nodes, ("q", "t", "tool", "A quotation", {}), current="q")
    record["mapping"]["q"]["parent"] = None
    imported = round_trip(formats.chatgpt, record)
    assert parts(imported, "reasoning")[0].text == "Hm."
    assert exported(formats.openai, imported)[0]["messages"] == [
        turn("user", "Hi"),
        turn("user", "[from a tool]\nA quotation"),
    ]
