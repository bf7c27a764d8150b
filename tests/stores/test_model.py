"""Every store against a dict, with the rule of a plain save stated again on plain values."""

from contextlib import nullcontext
from datetime import timedelta
from itertools import count
from typing import NamedTuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

import ai_sdk_conversation as api
from ai_sdk_conversation import stores
from tests.stores.support import NOON, contents
from tests.support import compact


class Message(NamedTuple):
    id: str
    status: str
    text: str
    is_claimed: bool
    result: str | None
    """A number as it is written."""

    def wire(self):
        call = {"id": f"{self.id}.call", "type": "tool_call", "callId": self.id, "name": "tip", "arguments": {}}
        parts = [{"id": f"{self.id}.text", "type": "text", "text": self.text}]
        parts.append(call | {"x-claimed": True} if self.is_claimed else call)
        if self.result:
            output = float(self.result) if "." in self.result else int(self.result)
            result = {"id": f"{self.id}.result", "type": "tool_result", "callId": self.id}
            parts.append(result | {"output": output, "isError": False})
        return {"id": self.id, "role": "assistant", "status": self.status, "parts": parts}


class Thread(NamedTuple):
    messages: tuple[Message, ...] = ()
    title: str = "a"

    def conversation(self, id):
        messages = [message.wire() for message in self.messages]
        return api.loads(compact({"schemaVersion": 1, "id": id, "metadata": {"t": self.title}, "messages": messages}))


def is_allowed(stored, new):
    ids = [message.id for message in stored.messages]
    kept = [message for message in new.messages if message.id in ids]
    if [message.id for message in kept] != ids:
        return False
    if tuple(kept) == stored.messages:
        return True
    *settled, last = stored.messages
    is_open = last.status in ("pending", "streaming") and not last.is_claimed
    return kept[:-1] == settled and is_open and last.result in (None, kept[-1].result)


FIELDS = {
    "status": st.sampled_from(["streaming", "pending", "complete", "failed"]),
    "text": st.sampled_from(["a", "b", "\0\ud83d"]),
    "is_claimed": st.booleans(),
    "result": st.sampled_from([None, "1", "1.0"]),
}
messages = st.builds(Message, id=st.sampled_from("pqrstu"), **FIELDS)
threads = st.lists(messages, max_size=3, unique_by=lambda message: message.id).map(lambda held: Thread(tuple(held)))


@st.composite
def edited(draw, thread):
    """The thread after one or two edits, which is where the rule has its edges."""
    held = list(thread.messages)
    for edit in draw(st.lists(st.sampled_from(["change", "add", "drop", "move"]), min_size=1, max_size=2)):
        index = len(held) - 1 - draw(st.integers(0, max(0, len(held) - 1)))
        if edit == "add" or not held:
            if (new := draw(messages)).id not in [message.id for message in held]:
                held.insert(index + draw(st.sampled_from([1, 0])), new)
        elif edit == "change":
            name = draw(st.sampled_from(list(FIELDS)))
            held[index] = held[index]._replace(**{name: draw(FIELDS[name])})
        elif edit == "drop":
            del held[index]
        else:
            held.insert(0, held.pop(index))
    return Thread(tuple(held), draw(st.sampled_from("ab")))


@settings(max_examples=500)
@given(threads, st.data())
def test_the_rule_of_a_plain_save(stored, data):
    new = data.draw(edited(stored))
    assert stores.is_fast_forward(stored.conversation("c"), new.conversation("c")) == is_allowed(stored, new)


def test_a_store_behaves_as_a_dict(store):
    runs, plain_outcomes = count(), set()
    places = st.tuples(st.sampled_from(["a", "A"]), st.sampled_from(["x", "X", "../x"]))
    days = st.integers(0, 2).map(lambda days: NOON - timedelta(days=days))

    class Machine(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.root, self.model = store.scoped(str(next(runs))), {}

        def held(self, place):
            return self.model.get(place, (None, None))[0]

        def save(self, place, new, moment, succeeds, **expected):
            view = self.root.scoped(place[0])
            if succeeds:
                view.save(new.conversation(place[1]), updated_at=moment, **expected)
                self.model[place] = new, moment
            else:
                with pytest.raises(stores.ConflictException):
                    view.save(new.conversation(place[1]), updated_at=moment, **expected)

        @rule(place=places, new=threads, moment=days)
        def overwrite(self, place, new, moment):
            self.save(place, new, moment, True, expected=stores.ANY)

        @rule(place=places, new=threads, guess=threads | st.none(), moment=days)
        def save_on_a_guess(self, place, new, guess, moment):
            self.save(place, new, moment, guess == self.held(place), expected=guess and guess.conversation(place[1]))

        @rule(place=places, data=st.data(), moment=days)
        def load_and_change(self, place, data, moment):
            new = data.draw(edited(self.held(place) or Thread()))
            self.save(place, new, moment, True, expected=self.root.scoped(place[0]).load(place[1]))

        @rule(data=st.data(), moment=days)
        def save_plainly(self, data, moment):
            place = data.draw(st.sampled_from(sorted(self.model)) if self.model else places)
            for _ in range(3):
                held = self.held(place) or Thread()
                new = data.draw(edited(held))
                plain_outcomes.add(succeeds := is_allowed(held, new))
                self.save(place, new, moment, succeeds)

        @rule(place=places)
        def delete(self, place):
            assert self.root.scoped(place[0]).delete(place[1]) == (self.model.pop(place, None) is not None)

        @rule(place=places, guess=threads, is_right=st.booleans())
        def delete_as_expected(self, place, guess, is_right):
            view, held = self.root.scoped(place[0]), self.held(place)
            guess = held if is_right and held else guess
            with pytest.raises(stores.ConflictException) if held not in (None, guess) else nullcontext():
                assert view.delete(place[1], expected=guess.conversation(place[1])) == bool(held)
                self.model.pop(place, None)

        @rule(scope=st.sampled_from(["a", "A", None]), moment=days | st.none())
        def clear_or_prune(self, scope, moment):
            view = self.root.scoped(scope) if scope else self.root
            gone = [
                at for at, (_, time) in self.model.items() if scope in (None, at[0]) and (not moment or time < moment)
            ]
            assert (view.prune(before=moment) if moment else view.clear()) == len(gone)
            self.model = {place: each for place, each in self.model.items() if place not in gone}

        @rule(place=places, last=st.integers(0, 3), before=st.integers(0, 3), text=FIELDS["text"])
        def ask(self, place, last, before, text):
            view, held = self.root.scoped(place[0]), (self.held(place) or Thread()).conversation("c").messages
            page = view.messages(place[1], last=last, before=held[before].id if before < len(held) else None)
            end = before if before < len(held) else len(held)
            assert list(page) == list(held[max(end - last, 0) : end])
            own = [(each.id, self.held((place[0], each.id))) for each in view.list()]
            firsts = [(id, next((m.id for m in thread.messages if m.text == text), None)) for id, thread in own]
            hits = [(hit.summary.id, hit.message_id) for hit in view.search(text.upper())]
            assert hits == [pair for pair in firsts if pair[1]]
            assert [each.id for each in view.list(where={"t": "b"})] == [id for id, each in own if each.title == "b"]

        @invariant()
        def holds_what_the_dict_holds(self):
            assert list(self.root.scopes()) == sorted({scope for scope, _ in self.model})
            for scope in "aA":
                view, own = self.root.scoped(scope), {id: v for (name, id), v in self.model.items() if name == scope}
                assert contents(view) == {id: (api.dumps(each.conversation(id)), at) for id, (each, at) in own.items()}
                first = view.list(limit=1)
                paged = [*first, *view.list(after=first[0])] if first else []
                assert [each.id for each in paged] == sorted(own, key=lambda id: (NOON - own[id][1], id))

    run_state_machine_as_test(Machine, settings=settings(max_examples=15, stateful_step_count=30))
    assert plain_outcomes == {True, False}
