"""The assistant's message while it is being written."""

import os
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal, TypeAlias

from .. import (
    ApprovalPart,
    Conversation,
    ConversationMessage,
    ConversationMessageStatus,
    ConversationPart,
    ReasoningPart,
    TextPart,
    ToolCallPart,
)
from .._shared.calls import CLAIMED, OfCall, is_final
from .._shared.edits import with_member
from .._shared.native import place_of, places_of_call
from .._shared.text import joined
from ._events import Delta, MessageUpdated
from ._subscribers import Subscribers

Kind: TypeAlias = Literal["text", "reasoning"]


def random_id(prefix: str) -> str:
    return f"{prefix}_{os.urandom(10).hex()}"


def created_now() -> dict[str, Any]:
    return {"createdAt": datetime.now(UTC).isoformat(timespec="milliseconds")}


@dataclass(slots=True)
class _Streaming:
    """A text or reasoning part whose deltas are joined only when someone looks."""

    kind: Kind
    id: str = field(default_factory=lambda: random_id("part"))
    deltas: list[str] = field(default_factory=list)
    signature: str | None = None
    half: str = ""
    """A high surrogate that waits for its other half, so that nobody is shown half a character."""

    def part(self) -> ConversationPart:
        self.deltas[:] = ["".join(self.deltas)]
        if self.kind == "text":
            return TextPart(id=self.id, text=self.deltas[0])
        return ReasoningPart(id=self.id, text=self.deltas[0], signature=self.signature)


class Draft:
    """A reply on top of the thread as its turn found it. It is valid after every change, and announces each.

    The message is joined from its parts only when someone looks, so adding one costs the same however many there are.
    """

    def __init__(self, history: Conversation, subscribers: Subscribers, extra: Mapping[str, Any]) -> None:
        self.id: str = random_id("msg")
        self.history: Conversation = history
        self._subscribers = subscribers
        self._metadata = created_now()
        self._extra = extra
        self._parts: dict[str, ConversationPart | _Streaming] = {}
        self._of_calls: defaultdict[str, dict[str, OfCall]] = defaultdict(dict)
        """The parts that have a call id, by that and then by their own."""
        self.reopenings: int = 0
        """How often a result, an approval or a claim has been overwritten, after which a call may lack it again."""
        self._open: _Streaming | None = None
        self._built: Conversation | None = None

    @property
    def conversation(self) -> Conversation:
        """The history with this reply as it stands. It is the same object until something changes."""
        if self._built is None:
            self._built = self._build(self._parts, self._metadata)
        return self._built

    def added(self, id: str) -> ConversationPart | None:
        """The part with this id, unless it was streamed."""
        return None if isinstance(part := self._parts.get(id), _Streaming) else part

    def added_for(self, call_id: str) -> Collection[OfCall]:
        """The reply's parts with this call id."""
        return self._of_calls.get(call_id, {}).values()

    def call(self, call_id: str) -> ToolCallPart | None:
        """The call with this call id, in the reply or in the history."""
        if places_of_call(self.history, call_id):
            return self.history.tool_call(call_id)
        return next((part for part in self.added_for(call_id) if isinstance(part, ToolCallPart)), None)

    def stream(self, kind: Kind, delta: str) -> None:
        if not delta:
            return
        part = self._opened(kind)
        if part.half:
            delta = joined(part.half + delta)
        delta, part.half = (delta[:-1], delta[-1]) if "\ud800" <= delta[-1] <= "\udbff" else (delta, "")
        self._write(part, delta)

    def sign(self, delta: str, signature: str) -> None:
        if self._open and self._open.signature not in (None, signature):
            self.end_part()
        part = self._opened("reasoning")
        self.stream("reasoning", delta)
        if part.signature is None:
            part.signature, self._parts[part.id], self._built = signature, part, None
            self._announce()
        if not delta:
            self.end_part()

    def put(self, part: ConversationPart) -> None:
        old = self._parts.get(part.id)
        self._built = None if self._surely_fits(part) else self._build(self._parts | {part.id: part}, self._metadata)
        self._parts[part.id] = part
        if isinstance(old, OfCall):
            del self._of_calls[old.call_id][old.id]
            self.reopenings += is_final(old) or isinstance(old, ApprovalPart) or CLAIMED in old.extra
        if isinstance(part, OfCall):
            self._of_calls[part.call_id][part.id] = part
        self._announce()
        if old is None:
            self.end_part()
        elif old is self._open:
            self._open = None

    def annotate(self, metadata: dict[str, Any]) -> None:
        bare = ConversationMessage(id=self.id, role="assistant", metadata=self._metadata | metadata, parts=[])
        # From the snapshot, so that the app changing its own objects later changes nothing here.
        self._metadata, self._built = dict(bare.metadata), None
        self._announce()

    def mark_claimed(self, call_id: str) -> None:
        """The call is in this reply or in the history."""
        if (call := self.call(call_id)) and call.id in self._parts:
            return self.put(with_member(call, CLAIMED, True))
        number, position = places_of_call(self.history, call_id)[0]
        parts = list((holder := self.history.messages[number]).parts)
        parts[position] = with_member(parts[position], CLAIMED, True)
        holder = holder.replace(parts=parts)
        self.history, self._built = self.history.with_message(holder), None
        self._subscribers.emit(MessageUpdated(holder))

    def end_part(self) -> None:
        if self._open:
            self._write(self._open, self._open.half)
        self._open = None

    def _opened(self, kind: Kind) -> _Streaming:
        if self._open is None or self._open.kind != kind:
            self.end_part()
            self._open = _Streaming(kind)
        return self._open

    def _write(self, part: _Streaming, delta: str) -> None:
        if delta:
            part.deltas.append(delta)
            self._parts[part.id], self._built = part, None
            self._subscribers.emit(Delta(self.id, part.id, part.kind, delta))

    def _surely_fits(self, part: ConversationPart) -> bool:
        """Whether the ids allow it. Any other part is tried in the whole conversation, which words the refusal."""
        old = self._parts.get(part.id)
        if isinstance(old, ToolCallPart):
            return isinstance(part, ToolCallPart) and part.call_id == old.call_id
        if part.id == self.id or place_of(self.history, part.id):
            return False
        return not isinstance(part, OfCall) or (self.call(part.call_id) is None) == isinstance(part, ToolCallPart)

    def _announce(self) -> None:
        if self._subscribers.is_anyone_keeping_up:
            self._subscribers.emit(MessageUpdated(self.conversation.messages[-1]))

    def _build(self, parts: dict[str, ConversationPart | _Streaming], metadata: dict[str, Any]) -> Conversation:
        whole = [part.part() if isinstance(part, _Streaming) else part for part in parts.values()]
        status = ConversationMessageStatus.STREAMING if whole else ConversationMessageStatus.PENDING
        message = ConversationMessage(
            id=self.id, role="assistant", status=status, metadata=metadata, parts=whole, extra=self._extra
        )
        return self.history.append(message)
