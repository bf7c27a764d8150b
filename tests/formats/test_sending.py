"""Whatever a history holds, its export is a request that the provider takes."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings

import ai_sdk_conversation as api
from ai_sdk_conversation import formats, history
from tests.formats.histories import history as any_history
from tests.formats.mutations import mutated
from tests.formats.rules import RULES, broken
from tests.formats.shapes import BASE64, PICTURE, URL, answer, calling, function, text, turn, use, used
from tests.formats.support import FORMATS, SAMPLES, exported
from tests.strategies import construct, documents, randoms
from tests.support import call, conversation, message, refused, result, said

openai, anthropic = formats.openai, formats.anthropic
each_provider = pytest.mark.parametrize("format", RULES)
ASKED = said("u", "Tide?")


def sent(format, *messages):
    request, _ = exported(
        FORMATS[format], messages[0] if isinstance(messages[0], api.Conversation) else conversation(*messages)
    )
    assert broken(format, request) == []
    return request.get("messages", request.get("input", request.get("contents")))


def reply(*parts, id="a", **fields):
    return message(id, *parts, role="assistant", **fields)


def words(id, value):
    return api.TextPart(id=id, text=value)


def variations(whole, random):
    yield whole
    yield (recovered := history.recover(whole))
    for each in whole, recovered:
        with suppress(api.ConversationException):
            yield history.trim(each, budget=random.randint(1, 6))
        with suppress(api.ConversationException, IndexError):
            yield history.fork(each, at=random.choice(each.messages).id, id="fork")


@pytest.mark.parametrize(
    ("format", "messages"),
    [
        ("openai", [answer("k")]),
        ("openai", [calling(function("k")), turn("user", "Hi")]),
        ("openai", [calling(function("k", "[]"))]),
        ("anthropic", [turn("user", [used("k")])]),
        ("anthropic", [turn("assistant", [use("a.b")])]),
        ("anthropic", [turn("user", " ")]),
        ("responses", [{"type": "function_call_output", "call_id": "k", "output": ""}]),
        ("gemini", [{"role": "model", "parts": [{"functionCall": {"name": "a"}}]}]),
    ],
)
def test_the_rules_can_be_broken(format, messages):
    assert broken(format, dict.fromkeys(["messages", "input", "contents"], messages))


@each_provider
@settings(max_examples=settings().max_examples * 4)
@given(randoms)
def test_any_history_is_sent_by_the_rules(format, random):
    for each in variations(any_history(random), random):
        sent(format, each)


@each_provider
@given(documents, randoms)
def test_so_is_any_valid_conversation(format, wire, random):
    for each in variations(construct(wire), random):
        sent(format, each)


@settings(max_examples=settings().max_examples * 4)
@given(randoms)
def test_recover_leaves_only_the_calls_that_a_person_holds_up(random):
    recovered = history.recover(any_history(random))
    asked = {part.call_id for each in recovered.messages for part in each.parts if part.type == "approval"}
    for finding in history.check(recovered):
        assert finding.path.endswith("callId") or (finding.code == "unanswered_call" and asked), finding
    assert history.recover(recovered) == recovered


@each_provider
@settings(max_examples=settings().max_examples * 4)
@given(randoms)
def test_check_finds_what_an_import_breaks_and_recover_mends_it(format, random):
    source, record = SAMPLES[
        random.choice([name for name in SAMPLES if name.startswith(("openai", "anthropic")) or "/agent" in name])
    ]
    try:
        imported = source.read(record := mutated(record, random, is_gentle=True))
    except api.ConversationException:
        return
    if source is not FORMATS[format]:
        sent(format, imported)
    elif not history.check(imported):
        assert broken(format, record) == []
    sent(format, history.recover(imported))


@each_provider
def test_a_result_follows_its_call_though_the_user_wrote_meanwhile(format):
    approval = api.ApprovalPart(id="q", call_id="k", status="approved")
    start = ASKED, reply(call("c", "k"), approval), said("v", "By the window")
    waiting, done = (
        json.dumps(sent(format, *start, *end)) for end in ([], [reply(result("r", "k", "Booked"), id="b")])
    )
    assert waiting.index("has not run yet") < waiting.index("By the window")
    assert done.index("Booked") < done.index("By the window")


def test_parallel_results_share_a_message():
    results = (message(id, result(f"r{id}", id), role="tool") for id in "kl")
    *_, last = sent("anthropic", ASKED, reply(call("c", "k"), call("d", "l")), *results)
    assert [block["tool_use_id"] for block in last["content"]] == ["k", "l"]


@each_provider
def test_a_real_result_takes_the_place_of_a_made_up_one(format):
    closed = history.recover(conversation(ASKED, reply(call("c", "k"))))
    request = json.dumps(sent(format, closed.append(message("t", result("r", "k", "Low"), role="tool"))))
    assert "Low" in request
    assert "unknown" not in request


@each_provider
def test_a_longer_history_begins_as_the_shorter_did(format):
    """A provider's cache depends on it."""
    steps = [reply(call(f"c{n}", id), result(f"r{n}", id), id=f"a{n}") for n, id in enumerate(["a.b", "x" * 99, "a_b"])]
    short, long = sent(format, ASKED, *steps[:2]), sent(format, ASKED, *steps)
    assert long[: len(short)] == short


def test_white_space_between_texts_stays_and_that_at_the_end_goes():
    _, last = sent("anthropic", ASKED, reply(words("a1", "Low"), words("a2", " "), words("a3", "tide. \n")))
    assert last["content"] == [text("Low "), text("tide.")]


@pytest.mark.parametrize(
    "part",
    [
        api.ImagePart(id="p", mime_type="image/jpg", data=PICTURE),
        api.ImagePart(id="p", uri=URL),
        api.FilePart(id="p", mime_type="Image/PNG; a=b", data=PICTURE),
    ],
)
def test_an_image_is_sent_as_what_its_bytes_are(part):
    assert sent("anthropic", message("m", part))[0]["content"][0]["source"] == {
        "type": "base64",
        "media_type": "image/png",
        "data": BASE64,
    }
    assert sent("openai", message("m", part))[0]["content"][0]["image_url"] == {"url": URL}


@each_provider
def test_a_text_file_is_sent_as_text(format):
    fares = api.FilePart(id="p", mime_type="text/csv", name="fares.csv", data=b"26.85")
    assert "26.85" in json.dumps(sent(format, message("m", fares)))


@pytest.mark.parametrize(
    ("fields", "is_sent"),
    [
        ({"thinking_blocks": [{"type": "thinking", "thinking": "Hm", "signature": "sig"}]}, True),
        (
            {"reasoning_details": [text("Hm", type="reasoning.text", signature="sig", format="anthropic-claude-v1")]},
            True,
        ),
        ({"reasoning_details": [text("Hm", type="reasoning.text", signature="sig", format="google-gemini-v1")]}, False),
        ({"reasoning_details": [{"type": "reasoning.encrypted", "data": "sig"}]}, False),
    ],
)
def test_a_signature_goes_back_only_to_its_maker(fields, is_sent):
    imported = openai.read([turn("user", "Tide?"), turn("assistant", "Low.", **fields)])
    assert ('"sig"' in json.dumps(sent("anthropic", imported))) == is_sent


def test_a_trim_voids_the_signatures_behind_it_and_keeps_a_providers_call_whole():
    thought = {"type": "thinking", "thinking": "Hm", "signature": "sig"}
    search = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}}
    found = {"type": "web_search_tool_result", "tool_use_id": "s", "content": []}
    steps = turn("assistant", [search]), turn("assistant", [found, thought, text("Low.")])
    whole = anthropic.read([turn("user", "Hi"), turn("assistant", "Hello"), turn("user", "Tide?"), *steps])
    with refused("over_budget"):
        history.trim(whole, budget=2)
    trimmed = history.trim(whole, budget=3)
    assert sent("anthropic", trimmed)[1:] == [steps[0], turn("assistant", [found, text("Low.")])]
    later = anthropic.read([turn("user", "And?"), turn("assistant", [thought, text("High.")])], after=trimmed)
    assert sent("anthropic", later)[-1]["content"][0] == thought


def test_an_apps_reasoning_goes_in_the_field_that_the_host_wants():
    thinking = conversation(reply(api.ReasoningPart(id="r", text="Hm"), words("t", "Low.")))
    assert openai.write(thinking, reasoning="reasoning_content")["messages"] == [
        turn("assistant", "Low.", reasoning_content="Hm")
    ]
    with pytest.raises(ValueError, match="must be one of"):
        openai.write(thinking, reasoning="thoughts")


def test_the_definitions_of_tools_go_across():
    schema = {"type": "object", "properties": {"city": {"type": "string"}}}
    theirs = {"name": "weather", "description": "Today's", "input_schema": schema}
    request = openai.write(anthropic.read({"tools": [theirs], "messages": [turn("user", "Hi")]}))
    assert request["tools"] == [
        {"type": "function", "function": {"name": "weather", "description": "Today's", "parameters": schema}}
    ]
    assert anthropic.write(openai.read(request))["tools"] == [theirs]


def test_dropping_content_raises_unless_on_loss_is_given():
    song = conversation(message("m", words("t", "Listen"), api.FilePart(id="p", mime_type="audio/wav", data=b"RIFF")))
    with refused("would_lose", "$.messages[0].parts[1]", match="pass on_loss"):
        anthropic.write(song)
    assert exported(anthropic, song) == ({"messages": [turn("user", [text("Listen")])]}, ["$.messages[0].parts[1]"])


def test_a_field_that_is_false_is_reported_too():
    assert exported(openai, conversation(said("m", extra={"pinned": False})))[1] == ["$.messages[0].pinned"]


@pytest.mark.parametrize("format", ["openai", "anthropic", "responses"])
def test_an_output_that_only_looks_packed_is_sent_as_it_is(format):
    output = {"x-was": False, "members": [["a", 1]]}
    request = sent(format, reply(call("c", "k"), result("r", "k", output)))
    assert json.dumps(json.dumps(output, separators=(",", ":"))) in json.dumps(request)


def test_a_long_number_keeps_its_digits_in_text_and_is_reported_as_a_float():
    paying = api.loads(api.dumps(conversation(reply(call("c", "k", eth=7)))).replace(b":7", b":1.000000000000000001"))
    assert (
        openai.write(paying)["messages"][0]["tool_calls"][0]["function"]["arguments"] == '{"eth":1.000000000000000001}'
    )
    assert exported(anthropic, paying)[1] == ["$"]
