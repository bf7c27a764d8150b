"""Edits of a conversation, by example and against a plain list of messages."""

import itertools

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

from ai_sdk_conversation import ConversationCodec, ConversationValidationException, dumps, loads, thaw
from tests import reference
from tests.support import call, compact, conversation, document, message, refused, result, said


def test_append_returns_a_new_conversation_with_the_same_fields():
    first = conversation(said("a"), metadata={"title": "T"}, extra={"x": 1})
    second = first.append(said("b"), said("c"))
    assert first.messages == [said("a")]
    assert second == first.replace(messages=[said("a"), said("b"), said("c")])
    assert first.append() == first


def test_branches_do_not_see_each_others_ids():
    trunk = conversation(said("a"))
    left = trunk.append(message("b", call("p", "k")))
    assert trunk.append(said("b", "other")).message("b").text == "other"
    assert left.tool_call("k").id == "p"
    with refused("unknown_call_id", "$.messages[1].parts[0].callId"):
        trunk.append(message("r", result("q", "k")))


def test_a_result_may_come_before_its_call_in_one_append():
    both = conversation().append(message("a", result("q", "k")), message("b", call("p", "k")))
    assert both.tool_call("k") == call("p", "k")


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_a_call_that_is_referred_to_cannot_be_removed(order):
    messages = {"a": message("a", call("p", "k")), "b": message("b", result("q", "k"))}
    whole = conversation(*map(messages.get, order))
    with refused("unknown_call_id", f"$.messages[{order.index('b')}].parts[0].callId"):
        whole.with_message(message("a"))
    with refused("unknown_call_id", "$.messages[0].parts[0].callId"):
        whole.replace(messages=[messages["b"]])


@pytest.mark.parametrize("replaced", "abc")
def test_with_message_frees_the_ids_of_the_old_message(replaced):
    edited = conversation(*map(said, "abc")).with_message(message(replaced))
    assert [each.id for each in edited.messages] == list("abc")
    assert edited.append(message(f"{replaced}.text")).message(f"{replaced}.text").parts == []


def test_look_ups_keep_to_their_own_kind_of_id():
    snapshot = conversation(message("m", call("p", "k")))
    for look_up, key in [(snapshot.message, key) for key in "pkcM"] + [(snapshot.tool_call, key) for key in "mp"]:
        with pytest.raises(KeyError, match=key):
            look_up(key)
    with pytest.raises(KeyError, match="p"):
        snapshot.with_message(message("p"))


@pytest.mark.parametrize("id", ['"', "a\\b\n", "\x00", "é", "🧭", "\ud83d", " padded "])
def test_look_ups_find_ids_that_need_escapes(id):
    snapshot = loads(dumps(conversation(message(id, call("p", id)))))
    assert snapshot.message(id).id == snapshot.tool_call(id).call_id == id


def test_append_names_an_item_that_is_not_a_message():
    with refused("wrong_type", "$.messages[2]", match="expected a ConversationMessage, found dict"):
        conversation(said("a")).append(said("b"), {"id": "c"})


def test_every_version_of_a_long_stream_stays_as_it_was():
    versions = [conversation()]
    for number in range(300):
        grown = versions[-1].append(said(f"m{number}", "", status="streaming"))
        versions.append(grown.with_message(said(f"m{number}", str(number))))
    final = [said(f"m{number}", str(number)) for number in range(300)]
    for length, version in enumerate(versions):
        assert dumps(version) == dumps(conversation(*final[:length]))
    assert [versions[-1].message(each.id) for each in final] == final


# So few names that they often clash.
IDS = ["a", "b", "c", "d"]
CALL_IDS = ["a", "k", "l"]
ids = st.none() | st.none() | st.sampled_from(IDS)
part_plans = st.lists(st.tuples(st.sampled_from([call, call, result]), ids, st.sampled_from(CALL_IDS)), max_size=2)
# The newest version half the time, and otherwise a branch from any.
ages = st.just(0) | st.integers(0, 50)


def wire(messages):
    def part(each):
        fields = {"name": "search", "arguments": {}} if each.type == "tool_call" else {"output": None, "isError": False}
        return {"id": each.id, "type": each.type, "callId": each.call_id, **fields}

    listed = [{"id": m.id, "role": "user", "status": "complete", "parts": list(map(part, m.parts))} for m in messages]
    return {"schemaVersion": 1, "id": "c", "messages": listed}


class Edits(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.fresh = map(str, itertools.count())
        self.versions = []

    def version(self, age):
        return self.versions[-1 - age % len(self.versions)]

    def message(self, id, plans):
        id = id or next(self.fresh)
        parts = [make(part_id or next(self.fresh), call_id) for make, part_id, call_id in plans]
        while True:
            try:
                return message(id, *parts)
            except ConversationValidationException:  # it clashes with itself
                parts.pop()

    def attempt(self, edit, expected):
        if reference.judge(wire(expected))[0] == "ok":
            self.versions.append((edit(), expected))
            self.check(*self.versions[-1])
        else:
            with pytest.raises(ConversationValidationException) as caught:
                edit()
            assert caught.value.code in ("duplicate_id", "duplicate_call_id", "unknown_call_id")

    def check(self, snapshot, expected):
        assert snapshot.messages == expected == [snapshot.messages[index] for index in range(len(expected))]
        assert dumps(snapshot) == compact(wire(expected))
        assert hash(snapshot) == hash(ConversationCodec.decode(wire(expected)))
        messages = {each.id: each for each in expected}
        calls = {part.call_id: part for each in expected for part in each.parts if part.type == "tool_call"}
        for look_up, known in (snapshot.message, messages), (snapshot.tool_call, calls):
            assert {key: look_up(key) for key in known} == known
            for key in {*IDS, *CALL_IDS} - known.keys():
                with pytest.raises(KeyError):
                    look_up(key)

    @initialize(length=st.integers(0, 9))
    def start(self, length):
        messages = [self.message(None, []) for _ in range(length)]
        self.attempt(lambda: conversation(*messages), messages)

    @rule(age=ages, plans=st.lists(st.tuples(ids, part_plans), max_size=3))
    def append(self, age, plans):
        snapshot, messages = self.version(age)
        added = [self.message(*plan) for plan in plans]
        self.attempt(lambda: snapshot.append(*added), messages + added)

    @rule(age=ages, count=st.integers(1, 6))
    def append_one_at_a_time(self, age, count):
        snapshot, messages = self.version(age)
        for _ in range(count):
            added = self.message(None, [])
            snapshot, messages = snapshot.append(added), [*messages, added]
        self.attempt(lambda: snapshot, messages)

    @rule(age=ages, from_end=ages, plans=part_plans)
    def with_message(self, age, from_end, plans):
        snapshot, messages = self.version(age)
        if messages:
            new = self.message(messages[-1 - from_end % len(messages)].id, plans)
            self.attempt(lambda: snapshot.with_message(new), [new if m.id == new.id else m for m in messages])

    @rule(age=ages, cut=st.slices(12))
    def keep_a_slice(self, age, cut):
        snapshot, messages = self.version(age)
        assert snapshot.messages[cut] == messages[cut]
        self.attempt(lambda: snapshot.replace(messages=snapshot.messages[cut]), messages[cut])

    @rule(age=ages, other=ages)
    def take_the_messages_of_another(self, age, other):
        donor, messages = self.version(other)
        self.attempt(lambda: self.version(age)[0].replace(messages=donor.messages), messages)

    @rule(age=ages, indent=st.sampled_from([None, 1]))
    def reload(self, age, indent):
        snapshot, messages = self.version(age)
        self.attempt(lambda: loads(dumps(snapshot, indent=indent)), messages)

    def teardown(self):
        for version in self.versions:
            self.check(*version)


TestEdits = Edits.TestCase
TestEdits.settings = settings(stateful_step_count=30)


EXACT = b'{"total":12345678901234567.89,"rates":[1E2,{"n":-0.00}],"n":0.50,"one":1.00}'
EDITED = b'{"total":12345678901234567.89,"rates":[1E2,{"n":-0.00}],"n":0.25,"one":1,"new":0.5}'


@pytest.mark.parametrize(
    ("part", "field"),
    [
        (b'"type":"text","text":"","metadata":{"v":%s}', "metadata"),
        (b'"type":"text","text":"","v":%s', "extra"),
        (b'"type":"tool_call","callId":"k","name":"f","arguments":{"v":%s}', "arguments"),
        (b'"type":"x-own","v":%s', "raw"),
    ],
)
def test_a_number_that_an_edit_of_its_tree_leaves_alone_keeps_its_literal(part, field):
    text = compact(document({"id": "p", "here": 0})).replace(b'"here":0', part % EXACT)
    before = loads(text).messages[0].parts[0]
    tree = thaw(getattr(before, field))
    tree["v"] |= {"n": 0.25, "one": 1, "new": 0.5}
    assert EDITED in dumps(conversation(message("m", before.replace(**{field: tree}))))
