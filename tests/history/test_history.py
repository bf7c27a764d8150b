"""Checking, trimming and forking a history."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ai_sdk_conversation as api
from ai_sdk_conversation import approvals, history
from tests.history.strategies import (
    LITERALS,
    POLICY,
    approval,
    approved,
    bytes_of,
    histories,
    is_valid,
    tool_histories,
    verdict,
)
from tests.support import call, conversation, message, refused, result, said

TURN = conversation(
    said("question"), message("call", call("p", "k")), message("result", result("r", "k")), said("answer")
)


def found(snapshot):
    return [(finding.code, finding.path) for finding in history.check(snapshot)]


def ids(snapshot):
    return [each.id for each in snapshot.messages]


def test_a_sound_history_has_no_findings():
    assert found(TURN) == found(conversation()) == []


def test_findings_come_message_by_message_with_their_paths():
    troubled = conversation(
        message("m0", result("early", "k0")),
        message("m1", call("p0", "k0"), result("again", "k0"), result("third", "k0")),
        message("m2", call("p1", "k1"), result("draft", "k1").replace(preliminary=True), status="streaming"),
        said("m3", "Cut \ud83d", status="pending"),
    )
    assert found(troubled) == [
        ("result_before_call", "$.messages[0].parts[0]"),
        ("duplicate_result", "$.messages[1].parts[1]"),
        ("duplicate_result", "$.messages[1].parts[2]"),
        ("unfinished_message", "$.messages[2].status"),
        ("unanswered_call", "$.messages[2].parts[0]"),
        ("unfinished_message", "$.messages[3].status"),
        ("lone_surrogate", "$.messages[3].parts[0].text"),
    ]
    assert str(history.check(troubled)[4]) == "$.messages[2].parts[0]: call 'k1' has no final result"


def test_order_counts_within_a_message_and_a_preliminary_result_is_no_duplicate():
    draft = result("draft", "k").replace(preliminary=True)
    assert found(conversation(message("m", call("p", "k"), draft, result("r", "k")))) == []
    early = conversation(message("m", result("r", "k"), call("p", "k")))
    assert found(early) == [("result_before_call", "$.messages[0].parts[0]")]


def test_lone_surrogates_are_found_in_keys_and_trees_and_nothing_else_passes_for_one():
    broken = conversation(said("m", metadata={"\udc00": 1}), metadata={"a": ["fine", "\ud83d"]})
    assert [code for code, _ in found(broken)] == ["lone_surrogate"] * 2
    assert found(broken)[0][1] == "$.metadata.a[1]"
    assert found(conversation(said("m", "\\ud83d \U0001f9ed"))) == []


@given(histories)
def test_findings_are_short_and_printable(snapshot):
    assert all(len(str(finding).encode()) < 1000 for finding in history.check(snapshot))


@pytest.mark.parametrize(
    ("budget", "kept"),
    [
        (1, ["answer"]),
        (2, ["answer"]),
        (3, ["call", "result", "answer"]),
        (4, ["question", "call", "result", "answer"]),
        (math.inf, ["question", "call", "result", "answer"]),
    ],
)
def test_keeping_the_last_few_never_begins_with_an_orphaned_result(budget, kept):
    assert ids(history.trim(TURN, budget=budget)) == kept


def test_leading_system_messages_stay_and_are_paid_for():
    rules = [said("s0", role="system"), said("s1", role="system")]
    long = conversation(*rules, said("old"), said("aside", role="system"), said("new"))
    assert ids(history.trim(long, budget=3)) == ["s0", "s1", "new"]
    with refused("over_budget", "$.messages", match="costs 3 with the leading system messages.* budget of 2"):
        history.trim(long, budget=2)
    with refused("over_budget"):
        history.trim(conversation(*rules), budget=1)


def test_a_unit_spans_an_approval_and_whatever_lies_between():
    spread = conversation(said("old"), message("a", call("p", "k")), said("b"), message("c", approval("q", "k")))
    assert ids(history.trim(spread, budget=3)) == ["a", "b", "c"]
    with refused("over_budget", match="costs 3"):
        history.trim(spread, budget=2)


def test_a_cheap_old_message_is_not_kept_across_a_gap():
    gap = conversation(said("old", "a"), said("long", "a" * 50), said("new", "a"))
    assert ids(history.trim(gap, budget=10, cost=lambda each: len(each.text))) == ["new"]


def test_nothing_fits_in_nothing():
    assert history.trim(conversation(), budget=0) == conversation()


@pytest.mark.parametrize("bad", [-1, math.nan])
def test_a_budget_or_cost_below_zero_is_refused(bad):
    with pytest.raises(ValueError, match="budget must"):
        history.trim(TURN, budget=bad)
    with pytest.raises(ValueError, match="cost must"):
        history.trim(TURN, budget=9, cost=lambda _: bad)


def candidates(snapshot):
    """By brute force, each run of leading messages and newest ones that parts no call from its own, shortest first.

    It begins with a user's message, or else has the last of those before it.
    """
    messages = list(snapshot.messages)

    def call_ids(some):
        return {part.call_id for each in some for part in each.parts if hasattr(part, "call_id")}

    cuts = [at for at in range(len(messages) + 1) if not call_ids(messages[:at]) & call_ids(messages[at:])]
    leading = next((at for at, each in enumerate(messages) if each.role != "system"), len(messages))
    head = min(at for at in cuts if at >= leading)
    starts = [at for at in reversed(cuts[:-1]) if at > head]
    requests = [at for at in cuts[:-1] if at >= head and messages[at].role == "user"]
    last = messages[requests[-1] : cuts[cuts.index(requests[-1]) + 1]] if requests else []
    steps = [last + messages[at:] for at in starts if at > max(requests, default=0)]
    return [messages[:head] + rest for rest in steps + [messages[at:] for at in starts if at in requests]] + [messages]


@given(histories, st.sampled_from([None, lambda each: len(each.parts)]))
def test_at_every_budget_trim_keeps_the_most_that_fits_or_says_that_nothing_does(snapshot, cost):
    def price(messages):
        return sum(map(cost, messages)) if cost else len(messages)

    options = candidates(snapshot)
    for budget in range(price(snapshot.messages) + 1):
        if fitting := [option for option in options if price(option) <= budget]:
            trimmed = history.trim(snapshot, budget=budget, cost=cost)
            assert api.dumps(snapshot.replace(messages=trimmed.messages)) == api.dumps(
                snapshot.replace(messages=fitting[-1])
            )
            assert is_valid(trimmed)
        else:
            with refused("over_budget"):
                history.trim(snapshot, budget=budget, cost=cost)


def test_a_fork_records_its_parent_alone():
    first = history.fork(TURN, at="result", id="first")
    assert (first.id, ids(first)) == ("first", ["question", "call", "result"])
    assert first.metadata == {"forkedFrom": {"conversationId": "c", "messageId": "result"}}
    second = history.fork(first, at="question", id="second")
    assert second.metadata == {"forkedFrom": {"conversationId": "first", "messageId": "question"}}


@pytest.mark.parametrize("at", ["nowhere", "p"])
def test_a_fork_needs_a_message_id(at):
    with pytest.raises(KeyError):
        history.fork(TURN, at=at, id="fork")


def test_a_claim_goes_with_a_fork_so_that_the_call_cannot_run_again():
    done = approvals.claim(approved(call("p", "k")), "k", policy_version=POLICY).append(message("t", result("r", "k")))
    assert verdict(history.fork(done, at="m", id="fork")) == "already_claimed"


@pytest.mark.parametrize("later", [[], [result("r", "k")], [approval("no", "k", "rejected")]], ids=len)
def test_a_fork_asks_again_before_a_call_runs(later):
    fork = history.fork(approved(call("p", "k")).append(message("t", *later)), at="m", id="fork")
    assert (verdict(fork), fork.messages[0].status) == ("pending", "pending_approval")
    assert verdict(approvals.decide(fork, "a", approved=True)) == "ok"


@given(histories)
def test_a_fork_at_any_message_is_its_exact_past_in_which_no_call_may_run(snapshot):
    for length, last in enumerate(snapshot.messages, 1):
        past = snapshot.messages[:length]
        parts = [part for each in past for part in each.parts if hasattr(part, "call_id")]
        if {part.call_id for part in parts} - {part.call_id for part in parts if isinstance(part, api.ToolCallPart)}:
            with pytest.raises(api.ConversationValidationException, match="callId"):
                history.fork(snapshot, at=last.id, id="fork")
            continue
        fork = history.fork(snapshot, at=last.id, id="fork")
        assert "ok" not in [verdict(fork, part.call_id) for part in parts]
        answered = {part.call_id for part in parts if isinstance(part, api.ToolResultPart) and not part.preliminary}
        for old, new in zip(past, fork.messages, strict=True):
            lapsed = [
                p for p in old.parts if p.type == "approval" and p.status == "approved" and p.call_id not in answered
            ]
            assert (bytes_of(old) == bytes_of(new)) is (lapsed == [])
            kept = [part for part in new.parts if part.id not in {each.id for each in lapsed}]
            assert bytes_of(*kept) == bytes_of(*(part for part in old.parts if part not in lapsed))
        assert fork.extra == snapshot.extra
        assert fork.metadata.items() >= snapshot.metadata.items()


@given(tool_histories)
def test_a_fork_keeps_number_literals_in_the_metadata_that_it_adds_to(snapshot):
    fork = history.fork(snapshot, at=snapshot.messages[-1].id, id="fork")
    assert api.dumps(fork).count(LITERALS) == api.dumps(snapshot).count(LITERALS) > 0
