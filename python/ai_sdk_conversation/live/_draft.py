"""The assistant's message while it is being written."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal, TypeAlias

from .. import Conversation, ConversationMessage, ConversationPart, ReasoningPart, TextPart
from .._shared.calls import CLAIMED
from .._shared.edits import with_member
from .._shared.text import joined
from ._events import Delta, Event, MessageUpdated

Kind: TypeAlias = Literal["text", "reasoning"]


def new_id(prefix: str) -> str:
    return f"{prefix}_{os.urandom(10).hex()}"


def created_now() -> dict[str, Any]:
    return {"createdAt": datetime.now(UTC).isoformat(timespec="milliseconds")}


@dataclass(slots=True)
class _Streaming:
    """A text or reasoning part whose deltas are joined only when someone looks."""

    kind: Kind
    id: str = field(default_factory=lambda: new_id("part"))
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
    """A reply on top of the thread as its turn found it. It is valid after every change, and announces each."""

    def __init__(self, history: Conversation, emit: Callable[[Event], None]) -> None:
        self.id = new_id("msg")
        self._history = history
        self._emit = emit
        self._metadata = created_now()
        self._parts: dict[str, ConversationPart | _Streaming] = {}
        self._open: _Streaming | None = None
        self._built: Conversation | None = None

    @property
    def conversation(self) -> Conversation:
        """The history with this reply as it stands. It is the same object until something changes."""
        if self._built is None:
            self._built = self._build(self._parts, self._metadata)
        return self._built

    @property
    def added(self) -> Iterator[ConversationPart]:
        """The parts that were not streamed."""
        return (part for part in self._parts.values() if not isinstance(part, _Streaming))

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
        self._change(self._parts | {part.id: part}, self._metadata)
        if old is None:
            self.end_part()
        elif old is self._open:
            self._open = None

    def annotate(self, metadata: dict[str, Any]) -> None:
        self._change(self._parts, self._metadata | metadata)

    def mark_claimed(self, call_id: str) -> None:
        """The call is in this reply or in the history."""
        call = with_member(self.conversation.tool_call(call_id), CLAIMED, True)
        if call.id in self._parts:
            return self.put(call)
        holder = next(each for each in reversed(self._history.messages) if any(p.id == call.id for p in each.parts))
        holder = holder.replace(parts=[call if part.id == call.id else part for part in holder.parts])
        self._history, self._built = self._history.with_message(holder), None
        self._emit(MessageUpdated(holder))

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
            self._emit(Delta(self.id, part.id, part.kind, delta))

    def _change(self, parts: dict[str, ConversationPart | _Streaming], metadata: dict[str, Any]) -> None:
        self._built = self._build(parts, metadata)
        # From the snapshot, so that the app changing its own objects later changes nothing here.
        self._parts, self._metadata = parts, dict(self._built.messages[-1].metadata)
        self._announce()

    def _announce(self) -> None:
        self._emit(MessageUpdated(self.conversation.messages[-1]))

    def _build(self, parts: dict[str, ConversationPart | _Streaming], metadata: dict[str, Any]) -> Conversation:
        whole = [part.part() if isinstance(part, _Streaming) else part for part in parts.values()]
        status = "streaming" if whole else "pending"
        message = ConversationMessage(id=self.id, role="assistant", status=status, metadata=metadata, parts=whole)
        return self._history.append(message)
