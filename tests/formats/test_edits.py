"""An export follows the edits made since the import."""

import json

import pytest

from ai_sdk_conversation import approvals, formats, history
from tests.formats.shapes import bit_call, bit_message, bit_snapshot, calling, function, turn, use
from tests.formats.support import BIT, FIRST_FORMATS, OPENAI, SAMPLES, edited, exported, parts
from tests.support import result, said

bit, openai, anthropic = formats.bit, formats.openai, formats.anthropic
FIRST = {name: each for name, each in SAMPLES.items() if name.split("/")[0] in FIRST_FORMATS}
each_sample = pytest.mark.parametrize(("format", "record"), FIRST.values(), ids=FIRST)


def again(format, conversation):
    return format.read(format.write(conversation))


@each_sample
def test_an_appended_message_is_the_only_change(format, record):
    written = format.write(format.read(record).append(said("new", "One more")))
    assert format.read(written).messages[-1].text == "One more"
    assert written | {"messages": written["messages"][:-1]} == record


@pytest.mark.parametrize(
    ("type", "field", "value"),
    [("text", "text", "Changed"), ("reasoning", "text", "Changed"), ("tool_call", "arguments", {"changed": "é"})],
)
def test_a_changed_part_shows_and_the_others_stay(type, field, value):
    for format, record in SAMPLES.values():
        conversation = format.read(record)
        for part in parts(conversation, type):
            if getattr(part, "signature", None):
                continue
            changed = edited(conversation, part, **{field: value})
            found = parts(format.read(exported(format, changed)[0]), type)
            assert [getattr(each, field) for each in found] == [getattr(each, field) for each in parts(changed, type)]


def test_a_changed_output_shows():
    for format, record in SAMPLES.values():
        conversation = format.read(record)
        for part in parts(conversation, "tool_result"):
            changed = edited(conversation, part, output="Changed", output_kind="text")
            assert "Changed" in str([each.output for each in parts(again(format, changed), "tool_result")])


def test_changed_arguments_keep_a_usual_spelling_and_drop_an_odd_one():
    conversation = openai.read(OPENAI["agent"])
    for call in parts(conversation, "tool_call"):
        conversation = edited(conversation, call, arguments={"a": 1})
    calls = [call for message in openai.write(conversation)["messages"] for call in message.get("tool_calls") or ()]
    assert [call["function"]["arguments"] for call in calls] == ['{"a":1}', '{"a": 1}', '{"a":1}']


@pytest.mark.parametrize(
    ("source", "type", "fields"),
    [
        (bit_call(arguments={"a": "secret"}, rawArguments='{"a": "secret"}'), "tool_call", {"arguments": {"a": 1}}),
        (bit_call(outcome={"isSuccess": True, "value": [1], "text": "secret"}), "tool_result", {"output": [2]}),
        (
            bit_call(outcome={"isSuccess": True, "text": "secret"}),
            "tool_result",
            {"output": [2], "output_kind": "json"},
        ),
    ],
)
def test_bits_second_copy_of_a_value_does_not_outlive_an_edit(source, type, fields):
    conversation = bit.read(bit_snapshot(bit_message(source)))
    assert "secret" not in json.dumps(bit.write(edited(conversation, parts(conversation, type)[0], **fields)))


@pytest.mark.parametrize(("approved", "expected"), [(True, ("approved", "pending")), (False, ("rejected", "rejected"))])
def test_a_decision_shows_in_bit(approved, expected):
    conversation = bit.read(BIT["tools-and-approvals"])
    (waiting,) = approvals.pending(conversation)
    written, _ = exported(bit, approvals.decide(conversation, waiting.id, approved=approved))
    call = written["messages"][-1]["parts"][1]
    assert (call["approval"], call["toolStatus"], call["approvalReason"]) == (*expected, "212 photos would be deleted.")


def test_recovery_shows_in_bit():
    record = bit_snapshot(
        bit_message(bit_call(arguments={}, toolStatus="running"), role="assistant", status="streaming", runId="r"),
        runs=[{"runId": "r", "status": "running", "steps": [{"stepId": "s", "status": "running"}]}],
    )
    written, _ = exported(bit, history.recover(bit.read(record)))
    (run,), message = written["runs"], written["messages"][0]
    assert (message["status"], message["parts"][0]["toolStatus"]) == ("cancelled", "cancelled")
    assert (run["status"], run["steps"][0]["status"]) == ("cancelled", "skipped")


@pytest.mark.parametrize(
    ("format", "message", "key"),
    [(openai, calling(function("k")), '"tool_call_id": "k"'), (anthropic, turn("assistant", [use("k")]), '_id": "k"')],
)
def test_a_new_result_names_its_call_as_the_source_did(format, message, key):
    conversation = format.read([message, message])
    last = conversation.messages[-1]
    answered = last.replace(parts=[*last.parts, result("r", last.parts[0].call_id, "Done")])
    *before, reply = format.write(conversation.with_message(answered))["messages"]
    assert before == [message, message]
    assert key in json.dumps(reply)


@each_sample
def test_trimming_leaves_the_other_messages_as_they_were(format, record):
    conversation = format.read(record)
    longer = conversation.append(said("new", "One more"))
    for budget in range(3, len(longer.messages) + 1):
        trimmed = history.trim(longer, budget=budget, cost=lambda message: 1)
        written = format.write(trimmed)
        assert len(format.read(written).messages) == len(trimmed.messages)
        assert all(message in record["messages"] for message in written["messages"][:-1])


def test_a_removed_message_takes_its_artifacts_and_its_run():
    written = bit.write(bit.read(BIT["sparse"]).replace(messages=[]))
    assert (written["artifacts"], written["runs"]) == ([{"artifactId": "b"}], [{"runId": "q"}])


def test_a_new_title_shows_in_bit():
    conversation = bit.read(BIT["every-part"])
    renamed = conversation.replace(metadata={**conversation.metadata, "title": "New"})
    assert bit.write(renamed) == BIT["every-part"] | {"title": "New"}
