"""What a transcript becomes, and how one that is not of the format is refused."""

import base64
import gzip
import json
from datetime import UTC, datetime

import pytest

import ai_sdk_conversation as api
from ai_sdk_conversation import approvals, blobs, extensions, formats, history
from tests.formats.shapes import (
    BASE64,
    PICTURE,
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
from tests.formats.support import (
    ANTHROPIC,
    BIT,
    FIRST_FORMATS,
    FORMATS,
    OPENAI,
    SAMPLES,
    exported,
    parts,
    round_trip,
    spelled,
)
from tests.support import DATA, compact, document, nested, refused

bit, openai, anthropic = formats.bit, formats.openai, formats.anthropic


def chat(*messages, **more):
    return {"messages": list(messages), **more}


def shape(conversation):
    return [" ".join([message.role, *(part.type for part in message.parts)]) for message in conversation.messages]


@pytest.mark.parametrize("name", SAMPLES)
def test_a_record_comes_back_and_always_imports_alike(name):
    format, record = SAMPLES[name]
    assert round_trip(format, record) == format.read(record)


@pytest.mark.parametrize("format", FIRST_FORMATS)
def test_a_snapshot_that_the_first_release_imported_still_exports(format):
    """These files stand for what users have stored. Never regenerate them."""
    folder = DATA / "formats" / "imported-0.1.0"
    written, lost = exported(FORMATS[format], api.load(folder / f"{format}.snapshot.json"))
    assert (spelled(written), lost) == (spelled(json.loads((folder / f"{format}.source.json").read_bytes())), [])


@pytest.mark.parametrize("version", [1, 2])
def test_stored_hints_of_each_version_still_export(version):
    """Never regenerate these either."""
    lines = gzip.decompress((DATA / "formats" / f"hints-{version}.jsonl.gz").read_bytes()).splitlines()
    assert len(lines) > 50
    for case in map(json.loads, lines):
        assert spelled(exported(getattr(formats, case["format"]), api.loads(case["snapshot"]))[0]) == spelled(
            case["source"]
        )


def test_hints_of_a_later_version_are_not_guessed_at():
    with refused("unsupported_version", "$.messages[0]"):
        openai.write(api.loads(api.dumps(openai.read([turn("user", "Hi")])).replace(b'"v":2', b'"v":3')))


def test_openai_content_becomes_real_parts():
    agent, media, thought = (openai.read(OPENAI[name]) for name in ("agent", "media", "reasoning"))
    assert shape(agent)[:4] == ["system text", "user text", "assistant tool_call tool_call", "tool tool_result"]
    assert [call.arguments for call in parts(agent, "tool_call")] == [
        {"city": "Évora"},
        {"city": "Faro"},
        {"days": 1.5},
    ]
    assert shape(media) == ["user text image image file file file file file opaque", "assistant text"]
    assert parts(media, "image")[0].data.bytes == PICTURE
    assert [file.data.bytes for file in parts(media, "file")[:3]] == [b"RIFF", b"%PDF", b"%PDF"]
    assert shape(thought)[1] == "assistant reasoning reasoning redacted_reasoning reasoning text source"
    assert parts(thought, "reasoning")[1].signature == "sig"


def test_anthropic_content_becomes_real_parts():
    agent, media = anthropic.read(ANTHROPIC["agent"]), anthropic.read(ANTHROPIC["media"])
    assert shape(agent)[:3] == [
        "system text",
        "user text",
        "assistant reasoning redacted_reasoning tool_call tool_call",
    ]
    assert (parts(agent, "reasoning")[0].signature, parts(agent, "redacted_reasoning")[0].data) == ("sig", b"secret")
    assert [result.is_error for result in parts(agent, "tool_result")] == [False, True, False]
    assert shape(media)[1:] == ["user image file file file image", "assistant opaque opaque text"]


def test_bit_content_becomes_real_parts():
    conversation = bit.read(record := BIT["tools-and-approvals"])
    assert conversation.id == record["conversationId"]
    assert conversation.metadata == {key: record[key] for key in ("title", "createdAt", "updatedAt")}
    assert [part.status for part in parts(conversation, "approval")] == ["approved", "rejected", "approved", "pending"]
    assert (len(parts(conversation, "tool_call")), len(parts(conversation, "tool_result"))) == (6, 5)
    assert {"image", "file", "reasoning", "source"} <= {part.type for part in parts(bit.read(BIT["every-part"]))}


@pytest.mark.parametrize("format", [openai, anthropic])
def test_the_id_is_the_given_one_or_the_records_or_follows_from_the_content(format):
    hello, other = [turn("user", "Hello")], [turn("user", "Olá")]
    assert format.read(hello) == format.read(chat(*hello))
    assert format.read(hello).id != format.read(other).id
    assert format.read(chat(*hello, id="own")).id == "own"
    assert format.read(chat(*hello, id="own"), id="given").id == "given"


def test_bit_gets_its_own_id_back_until_the_conversation_is_given_a_new_one():
    conversation = bit.read(BIT["empty"], id="given")
    assert (conversation.id, bit.write(conversation)) == ("given", BIT["empty"])
    assert bit.write(conversation.replace(id="new"))["conversationId"] == "new"


def test_a_blank_id_of_bits_gives_way_to_one_from_the_content():
    ids = {round_trip(bit, bit_snapshot(conversationId=" ", title=title)).id for title in "aab"}
    assert len(ids) == 2


STEPS = ["first", "second", "third"]
REUSED = {
    "openai": chat(*(each for step in STEPS for each in (calling(function("k", name=step)), answer("k", step)))),
    "anthropic": chat(
        *(turn("assistant", [use("k") | {"name": step}]) for step in STEPS),
        turn("user", [used("k", step) for step in reversed(STEPS)]),
    ),
    "bit": bit_snapshot(
        *(bit_message(bit_call(toolName=step, outcome={"isSuccess": True, "value": step})) for step in STEPS)
    ),
}


@pytest.mark.parametrize("format", FIRST_FORMATS)
def test_a_reused_call_id_binds_each_result_to_the_latest_open_call(format):
    conversation = round_trip(FORMATS[format], REUSED[format])
    results = parts(conversation, "tool_result")
    assert sorted(result.output for result in results) == STEPS
    assert all(conversation.tool_call(result.call_id).name == result.output for result in results)


def test_calls_of_one_message_that_share_an_id_are_answered_in_order():
    record = chat(calling(*(function("", name=step) for step in STEPS)), *(answer("", step) for step in STEPS))
    conversation = round_trip(openai, record)
    assert [conversation.tool_call(result.call_id).name for result in parts(conversation, "tool_result")] == STEPS


@pytest.mark.parametrize("raw", ['{"path":"/ho', "[1]", "null", '{"a":1e999}', json.dumps({"a": nested(70)})])
@pytest.mark.parametrize("format", ["openai", "bit"])
def test_arguments_that_are_no_object_stay_text_and_cannot_run(format, raw):
    records = {
        "openai": chat(calling(function("k", raw))),
        "bit": bit_snapshot(bit_message(bit_call(rawArguments=raw))),
    }
    conversation = round_trip(FORMATS[format], records[format])
    call = conversation.tool_call("k")
    assert (call.arguments, call.extra["rawInput"]) == ({}, raw)
    assert len(history.check(conversation)) > 0
    approval = approvals.request(call, id="approval", policy_version="1")
    (message,) = conversation.messages
    asked = conversation.with_message(message.replace(parts=[call, approval.replace(status="approved")]))
    with pytest.raises(approvals.ApprovalException, match=r"incomplete|arriv|pending|stream"):
        approvals.verify(asked, "k", policy_version="1")


def holding(payload):
    """Records with this base64 in each place where it can sit."""
    url = f"data:image/png;base64,{payload}"
    picture = {"type": "image_url", "image_url": {"url": url}}
    blocks = [
        picture,
        {"type": "input_audio", "input_audio": {"data": payload, "format": "flac"}},
        {"type": "file", "file": {"file_data": payload}},
        {"type": "file", "file": {"file_data": url}},
        {"type": "vendor", "file_data": payload},
    ]
    outputs = [url, [picture], {"b64_json": payload}, [{"type": "image", "mimeType": "image/png", "data": payload}]]
    outputs += [nested(70, url), [url, *range(10_000)], {"x-was": url}]
    attachment = {"attachmentId": "a", "name": "a", "data": payload}
    return [
        *((openai, chat(turn("user", [block]))) for block in blocks),
        *((openai, chat(calling(function("k")), answer("k", output))) for output in outputs),
        (openai, chat(turn("assistant", None, audio={"data": payload, "transcript": ""}))),
        (openai, chat(turn("assistant", "", images=[picture]))),
        (openai, chat(logo=url)),
        (anthropic, chat(turn("user", [image(payload)]))),
        (anthropic, chat(turn("assistant", [use("k")]), turn("user", [used("k", [image(payload)])]))),
        (anthropic, chat(turn("user", [used("nobody", [image(payload)])]))),
        (anthropic, chat(turn("assistant", [{"type": "web_fetch_tool_result", "content": image(payload)}]))),
        (bit, bit_snapshot(bit_message({"kind": "image", "url": url}))),
        (bit, bit_snapshot(bit_message({"kind": "file", "attachment": attachment}))),
        (bit, bit_snapshot(bit_message(attachments=[attachment | {"url": "https://example.com/a"}]))),
        (bit, bit_snapshot(bit_message(attachments=[{"attachmentId": "a", "name": "a", "thumbnailUrl": url}]))),
        (bit, bit_snapshot(bit_message(bit_call(outcome={"isSuccess": True, "value": {"shot": url}})))),
        (bit, bit_snapshot(artifacts=[{"artifactId": "a", "kind": "image", "url": url}])),
    ]


SPELLINGS = {
    "plain": BASE64,
    "unpadded": BASE64.rstrip("="),
    "url-safe": base64.urlsafe_b64encode(PICTURE).decode(),
    "wrapped": base64.encodebytes(PICTURE).decode(),
}


@pytest.mark.parametrize("place", range(len(holding(""))))
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_blobs_finds_binary_content_wherever_it_sits(spelling, place, tmp_path):
    format, record = holding(SPELLINGS[spelling])[place]
    conversation, store, start = round_trip(format, record), blobs.FolderBlobStore(tmp_path), BASE64[:24].encode()
    if spelling == "plain":
        assert api.dumps(conversation).count(start) == 1
    outside = blobs.externalize(conversation, store)
    assert start not in api.dumps(blobs.strip(conversation)) + api.dumps(outside)
    assert exported(format, outside)[1] != []
    assert format.write(blobs.inline(outside, store)) == record


ONCE = "a phrase to count"


@pytest.mark.parametrize(
    ("format", "record"),
    [
        (openai, chat(turn("developer", ONCE, name="a"))),
        (openai, chat(turn("user", [text(ONCE, vendor=1), "bare"]))),
        (openai, chat(turn("assistant", None, reasoning=ONCE, reasoning_details=[text(ONCE, type="reasoning.text")]))),
        *(
            (openai, chat(calling(function("k", json.dumps({"é": ONCE}, **style)))))
            for style in ({}, {"ensure_ascii": False}, {"separators": (",", ":")}, {"indent": 2})
        ),
        (openai, chat(calling(function("k", '{"a":"' + ONCE)))),
        (openai, chat(calling(function("k"), function("k")), answer("k"), answer("k", ONCE, vendor=1))),
        (anthropic, chat(system=ONCE)),
        (anthropic, chat(turn("assistant", [use("k")]), turn("user", [used("k", [text(ONCE, vendor=1)])]))),
        (bit, bit_snapshot(bit_message({"kind": "markdown", "text": ONCE}))),
        (bit, bit_snapshot(bit_message(bit_call(outcome={"isSuccess": True, "value": ONCE, "text": ONCE})))),
        (
            bit,
            bit_snapshot(
                artifacts=[{"artifactId": "a", "content": ONCE, "versions": [{"version": 1, "content": ONCE}]}]
            ),
        ),
    ],
)
def test_content_is_stored_once(format, record):
    assert api.dumps(round_trip(format, record)).count(ONCE.encode()) == 1


def test_a_snapshot_is_not_much_larger_than_its_source():
    steps = [
        (calling(function(f"call_{n}", '{"city": "Faro"}')), answer(f"call_{n}", "Sunny. " * 90)) for n in range(9)
    ]
    record = chat(*(message for step in steps for message in step))
    assert len(api.dumps(openai.read(record))) < 1.6 * len(compact(record))


@pytest.mark.parametrize("name", BIT)
def test_extensions_sees_every_artifact_and_run(name):
    record, conversation = BIT[name], bit.read(BIT[name])
    latest = {id: (each[-1].version, each[-1].content) for id, each in extensions.artifacts(conversation).items()}
    listed = record.get("artifacts", [])
    assert latest == {each["artifactId"]: (each.get("version", 1), each.get("content", "")) for each in listed}
    runs = {id: (run.status, len(run.steps)) for id, run in extensions.runs(conversation).items()}
    assert runs == {run["runId"]: (run.get("status", "idle"), len(run.get("steps", []))) for run in record["runs"]}


def test_bits_time_zero_is_no_time():
    zero, day = "0001-01-01T00:00:00+00:00", "2026-03-04T00:00:00.0000001+00:00"
    artifact = {"artifactId": "a", "createdAt": zero, "updatedAt": day}
    conversation = round_trip(bit, bit_snapshot(artifacts=[artifact], runs=[{"runId": "r", "startedAt": zero}]))
    (version,) = extensions.artifacts(conversation)["a"]
    assert (version.created_at, version.updated_at) == (None, datetime(2026, 3, 4, tzinfo=UTC))
    assert extensions.runs(conversation)["r"].started_at is None


def test_large_extensions_do_not_hide_artifacts_and_runs():
    record = bit_snapshot(artifacts=[{"artifactId": "a"}], runs=[{"runId": "r"}], extensions={"a": [0] * 9_965})
    conversation = round_trip(bit, record)
    assert [*extensions.artifacts(conversation), *extensions.runs(conversation)] == ["a", "r"]


def test_any_number_of_artifacts_comes_back():
    listed = [{"artifactId": f"a{n}", "url": URL} for n in range(1_500)]
    assert round_trip(bit, bit_snapshot(artifacts=listed, runs=[{"runId": "r"}])).messages == ()


@pytest.mark.parametrize(
    ("format", "record", "code", "path"),
    [
        (openai, 7, "wrong_type", "$"),
        (openai, "text", "invalid_json", "$"),
        (openai, [turn("critic", "a")], "invalid_choice", "$[0].role"),
        (openai, {}, "missing_field", "$.messages"),
        (openai, [turn("user", "a"), 7], "wrong_type", "$[1]"),
        (openai, chat({"content": "a"}), "missing_field", "$.messages[0].role"),
        (openai, chat(turn("user", [7])), "wrong_type", "$.messages[0].content[0]"),
        (openai, chat(calling({"id": "k"})), "missing_field", "$.messages[0].tool_calls[0].function"),
        (openai, document(), "wrong_format", "$"),
        (anthropic, BIT["empty"], "wrong_format", "$"),
        (anthropic, chat(calling(function("k"))), "wrong_format", "$.messages[0]"),
        (anthropic, chat(system=[{}]), "missing_field", "$.system[0].type"),
        (anthropic, [turn("user", 7)], "wrong_type", "$[0].content"),
        (bit, [], "wrong_format", "$"),
        (bit, document(), "wrong_format", "$"),
        (bit, {}, "missing_field", "$.conversationId"),
        (bit, bit_snapshot(bit_message({})), "missing_field", "$.messages[0].parts[0].kind"),
        (bit, bit_snapshot(runs=[{"runId": 7}]), "wrong_type", "$.runs[0].runId"),
    ],
)
def test_a_record_of_another_shape_is_refused_with_its_place(format, record, code, path):
    with refused(code, path):
        format.read(record)
