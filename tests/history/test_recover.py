"""Closing what a dead writer left open."""

import pytest
from hypothesis import given, settings

import ai_sdk_conversation as api
from ai_sdk_conversation import approvals, extensions, history
from tests.history.strategies import (
    HOLE,
    LITERALS,
    POLICY,
    approval,
    approved,
    asked,
    bytes_of,
    histories,
    is_valid,
    load,
    parts_of,
    verdict,
)
from tests.support import call, conversation, document, message, result, said

UNFINISHED = ("pending", "streaming")


def streaming(*parts):
    return conversation(message("m", *parts, role="assistant", status="streaming"))


def synthetic(snapshot):
    return [part for part in parts_of(snapshot, api.ToolResultPart) if part.metadata.get("synthetic")]


@pytest.mark.parametrize("status", api.ConversationMessageStatus)
def test_only_pending_and_streaming_messages_are_interrupted(status):
    before = conversation(message("m", call("p", "k"), approval("a", "k"), status=status))
    after = history.recover(before).messages[0]
    assert after == before.messages[0].replace(status="interrupted" if status in UNFINISHED else status)


def test_a_call_saved_before_a_crash_loads_as_saved_and_recovers_as_unknown():
    before = streaming(call("p", "k"))
    loaded = api.loads(api.dumps(before))
    assert loaded == before
    after = history.recover(loaded)
    (added,) = synthetic(after)
    assert (added.id, added.call_id, added.tool_name) == ("p:recovered", "k", "search")
    assert (added.is_error, added.output_kind, "unknown" in added.output) == (True, "error_text", True)
    assert (verdict(after), history.check(after)) == ("already_answered", [])


def test_a_claimed_call_is_closed_in_a_finished_message_and_an_unclaimed_one_is_not():
    ready = approved(call("p", "k"))
    assert history.recover(ready) == ready
    after = history.recover(approvals.claim(ready, "k", policy_version=POLICY))
    assert (after.messages[0].status, len(synthetic(after)), verdict(after)) == ("complete", 1, "already_answered")


def test_an_unanswered_call_of_a_finished_message_is_closed_too():
    after = history.recover(conversation(message("m", call("p", "k"))))
    assert (after.messages[0].status, len(synthetic(after)), history.check(after)) == ("complete", 1, [])


def test_results_that_are_early_or_repeated_are_put_right_and_all_kept():
    before = conversation(
        message("m", result("r", "k", "first")), message("n", call("p", "k"), result("s", "k", "last"))
    )
    after = history.recover(before.append(message("o", api.TextPart(id="t", text="a\ud83d"))))
    assert [(each.output, each.preliminary) for each in after.messages[1].parts[1:]] == [
        ("last", False),
        ("first", True),
    ]
    assert (after.messages[2].text, history.check(after)) == ("a\ufffd", [])


def test_an_open_approval_can_be_answered_and_claimed_afterwards():
    after = history.recover(streaming(*asked(call("p", "k")).messages[0].parts))
    claimed = approvals.claim(approvals.decide(after, "a", approved=True), "k", policy_version=POLICY)
    assert (claimed.messages[0].status, verdict(claimed)) == ("interrupted", "already_claimed")


@pytest.mark.parametrize(
    ("fields", "approval_id", "reason"),
    [
        ({}, "a", "The call was rejected."),
        ({"extra": {"reason": 7}}, "a", "The call was rejected."),
        ({"approval_id": "theirs", "extra": {"reason": "Too dear"}}, "theirs", "Too dear"),
    ],
)
def test_a_rejected_call_is_denied(fields, approval_id, reason):
    before = streaming(call("p", "k"), approval("a", "k", "rejected", **fields), approval("b", "k", "approved"))
    (added,) = synthetic(history.recover(before))
    assert (added.output, added.output_kind, added.is_error) == (None, "execution_denied", True)
    assert (added.execution_denied_approval_id, added.execution_denied_reason) == (approval_id, reason)


def test_a_call_that_was_claimed_may_have_run_whatever_was_decided_later():
    before = streaming(call("p", "k").replace(extra={"x-claimed": True}), approval("a", "k", "rejected"))
    assert [added.output_kind for added in synthetic(history.recover(before))] == ["error_text"]


def test_the_result_follows_a_preliminary_one_in_a_later_message():
    draft = result("draft", "k").replace(preliminary=True)
    after = history.recover(streaming(call("p", "k")).append(message("t", draft), said("last")))
    assert [part.id for part in after.messages[1].parts] == ["draft", "p:recovered"]


def test_an_id_that_is_taken_by_a_message_or_part_is_passed_over():
    before = streaming(call("p", "k"), call("p:recovered", "other")).append(said("p:recovered-2"))
    assert [added.id for added in synthetic(history.recover(before))] == ["p:recovered-3", "p:recovered:recovered"]


@pytest.mark.parametrize(
    ("status", "becomes"),
    [
        ("planning", "cancelled"),
        ("running", "cancelled"),
        *((same, same) for same in ("idle", "waitingForInput", "failed")),
    ],
)
def test_a_run_at_work_is_cancelled_with_its_open_steps(status, becomes):
    was = ["completed", "failed", "running", "pending", "blocked"]
    steps = [{"stepId": each, "status": each} for each in was]
    run = {"runId": "r", "status": status, "steps": steps, "usage": {"status": "running", "cost": HOLE}, "new": HOLE}
    part = {"id": "p", "type": "x-agent-run", "data": run}
    after = history.recover(load(document(part, status="streaming")))
    recovered = extensions.runs(after)["r"]
    assert (recovered.status, recovered.usage["status"]) == (becomes, "running")
    assert [step.status for step in recovered.steps] == (was if becomes == status else was[:2] + ["skipped"] * 3)
    assert api.dumps(after).count(LITERALS) == 2
    assert history.recover(finished := load(document(part))) == finished


@pytest.mark.parametrize(
    "fields",
    [
        {"type": "x-agent-run"},
        {"type": "x-agent-run", "data": [{"status": "running"}], "status": "running"},
        {"type": "x-other", "data": {"status": "running"}},
    ],
)
def test_a_part_that_is_no_run_stays(fields):
    before = load(document({"id": "p", **fields}, status="streaming"))
    assert history.recover(before).messages[0].parts == before.messages[0].parts


@settings(max_examples=settings.default.max_examples * 3)
@given(histories)
def test_recovery_is_valid_and_idempotent_and_drops_nothing(before):
    after = history.recover(before)
    assert is_valid(after)
    assert api.dumps(history.recover(after)) == api.dumps(after)
    is_in_order = {each.code for each in history.check(before)} <= {"unanswered_call", "unfinished_message"}
    for old, new in zip(before.messages, after.messages, strict=True):
        assert new.status == ("interrupted" if old.status in UNFINISHED else old.status)
        if is_in_order:
            assert bytes_of(new.replace(status=old.status, parts=new.parts[: len(old.parts)])) == bytes_of(old)
    assert len(parts_of(after)) - len(parts_of(before)) == len(synthetic(after))
    assert api.dumps(after).count(LITERALS) == api.dumps(before).count(LITERALS)
    assert {each.code for each in history.check(after)} <= {"unanswered_call", "lone_surrogate"}


@settings(max_examples=settings.default.max_examples * 3)
@given(histories)
def test_recovery_closes_every_claim_and_keeps_every_open_approval_usable(before):
    def all_approved(snapshot):
        for waiting in approvals.pending(snapshot):
            snapshot = approvals.decide(snapshot, waiting.id, approved=True)
        return snapshot

    after = history.recover(before)
    assert [each.id for each in approvals.pending(after)] == [each.id for each in approvals.pending(before)]
    before, after = all_approved(before), all_approved(after)
    for each in parts_of(before, api.ToolCallPart):
        was, now = verdict(before, each.call_id), verdict(after, each.call_id)
        assert (now == "ok") == (was == "ok")
        assert now != "already_claimed"
