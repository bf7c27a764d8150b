"""Ids for the calls of a provider that reuses them, as by counting from `call_0` in every step.

A conversation needs each call id once, and the responder goes on using the provider's:

    reply.add(call "call_0")      is stored as call_0
    reply.result("call_0", 1)     answers call_0
    reply.add(call "call_0")      is stored as call_0-5f3a9c1e
    reply.result("call_0", 2)     answers call_0-5f3a9c1e
"""

import os
import re
from collections.abc import Callable
from typing import TypeAlias

from .. import ApprovalPart, ConversationException, ConversationPart, ToolCallPart
from .._shared.calls import CLAIMED, OfCall, is_final
from .._shared.edits import with_member
from .._shared.native import open_calls
from ._draft import Draft

_SUFFIX = "(?:-[0-9a-f]{8})?"

_Matches: TypeAlias = Callable[[ConversationPart], bool]


class CallIds:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._calls: dict[str, list[str]] = {}
        """The stored ids of the calls that go by each given id, oldest first."""
        self._parts: dict[str, str] = {}
        """The stored id of the last part that was given each id."""
        self._repeated: dict[str, ToolCallPart] = {}
        """By stored id, answered calls that were added again unchanged. Another result shows that one is new."""
        self._answered_late: set[str] = set()
        self._noted: set[tuple[str, str]] = set()
        """Each given id with each of its stored ones."""
        self._done: dict[tuple[str, _Matches, int], int] = {}
        """How many of a given id's oldest calls have a matching part, until the draft's next reopening."""
        self._left_open: list[str] | None = None

    def to_answer(self, given: str) -> str:
        """The oldest call of that name without a final result, or else the newest."""
        return self._first_without(given, is_final)

    def note_late(self, stored: str) -> None:
        """Counts a result that came after the turn, and is not in the draft."""
        self._answered_late.add(stored)

    def to_claim(self, given: str) -> str:
        stored = self._first_without(given, _is_final_or_claimed)
        self._note(given, stored)
        return stored

    def put(self, part: OfCall) -> OfCall:
        """Adds the part to the draft, and returns it as it is stored."""
        id = self._parts.get(part.id, part.id)
        old = self._draft.added(id)
        if isinstance(part, ToolCallPart):
            call_id = self._id_of_call(part, old)
        else:
            call_id = self._first_without(part.call_id, _is_approval if _is_approval(part) else is_final, old)
            if is_final(part) and call_id in self._repeated and part != _as_given(old, part):
                call_id = self._put_again(self._repeated.pop(call_id))
        is_renamed = call_id != part.call_id
        stored = with_member(part, "callId", call_id) if is_renamed else part
        # A rewritten call stays claimed, or it could run twice.
        if isinstance(old, ToolCallPart) and CLAIMED in old.extra and _same_call(old, stored):
            stored = with_member(stored, CLAIMED, True)
        try:
            is_taken = is_renamed and old is not None and not _same_call(old, stored)
            stored = self._put_as(stored, _fresh(part.id) if is_taken else id)
        except ConversationException as error:
            # A part's id may be made from its call's, and then repeats with it.
            if not (is_renamed and error.code == "duplicate_id"):
                raise
            stored = self._put_as(stored, _fresh(part.id))
        self._parts[part.id] = stored.id
        if isinstance(part, ToolCallPart):
            self._note(part.call_id, call_id)
        return stored

    def _put_again(self, call: ToolCallPart) -> str:
        stored = self._put_as(with_member(call, "callId", _fresh(call.call_id)), _fresh(call.id))
        self._parts[call.id] = stored.id
        self._note(call.call_id, stored.call_id)
        return stored.call_id

    def _put_as(self, part: OfCall, id: str) -> OfCall:
        self._draft.put(stored := part if id == part.id else with_member(part, "id", id))
        return stored

    def _note(self, given: str, stored: str) -> None:
        for name in given, stored:
            if (name, stored) not in self._noted:
                self._noted.add((name, stored))
                self._calls.setdefault(name, []).append(stored)

    def _id_of_call(self, call: ToolCallPart, old: ConversationPart | None) -> str:
        if isinstance(old, ToolCallPart) and (
            old.call_id == call.call_id or (call.call_id, old.call_id) in self._noted
        ):
            if not self._has(old.call_id, is_final):
                return old.call_id
            if (old.name, old.arguments) == (call.name, call.arguments):
                self._repeated[old.call_id] = call
                return old.call_id
        return _fresh(call.call_id) if self._draft.call(call.call_id) else call.call_id

    def _first_without(self, given: str, matches: _Matches, old: ConversationPart | None = None) -> str:
        """If each call of that name has such a part, this is the call of the part being replaced, or the newest."""
        known = self._calls.get(given) or self._open_in_history(given) or [given]
        key = given, matches, self._draft.reopenings
        done = self._done.get(key, 0)
        while done < len(known) and (self._has(known[done], matches) or known[done] in self._answered_late):
            done += 1
        if given in self._calls:
            self._done[key] = done
        if done < len(known):
            return known[done]
        return old.call_id if isinstance(old, OfCall) and old.call_id in known else known[-1]

    def _open_in_history(self, given: str) -> list[str]:
        """The calls of that name which an earlier turn left for an approval."""
        if self._left_open is None:
            self._left_open = open_calls(self._draft.history)
        name = re.compile(re.escape(given) + _SUFFIX)
        return [id for id in self._left_open if name.fullmatch(id) and not self._has(id, is_final)]

    def _has(self, call_id: str, matches: _Matches) -> bool:
        return any(map(matches, self._draft.added_for(call_id)))


def _is_approval(part: ConversationPart) -> bool:
    return isinstance(part, ApprovalPart)


def _is_final_or_claimed(part: ConversationPart) -> bool:
    return is_final(part) or CLAIMED in part.extra


def _as_given(stored: ConversationPart | None, given: OfCall) -> ConversationPart | None:
    """A stored part with the ids that the responder gave it."""
    return stored.replace(id=given.id, call_id=given.call_id) if isinstance(stored, OfCall) else stored


def _same_call(old: ConversationPart, new: OfCall) -> bool:
    return type(old) is type(new) and isinstance(old, OfCall) and old.call_id == new.call_id


def _fresh(id: str) -> str:
    """The suffix is random, so two workers never pick the same. Providers accept its characters."""
    return f"{id}-{os.urandom(4).hex()}"
