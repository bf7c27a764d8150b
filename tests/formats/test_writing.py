"""Exports of conversations that came from elsewhere: each format's reader takes them, and each loss is reported."""

import base64
import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache

import pytest
from hypothesis import given

import ai_sdk_conversation as api
from ai_sdk_conversation import extensions, formats
from tests.formats.shapes import PICTURE
from tests.formats.support import FORMATS, SAMPLES, exported, parts
from tests.samples import CONVERSATION
from tests.strategies import construct, documents
from tests.support import TRIP, call, conversation, message, nested, result, said

# What Bit's reader takes. `!` marks a required field, and `name` is a string that is not blank.
BIT_OBJECTS = {
    "conversation": """schemaVersion:int conversationId!:str title:str createdAt:time updatedAt:time
        messages:[message] artifacts:[artifact] runs:[run] extensions:map""",
    "message": """messageId!:str role:str createdAt:time status:messageStatus metadata:generation error:error
        feedback:feedback runId:str parts:[part] attachments:[attachment] citations:[citation] extensions:map""",
    "part": """partId!:str kind!:name text:str signature:str url:str attachment:attachment citation:citation
        toolCallId:name toolName:name arguments:any rawArguments:str toolStatus:toolStatus approval:approval
        outcome:outcome artifactId:name artifactVersion:int data:any""",
    "outcome": "isSuccess:bool value:any text:str error:error",
    "attachment": """attachmentId!:name name!:str contentType:str size:long kind:attachmentKind status:upload url:str
        data:bytes""",
    "citation": "citationId!:name source!:source",
    "source": "sourceId!:name title!:str kind:sourceKind url:str",
    "error": "message!:str code:str kind:errorKind isRetryable:bool detail:str",
    "generation": "modelId:str usage:usage finishReason:finishReason",
    "usage": "inputTokens:long outputTokens:long reasoningTokens:long",
    "artifact": """artifactId!:str kind:str title:str content:str language:str url:str version:int isStreaming:bool
        createdAt:time updatedAt:time versions:[version] metadata:map""",
    "version": "version:int content:str createdAt:time summary:str",
    "run": """runId!:str agentName:str goal:str status:runStatus pendingPrompt:str pendingSuggestions:[str]
        startedAt:time completedAt:time usage:usage error:error steps:[step]""",
    "step": """stepId!:name title:str detail:str status:stepStatus summary:str error:error startedAt:time
        completedAt:time toolCallIds:[str]""",
}
BIT_STRINGS = {
    "messageStatus": "draft|pending|streaming|complete|cancelled|failed",
    "feedback": "none|positive|negative",
    "finishReason": "unknown|stop|length|toolCalls|contentFilter|cancelled|error",
    "toolStatus": "streaming|pending|awaitingApproval|rejected|running|completed|failed|cancelled",
    "approval": "undecided|approved|rejected|approvedAlways",
    "errorKind": "unknown|network|provider|tool|timeout|cancelled",
    "attachmentKind": "file|image|audio|video|document",
    "upload": "pending|uploading|ready|failed",
    "sourceKind": "unknown|web|document|file|dataset|message|tool",
    "runStatus": "idle|planning|running|waitingForInput|completed|failed|cancelled",
    "stepStatus": "pending|running|blocked|completed|failed|skipped",
    "time": r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{0,6}[1-9])?[+-]((0\d|1[0-3]):\d\d|14:00)",
    "bytes": r"([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?",
    "name": r"\s*\S.*",
    "str": ".*",
}


def check_bit_value(value, kind):
    if kind in BIT_OBJECTS:
        fields = dict(field.split(":") for field in BIT_OBJECTS[kind].split())
        assert {key[:-1] for key in fields if key.endswith("!")} <= value.keys()
        for key, item in value.items():
            check_bit_value(item, fields.get(key) or fields[f"{key}!"])
    elif kind.startswith("["):
        assert isinstance(value, list)
        for item in value:
            check_bit_value(item, kind[1:-1])
    elif kind in BIT_STRINGS:
        assert re.fullmatch(BIT_STRINGS[kind], value, re.DOTALL), kind
    elif kind in ("int", "long"):
        assert type(value) is int
        assert value.bit_length() < (32 if kind == "int" else 64)
    else:
        assert isinstance(value, {"bool": bool, "map": dict, "any": object}[kind])


def depth(value):
    items = value.values() if isinstance(value, dict) else value
    return 1 + max(map(depth, items), default=0) if isinstance(value, dict | list) else 0


REQUESTS = {
    "openai": ("openai.types.chat.completion_create_params", "CompletionCreateParamsNonStreaming"),
    "anthropic": ("anthropic.types.message_create_params", "MessageCreateParamsNonStreaming"),
    "responses": ("openai.types.responses.response_create_params", "ResponseCreateParamsNonStreaming"),
}


@cache
def request_adapter(format):
    module, name = REQUESTS[format]
    return pytest.importorskip("pydantic").TypeAdapter(getattr(pytest.importorskip(module), name))


def check_gemini(record):
    """The SDK's models refuse keys that they do not know."""
    types = pytest.importorskip("google.genai.types")
    config = {key: value for key, value in record.items() if key != "contents"}
    types.GenerateContentConfig.model_validate_json(json.dumps(config))
    for content in record["contents"]:
        types.Content.model_validate_json(json.dumps(content))


def check_vercel(record):
    for each in record["messages"]:
        pytest.importorskip("pydantic_ai.ui.vercel_ai.request_types").UIMessage.model_validate(each)


def check_sharegpt(record):
    for each in record["conversations"]:
        assert each["from"] in ("system", "human", "gpt", "function_call", "observation")
        assert isinstance(each["value"], str)


def check_langchain(record):
    pytest.importorskip("langchain_core.messages").messages_from_dict(record["messages"])


def check_pydantic_ai(record):
    pytest.importorskip("pydantic_ai.messages").ModelMessagesTypeAdapter.validate_python(record["messages"])


def consumed(value):
    """Pydantic checks the items of an Iterable only as they are taken."""
    if isinstance(value, dict):
        return {key: consumed(item) for key, item in value.items()}
    return list(map(consumed, value)) if isinstance(value, list | Iterator) else value


def assert_accepted(format, record):
    text = json.dumps(record, ensure_ascii=False, allow_nan=False)
    if format == "bit":
        check_bit_value(json.loads(text.encode()), "conversation")
        assert depth(record) <= 64
    elif format in REQUESTS:
        # Pydantic drops keys that it does not know, so equality shows there are none.
        request = json.loads(text.encode()) | {"model": "m"} | ({} if format == "responses" else {"max_tokens": 1})
        assert consumed(request_adapter(format).validate_python(request)) == request
    else:
        globals()[f"check_{format}"](json.loads(text.encode()))


each_format = pytest.mark.parametrize("format", FORMATS)


@each_format
def test_the_checks_can_fail(format):
    with pytest.raises((AssertionError, ValueError, KeyError)):
        assert_accepted(format, {"messages": [{"role": "user", "content": [{"type": "text"}]}]})


@each_format
@given(documents)
def test_any_conversation_is_accepted(format, wire):
    record, _ = exported(FORMATS[format], construct(wire))
    assert_accepted(format, record)


def data_part(cls, media_type, data=PICTURE):
    return cls(id="p", mime_type=media_type, data=api.ConversationFileBytes(data))


def content_result(*items):
    return result("p", "k", list(items)).replace(output_kind="content")


INLINE = {"kind": "bytes", "base64": base64.b64encode(PICTURE).decode()}
PARTS = [
    *parts(CONVERSATION),
    data_part(api.ImagePart, None),
    *(
        data_part(api.FilePart, type)
        for type in ("image/png", "image/bmp", "audio/wav", "audio/ogg", "application/pdf")
    ),
    data_part(api.FilePart, "text/plain", b"Hello"),
    data_part(api.FilePart, "text/plain"),
    api.FilePart(id="p", mime_type="application/pdf", uri="https://example.com/a.pdf"),
    *(
        api.ImagePart(id="p", data=api.ConversationFileProviderReference(namespace=name, id="f"))
        for name in ("openai", "anthropic")
    ),
    content_result({"type": "text", "text": "a"}, {"type": "image", "data": INLINE}, {"type": "file"}, 7),
    content_result(),
    result("p", "k", nested(64)),
    result("p", "k", {"x-was": 0, "a": {"x-was": None}}),
    api.ToolCallPart(id="p", call_id=" ", name=" ", arguments={"a": nested(62)}),
    api.UnknownPart(id="p", type="x-artifact", raw={"id": "p", "type": "x-artifact", "data": {"artifactId": " "}}),
]


@each_format
@pytest.mark.parametrize("role", api.ConversationRole)
def test_each_kind_of_part_is_written_or_reported_under_each_role(format, role):
    opening = message("opening", call("opening.call", "k"), role="assistant")
    without, _ = exported(FORMATS[format], conversation(opening, message("m", role=role)))
    for part in PARTS:
        part = part.replace(call_id="k") if part.type in ("tool_result", "approval") else part
        part = part.replace(call_id="other") if part.type == "tool_call" and part.call_id == "k" else part
        record, lost = exported(FORMATS[format], conversation(opening, message("m", part, role=role)))
        assert_accepted(format, record)
        assert record != without or "$.messages[1].parts[0]" in lost, part


@each_format
@pytest.mark.parametrize("name", SAMPLES)
def test_one_format_converts_to_another(name, format):
    source, record = SAMPLES[name]
    imported = source.read(record)
    written = FORMATS[format].write(imported, on_loss=(losses := []).append)
    lost = [loss.path for loss in losses if "' part" in loss.message]
    if source is not FORMATS[format]:
        assert_accepted(format, written)
    converted = FORMATS[format].read(written)
    for type, field in ("text", "text"), ("tool_call", "name"), ("tool_call", "arguments"):
        kept = [
            getattr(part, field)
            for number, message in enumerate(imported.messages)
            for position, part in enumerate(message.parts)
            if part.type == type and f"$.messages[{number}].parts[{position}]" not in lost
        ]
        found = [getattr(part, field) for part in parts(converted, type)]
        if type == "text":
            assert all(each.strip() in "".join(found) for each in kept)
        elif field == "name":
            assert sorted(each.replace(".", "_") for each in found) == sorted(each.replace(".", "_") for each in kept)
        elif name != "vercel/streaming":
            assert sorted(map(repr, found)) == sorted(map(repr, kept))


TRIP_LOSSES = {"openai": "approval reasoning source", "anthropic": "approval reasoning source", "bit": ""}


@pytest.mark.parametrize("format", TRIP_LOSSES)
def test_the_parts_that_the_example_loses(format):
    trip = api.load(TRIP)
    places = (re.fullmatch(r"\$\.messages\[(\d)]\.parts\[(\d)]", path) for path in exported(FORMATS[format], trip)[1])
    lost = [trip.messages[int(place[1])].parts[int(place[2])].type for place in places if place]
    assert sorted(lost) == TRIP_LOSSES[format].split()


@each_format
def test_a_lost_field_is_named_and_is_a_warning_by_default(format):
    part = api.TextPart(id="p", text="a", provider_options={"a": 1}, extra={"signature": "s"})
    marked = conversation(message("m", part, extra={"x y": 1}), extra={"x-app": 1})
    _, lost = exported(FORMATS[format], marked)
    assert sorted(re.findall(r"[\w -]+", path)[-1] for path in lost) == ["providerOptions", "signature", "x y", "x-app"]
    with pytest.warns(formats.LossWarning) as warned:
        FORMATS[format].write(marked)
    assert [(str(each.message).partition(": ")[0], each.filename) for each in warned] == [(at, __file__) for at in lost]


def test_another_formats_own_fields_are_reported_by_name():
    source, record = SAMPLES["anthropic/agent"]
    losses = []
    formats.openai.write(source.read(record), on_loss=losses.append)
    assert all(name in " ".join(map(str, losses)) for name in ("max_tokens", "cache_control", "isError"))


@pytest.mark.parametrize("format", ["openai", "anthropic"])
def test_a_result_is_lost_with_its_call(format):
    misplaced = conversation(message("m", call("p", "k"), result("q", "k"), role="user"))
    assert exported(FORMATS[format], misplaced) == ({"messages": []}, [f"$.messages[0].parts[{n}]" for n in (0, 1)])


def test_an_exception_of_on_loss_passes_through():
    with pytest.raises(KeyError):
        formats.openai.write(api.load(TRIP), on_loss={}.__getitem__)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("2026-03-03T09:41:05Z", "2026-03-03T09:41:05+00:00"),
        ("2026-03-03 09:41:05.123456789-03:30", "2026-03-03T09:41:05.1234567-03:30"),
        ("2026-03-03T19:00:00.500+15:00", "2026-03-03T04:00:00.5+00:00"),
        ("yesterday", "0001-01-01T00:00:00+00:00"),
    ],
)
def test_times_are_spelled_as_bit_does(ours, theirs):
    assert formats.bit.write(conversation(metadata={"createdAt": ours}))["createdAt"] == theirs


def test_bit_gets_no_lone_surrogate():
    record, lost = exported(formats.bit, conversation(said("m", "a\ud83d")))
    assert (record["messages"][0]["parts"][0]["text"], lost) == ("a\ufffd", ["$"])


def test_artifacts_and_runs_of_extensions_go_through_bit_unchanged():
    day, error = datetime(2026, 3, 4, 5, 6, 7, 800, tzinfo=UTC), {"kind": "tool", "isRetryable": False, "message": "No"}
    first = extensions.ArtifactVersion(artifact_id="a", content="A", title="T", kind="code", language="c", summary="S")
    last = extensions.ArtifactVersion(
        **vars(first) | {"version": 2, "content": "B", "created_at": day, "updated_at": day, "metadata": {"a": 1}}
    )
    step = extensions.AgentStep(step_id="s", status="failed", error=error, started_at=day, tool_call_ids=("k",))
    run = extensions.AgentRun(
        run_id="r", status="waitingForInput", steps=(step,), pending_suggestions=("Yes",), usage={"inputTokens": 1}
    )
    made = [extensions.PartRegistry().snapshot(value, id=f"p{n}") for n, value in enumerate([first, last, run])]
    record = formats.bit.write(conversation(message("m", *made, role="assistant")))
    assert_accepted("bit", record)
    back = formats.bit.read(record)
    assert (extensions.artifacts(back), extensions.runs(back)) == ({"a": [first, last]}, {"r": run})
