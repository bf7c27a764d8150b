"""Small transcripts of each shape that the formats meet, and the checks that their tests share."""

import copy
import json

import ai_sdk_conversation as api
from ai_sdk_conversation import formats
from tests.formats import samples
from tests.formats.shapes import (
    BASE64,
    CACHED,
    URL,
    answer,
    bit_call,
    bit_message,
    bit_snapshot,
    calling,
    function,
    image,
    text,
    turn,
    use,
    used,
)
from tests.support import DATA

OPENAI = {
    "agent": {
        "model": "small",
        "tools": [{"type": "function", "function": {"name": "weather", "parameters": {"type": "object"}}}],
        "messages": [
            turn("developer", "Be brief."),
            turn("user", "Weather in Évora and Faro?", name="ana"),
            calling(function("call_0", '{"city":"Évora"}'), function("call_1", '{"city": "Faro"}'), refusal=None),
            answer("call_1", name="weather"),
            answer("call_0", "Rain"),
            {"role": "assistant", "tool_calls": [function("call_0", '{ "days" : 1.50 }')]},
            answer("call_0", [text("Wind"), {"type": "image_url", "image_url": {"url": URL}}]),
            turn("assistant", "Take a coat.", annotations=[], tool_calls=None),
        ],
    },
    "broken": {
        "id": "thread-7",
        "messages": [
            answer("nobody"),
            turn("assistant", "", function_call={"name": "weather", "arguments": '{\n  "a": 1\n}'}),
            turn("function", "Sunny", name="weather"),
            calling(function("a", '{"path":"/ho'), function("b", ""), function(None, {"n": 1}), function("", "[1]")),
            answer("a", {"degrees": 20}),
            answer("b", None),
            calling({"id": "c", "type": "custom", "custom": {"name": "shell", "input": "ls"}}),
            turn("gpt", []),
        ],
    },
    "media": {
        "messages": [
            turn(
                "user",
                [
                    text(**CACHED),
                    {"type": "image_url", "image_url": {"url": URL, "detail": "low"}},
                    {"type": "image_url", "image_url": "https://example.com/a.png"},
                    {"type": "input_audio", "input_audio": {"data": "UklGRg==", "format": "wav"}},
                    {"type": "file", "file": {"file_data": "data:application/pdf;base64,JVBERg==", "filename": "a"}},
                    {"type": "file", "file": {"file_data": "JVBERg=="}},
                    {"type": "file", "file": {"file_id": "file-1"}},
                    {"type": "video_url", "video_url": {"url": "https://example.com/a.mp4"}},
                    {"type": "hologram", "frames": 3},
                ],
            ),
            turn("assistant", None, refusal="No.", audio={"id": "a", "data": "UklGRg==", "transcript": "No."}),
        ]
    },
    "reasoning": {
        "messages": [
            turn("assistant", "Four.", reasoning_content="Two and two."),
            turn(
                "assistant",
                [{"type": "thinking", "thinking": [text("Hm.")]}, {"type": "refusal", "refusal": "No."}],
                reasoning="Add.Sum.",
                reasoning_details=[
                    {"type": "reasoning.text", "text": "Add.", "signature": "sig", "index": 0},
                    {"type": "reasoning.summary", "summary": "Sum."},
                    {"type": "reasoning.encrypted", "data": "gAAA_x-1"},
                ],
                annotations=[{"type": "url_citation", "url_citation": {"url": "https://example.com", "end_index": 3}}],
            ),
        ]
    },
}
ANTHROPIC = {
    "agent": {
        "system": [text("Be brief.", **CACHED)],
        "max_tokens": 100,
        "messages": [
            turn("user", "Weather?"),
            turn(
                "assistant",
                [
                    {"type": "thinking", "thinking": "Ask.", "signature": "sig"},
                    {"type": "redacted_thinking", "data": "c2VjcmV0"},
                    use("t", city="Faro"),
                    use("u"),
                ],
            ),
            turn("user", [used("t", [text("Sunny"), image()]), used("u", "Down", is_error=True), text("And then?")]),
            turn("assistant", [use("t", days=1.0)]),
            turn("user", [{"type": "tool_result", "tool_use_id": "t"}, used("nobody")]),
        ],
    },
    "media": {
        "system": "Read.",
        "messages": [
            turn(
                "user",
                [
                    image(),
                    image("JVBERg==", "document", "application/pdf") | {"title": "A", "citations": {"enabled": True}},
                    {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": "Olá"}},
                    {"type": "document", "source": {"type": "url", "url": "https://example.com/a.pdf"}},
                    {"type": "image", "source": {"type": "file", "file_id": "file_1"}},
                ],
            ),
            turn(
                "assistant",
                [
                    {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"query": "a"}},
                    {"type": "web_search_tool_result", "tool_use_id": "s", "content": []},
                    text("So it says.", citations=[{"type": "page_location", "cited_text": "A"}]),
                ],
                stop_reason="end_turn",
            ),
        ],
    },
}
BIT = {path.stem: json.loads(path.read_bytes()) for path in sorted((DATA / "formats" / "bit").glob("*.json"))}
BIT["sparse"] = bit_snapshot(
    bit_message(
        {"kind": "text", "text": "Look"},
        bit_call(rawArguments='{"a'),
        bit_call(arguments={"a": 1}, toolStatus="awaitingApproval"),
        {"kind": "tool-result", "toolCallId": "k", "outcome": {"isSuccess": True, "value": [1]}},
        {"kind": "artifact", "artifactId": "a"},
        attachments=[{"attachmentId": "p0", "name": "a", "url": "https://example.com/a", "data": BASE64}],
        runId="r",
    ),
    artifacts=[{"artifactId": "a", "content": "A"}, {"artifactId": "b"}],
    runs=[{"runId": "r", "steps": [{"stepId": "s"}]}, {"runId": "q"}],
)
RECORDS = {"openai": OPENAI, "anthropic": ANTHROPIC, "bit": BIT}
RECORDS |= {name: getattr(samples, name.upper()) for name in formats.__all__ if hasattr(samples, name.upper())}
SAMPLES = {
    f"{format}/{name}": (getattr(formats, format), each) for format in RECORDS for name, each in RECORDS[format].items()
}
# Those that any conversation can be written to.
FORMATS = {name: getattr(formats, name) for name in RECORDS if name != "chatgpt"}
FIRST_FORMATS = ["openai", "anthropic", "bit"]


def spelled(value):
    """Equal for equal JSON, where true is not 1 and 1 is not 1.0."""
    return json.dumps(value, sort_keys=True, indent=0 if len(repr(value)) < 20_000 else None)


def exported(format, conversation):
    """The record, and the paths of what it lost."""
    losses = []
    return format.write(conversation, on_loss=losses.append), [loss.path for loss in losses]


def round_trip(format, record):
    """The record as a stored conversation, once that is known to give it back."""
    before = copy.deepcopy(record)
    conversation = api.loads(api.dumps(format.read(record)))
    assert spelled(record) == spelled(before)
    written, lost = exported(format, conversation)
    assert spelled(written) == spelled(record), (written, record)
    # A tree that is deeper than Bit itself can read comes back too, but may be reported.
    assert lost == [] or (format is formats.bit and "[" * 56 in json.dumps(record)), (lost, record)
    return conversation


def parts(conversation, type=None):
    return [part for message in conversation.messages for part in message.parts if type in (None, part.type)]


def edited(conversation, part, **fields):
    message = next(message for message in conversation.messages if part in message.parts)
    changed = [each.replace(**fields) if each == part else each for each in message.parts]
    return conversation.with_message(message.replace(parts=changed))
