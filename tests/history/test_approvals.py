"""A call runs only as it was approved, and at most once."""

import itertools
import json
import pickle

import pytest
from hypothesis import given

import ai_sdk_conversation as api
from ai_sdk_conversation import approvals, blobs, formats
from tests import strategies
from tests.history.strategies import (
    LITERALS,
    POLICY,
    approval,
    approved,
    asked,
    bytes_of,
    histories,
    is_valid,
    parts_of,
    verdict,
)
from tests.support import call, conversation, message, refused, result

CALL = call("p", "k", port="Skagen")
DART_FINGERPRINTS = {
    "{}": "{}",
    '{"port":"Skagen","day":3}': '{"day":3,"port":"Skagen"}',
    '{"z":{"y":1,"x":[{"b":2,"a":1},3]},"a":null}': '{"a":null,"z":{"x":[{"a":1,"b":2},3],"y":1}}',
    '{"b":1,"B":2,"a":3,"10":4,"9":5,"":6}': '{"":6,"10":4,"9":5,"B":2,"a":3,"b":1}',
    '{"i":1,"f":1.0,"e":1e2,"s":1e-7,"l":1e21,"z":-0.0}': '{"e":100.0,"f":1.0,"i":1,"l":1e+21,"s":1e-7,"z":-0.0}',
    '{"n":9223372036854775807,"o":9223372036854775808}': '{"n":9223372036854775807,"o":9223372036854776000.0}',
    r'{"t":"a\"\\\/\n\u0001\u00e9"}': r'{"t":"a\"\\/\n\u0001é"}',
    r'{"\uff5e":1,"\ud83e\udded":2,"\u00e9":3}': '{"é":3,"🧭":2,"～":1}',
}


def call_with(arguments):
    """CALL with this JSON text as its arguments."""
    text = api.dumps(conversation(message("m", CALL))).replace(b'{"port":"Skagen"}', arguments.encode())
    return api.loads(text).tool_call("k")


def edited(snapshot, position, new=None, **fields):
    parts = list(snapshot.messages[0].parts)
    parts[position] = new or parts[position].replace(**fields)
    return snapshot.with_message(snapshot.messages[0].replace(parts=parts))


def followed_by(snapshot, *parts):
    return snapshot.append(message("later", *parts))


@pytest.mark.parametrize(("arguments", "expected"), DART_FINGERPRINTS.items())
def test_fingerprints_are_those_of_the_dart_sdk(arguments, expected):
    assert approvals.fingerprint(json.loads(arguments)) == expected
    assert approvals.request(call_with(arguments), id="a", policy_version=POLICY).arguments_fingerprint == expected


@pytest.mark.parametrize(
    ("literal", "written", "needs_digest"),
    [
        ("-0", "0", False),
        ("0.011660", "0.01166", False),
        ("-9223372036854775808", "-9223372036854775808", False),
        ("-9223372036854775809", "-9223372036854776000.0", True),
        ("0.10000000000000000001", "0.1", True),
        ("-1e-400", "-0.0", True),
        ("0e999999999999999999999", "0.0", False),
        pytest.param("1" + "0" * 401 + "e-401", "0.0", True, id="an exponent that Dart gives up on"),
    ],
)
def test_a_digest_is_kept_only_where_the_fingerprint_rounds(literal, written, needs_digest):
    ready = approved(call_with(f'{{"n":{literal}}}'))
    request = ready.messages[0].parts[1]
    assert (request.arguments_fingerprint, bool(request.extra)) == (f'{{"n":{written}}}', needs_digest)
    assert verdict(api.loads(api.dumps(ready))) == "ok"


@given(strategies.maps)
def test_any_arguments_verify_in_any_key_order(arguments):
    ready = approved(CALL.replace(arguments=arguments))
    assert verdict(edited(ready, 0, arguments=dict(reversed(arguments.items())))) == "ok"
    assert verdict(edited(ready, 0, arguments={"wrapped": arguments})) == "arguments_changed"


def test_the_way_from_request_to_claim():
    waiting = asked(CALL)
    (request,) = approvals.pending(waiting)
    assert (request.approval_id, request.tool_name, request.policy_version) == ("a", "search", POLICY)
    ready = approvals.decide(waiting, "a", approved=True)
    assert (ready.messages[0].status, approvals.pending(ready)) == ("complete", [])
    assert approvals.verify(ready, "k", policy_version=POLICY) == CALL
    claimed = approvals.claim(ready, "k", policy_version=POLICY)
    assert claimed.tool_call("k") == CALL.replace(extra={"x-claimed": True})


READY = approved(CALL)
REFUSALS = [
    ("unknown_call", conversation()),
    ("not_approved", conversation(message("m", CALL))),
    ("pending", asked(CALL)),
    ("pending", followed_by(READY, approval("b", "k"))),
    ("rejected", approvals.decide(asked(CALL), "a", approved=False)),
    ("rejected", followed_by(READY, approval("b", "k", "rejected"))),
    ("rejected", followed_by(edited(READY, 1, status="rejected"), READY.messages[0].parts[1].replace(id="b"))),
    ("already_claimed", approvals.claim(READY, "k", policy_version=POLICY)),
    ("already_claimed", edited(READY, 0, extra={"x-claimed": None})),
    ("already_answered", followed_by(READY, result("r", "k"))),
    ("already_answered", conversation(message("early", result("r", "k")), *READY.messages)),
    ("provider_executed", edited(READY, 0, provider_executed=True)),
    ("incomplete_arguments", edited(READY, 0, extra={"inputPending": True})),
    ("tool_changed", edited(READY, 0, name="delete")),
    ("tool_changed", edited(READY, 1, tool_name=None)),
    ("arguments_changed", edited(READY, 0, arguments={"port": "Oslo"})),
    ("missing_fingerprint", edited(READY, 1, arguments_fingerprint=None)),
    ("missing_fingerprint", followed_by(READY, approval("b", "k", "approved"))),
    ("policy_changed", edited(READY, 1, policy_version="v0")),
    ("policy_changed", edited(READY, 1, policy_version=None)),
]


@pytest.mark.parametrize("function", [approvals.verify, approvals.claim])
@pytest.mark.parametrize(("code", "snapshot"), REFUSALS, ids=[code for code, _ in REFUSALS])
def test_a_refusal_says_why(function, code, snapshot):
    with refused(code, match="call 'k'") as caught:
        function(api.loads(api.dumps(snapshot)), "k", policy_version=POLICY)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), copy.code, copy.path) == (approvals.ApprovalException, code, caught.value.path)


def test_a_preliminary_result_does_not_answer_a_call():
    assert verdict(followed_by(READY, result("r", "k").replace(preliminary=True))) == "ok"


def test_changed_arguments_can_be_approved_anew():
    changed = edited(READY, 0, arguments={"port": "Oslo"})
    again = followed_by(changed, approvals.request(changed.tool_call("k"), id="b", policy_version=POLICY))
    assert verdict(approvals.decide(again, "b", approved=True)) == "ok"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("true", "1"),
        ("false", "0"),
        ("1", "1.0"),
        ("1", '"1"'),
        ("0.0", "-0.0"),
        ("[1,2]", "[2,1]"),
        ("{}", '{"a":null}'),
        ('"\u00e9"', '"e\u0301"'),
        (str(10**19), str(10**19 + 1000)),
        (str(10**19 + 1), "1e19"),
        (f"[{10**19 + 1},1e19]", f"[1e19,{10**19 + 1}]"),
        ("0.1", "0.10000000000000000001"),
        ("1e-500", "2e-500"),
    ],
)
def test_arguments_that_only_look_alike_are_refused(one, other):
    for old, new in ((one, other), (other, one)):
        ready = approved(call_with(f'{{"n":{old}}}'))
        assert verdict(ready) == "ok"
        assert verdict(edited(ready, 0, call_with(f'{{"n":{new}}}'))) == "arguments_changed"


def test_a_rounded_fingerprint_is_not_enough_without_its_digest():
    assert verdict(edited(approved(call("p", "k", n=10**19)), 1, extra={})) == "arguments_changed"


def test_edited_views_fool_neither_request_nor_verify():
    original = call("p", "k", port="Skagen")
    dict.update(original.arguments, port="Oslo")
    ready = approved(original)
    assert ready == READY
    dict.update(approvals.verify(ready, "k", policy_version=POLICY).arguments, port="Oslo")
    assert approvals.verify(ready, "k", policy_version=POLICY).arguments == {"port": "Skagen"}

    changed, claimed = edited(ready, 0, arguments={"port": "Oslo"}), approvals.claim(ready, "k", policy_version=POLICY)
    views = [view for each in (changed, claimed) for view in (each.tool_call("k"), each.messages[0].parts[0])]
    for view in views:
        dict.update(view.arguments, port="Skagen")
        dict.clear(view.extra)
    assert (verdict(changed), verdict(claimed)) == ("arguments_changed", "already_claimed")


def test_a_message_is_complete_with_its_last_answer():
    both = conversation(message("m", CALL, approval("a", "k"), approval("b", "k"), status="pending_approval"))
    half = approvals.decide(both, "b", approved=False)
    assert (half.messages[0].status, [each.id for each in approvals.pending(half)]) == ("pending_approval", ["a"])
    assert approvals.decide(half, "a", approved=True).messages[0].status == "complete"


def test_an_answer_is_final_and_needs_an_approval():
    with refused("already_decided", "$.messages[0].parts[1]", match="already approved"):
        approvals.decide(READY, "a", approved=False)
    for id in ("p", "k", None):
        with refused("unknown_approval"):
            approvals.decide(conversation(message("m", CALL, approval("a", "k"))), id, approved=True)


def test_a_repeated_approval_id_answers_only_when_one_is_open():
    twins = conversation(message("m", CALL, *(approval(id, "k", approval_id="same") for id in "ab")))
    with refused("ambiguous_approval"):
        approvals.decide(twins, "same", approved=True)
    assert approvals.pending(approvals.decide(approvals.decide(twins, "a", approved=True), "same", approved=True)) == []


def test_answering_a_part_twice_does_not_approve_another_call():
    with refused("already_decided"):
        approvals.decide(followed_by(READY, call("q", "k2"), approval("b", "k2", approval_id="a")), "a", approved=True)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: approvals.decide(asked(CALL), "a", approved="no"),
        lambda: approvals.verify(edited(READY, 1, policy_version=None), "k", policy_version=None),
        lambda: approvals.request(CALL, id="a", policy_version=None),
        lambda: approvals.request(result("r", "k"), id="a", policy_version=POLICY),
    ],
)
def test_an_argument_of_the_wrong_type_is_never_a_yes(mistake):
    with pytest.raises(TypeError):
        mistake()


@given(histories)
def test_deciding_and_claiming_change_one_part_and_nothing_else(snapshot):
    def changes(after):
        assert is_valid(after)
        assert api.dumps(after).count(LITERALS) == api.dumps(snapshot).count(LITERALS)
        assert len(set(bytes_of(*after.messages)) - set(bytes_of(*snapshot.messages))) == 1
        pairs = zip(parts_of(snapshot), parts_of(after), strict=True)
        return [new for old, new in pairs if bytes_of(old) != bytes_of(new)]

    for waiting in approvals.pending(snapshot):
        after = approvals.decide(snapshot, waiting.id, approved=True)
        assert changes(after) == [waiting.replace(status="approved")]
        snapshot = after
    for each in parts_of(snapshot, api.ToolCallPart):
        if verdict(snapshot, each.call_id) == "ok":
            claimed = approvals.claim(snapshot, each.call_id, policy_version=POLICY)
            assert [part.id for part in changes(claimed)] == [each.id]
            assert verdict(claimed, each.call_id) == "already_claimed"


@pytest.mark.parametrize(
    "statuses", list(itertools.permutations(["approved", "rejected", "pending"], 2)), ids=" then ".join
)
def test_the_bit_export_weighs_several_approvals_as_verify_does(statuses):
    asked = [approval(status, "k", status) for status in statuses]
    snapshot = conversation(message("m", call("p", "k"), *asked, role="assistant"))
    (exported,) = formats.bit.write(snapshot, on_loss=lambda _: None)["messages"][0]["parts"]
    expected = ("rejected", "rejected") if "rejected" in statuses else ("pending", "awaitingApproval")
    assert (verdict(snapshot), exported["toolStatus"]) == expected


def test_a_call_whose_bytes_are_away_may_not_run_even_if_it_was_approved_that_way(tmp_path):
    heavy = conversation(message("m", call("p", "k", scan={"kind": "bytes", "base64": "QUJD"})))
    light = blobs.externalize(heavy, blobs.FolderBlobStore(tmp_path)).tool_call("k")
    assert verdict(approved(light)) == "arguments_changed"
