"""Any tree of appends and edits behaves like the plain list of its messages, loaded afresh."""

import hashlib
import random

import pytest

from ai_sdk_conversation import ApprovalPart, ConversationException, ToolCallPart, dumps, loads
from ai_sdk_conversation._shared import native
from ai_sdk_conversation._shared.calls import OfCall
from tests.support import call, conversation, message, result, said

CALL_IDS = [f"k{n}" for n in range(12)]


def any_message(rng, id):
    def part():
        id, call_id = f"p{rng.randrange(400)}", rng.choice(CALL_IDS)
        approval = ApprovalPart(id=id, call_id=call_id, status="pending", approval_id=f"a{rng.randrange(3)}")
        return rng.choice([call(id, call_id), result(id, call_id), approval, *said(id, str(rng.random())).parts * 4])

    return message(id, *{each.id: each for each in (part() for _ in range(rng.choice([0, 1, 1, 2])))}.values())


def attempt(make, *arguments):
    try:
        return make(*arguments)
    except ConversationException:
        return None


def chain(messages):
    link = bytes(32)
    for each in messages:
        link = hashlib.sha256(link + native.json_of(each)).digest()
    return link


def check(version, messages, rng):
    assert dumps(version) == dumps(conversation(*messages))
    assert list(version.messages) == messages
    parts = [((n, position), part) for n, each in enumerate(messages) for position, part in enumerate(each.parts)]
    places = {part.id: place for place, part in parts} | {each.id: (n, None) for n, each in enumerate(messages)}
    for id in [*places, *(f"p{n}{end}" for n in rng.sample(range(400), 20) for end in ("", ".text"))]:
        assert native.place_of(version, id) == places.get(id)
    for call_id in CALL_IDS:
        own = [(place, part) for place, part in parts if isinstance(part, OfCall) and part.call_id == call_id]
        own.sort(key=lambda each: not isinstance(each[1], ToolCallPart))
        assert native.places_of_call(version, call_id) == [place for place, _ in own]
    approvals = [place for place, part in parts if getattr(part, "approval_id", None) == "a1"]
    assert native.places_of_approval(version, "a1") == approvals


@pytest.mark.parametrize("seed", range(12))
def test_versions_agree_with_lists(seed):
    rng = random.Random(seed)
    start = [said(f"first{n}") for n in range(rng.choice([0, 1, 30]))]
    versions, refused = [(loads(dumps(conversation(*start))), start)], 0
    for step in range(250):
        old, before = versions[-1] if rng.random() < 0.85 else rng.choice(versions)
        after = list(before)
        if before and rng.random() < 0.6:
            index = rng.choice([rng.randrange(len(before)), len(before) - 1, 0])
            after[index] = edited = attempt(any_message, rng, before[index].id) or before[index]
            new = attempt(old.with_message, edited)
        else:
            added = [attempt(any_message, rng, f"m{step}.{n}") for n in range(rng.choice([1, 1, 3]))]
            added = list(filter(None, added))
            after += added
            new = attempt(old.append, *added)
        assert (new is None) == (attempt(conversation, *after) is None)
        if new is None:
            refused += 1
            continue
        versions.append((new, after))
        if rng.random() < 0.3:
            check(new, after, rng)
        if rng.random() < 0.4:
            assert native.digest(new) == hashlib.sha256(chain(after) + native.json_of(new)).digest()
            other, others = rng.choice(versions)
            changed = [(n, native.json_of(each)) for n, each in enumerate(after) if others[n : n + 1] != [each]]
            assert native.changed_messages(other, new) == changed
    assert 10 < refused < 200
    for version, messages in rng.sample(versions, 10):
        check(version, messages, rng)
