"""The draft that a responder writes into."""

import json
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from .. import (
    Conversation,
    ConversationMessage,
    ConversationPart,
    ReasoningPart,
    TextPart,
    ToolCallPart,
    ToolResultPart,
    approvals,
)
from .._shared.calls import CLAIMED
from .._shared.edits import with_member
from .._shared.text import joined
from ..extensions import to_json_value
from ._events import Delta, Event, MessageUpdated


def new_id(prefix: str) -> str:
    return f"{prefix}_{os.urandom(10).hex()}"


def created_now() -> dict[str, Any]:
    return {"createdAt": datetime.now(UTC).isoformat(timespec="milliseconds")}


@dataclass(slots=True)
class _Streaming:
    """A text or reasoning part whose deltas are joined only when someone looks."""

    kind: Literal["text", "reasoning"]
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


class Reply:
    """The assistant's message while it is being written. Use it on the event loop, and only during its turn."""

    def __init__(
        self, history: Conversation, emit: Callable[[Event], None], save: Callable[[], Awaitable[None]]
    ) -> None:
        self._id = new_id("msg")
        self._history = history
        self._emit = emit
        self._save = save
        self._metadata = created_now()
        self._parts: dict[str, ConversationPart | _Streaming] = {}
        self._open: _Streaming | None = None
        self._built: Conversation | None = None
        self._is_closed = False

    def text(self, delta: str) -> None:
        """Add to the text, in constant time. After a part of another kind, this begins a new one."""
        self._stream("text", delta)

    def reasoning(self, delta: str, *, signature: str | None = None) -> None:
        """Add to the reasoning, in constant time. A signature that comes with an empty delta ends the part."""
        if not isinstance(signature, str | None):
            raise TypeError(f"signature must be a str, not {type(signature).__name__}")
        if signature is None:
            return self._stream("reasoning", delta)
        self._require_delta(delta)
        if self._open and self._open.signature not in (None, signature):
            self._end_part()
        part = self._opened("reasoning")
        self._stream("reasoning", delta)
        if part.signature is None:
            part.signature, self._parts[part.id], self._built = signature, part, None
            self._announce()
        if not delta:
            self._end_part()

    def add(self, part: ConversationPart) -> None:
        """Add a part, or replace the reply's part of the same id. One that would not be valid here raises."""
        if not isinstance(part, ConversationPart):
            raise TypeError(f"expected a part, found {type(part).__name__}")
        old = self._parts.get(part.id)
        # Or writing a call again would let it run twice.
        if isinstance(old, ToolCallPart) and CLAIMED in old.extra and isinstance(part, ToolCallPart):
            part = with_member(part, CLAIMED, True)
        self._change(self._parts | {part.id: part}, self._metadata)
        if old is self._open and old:
            self._open = None
        elif old is None:
            self._end_part()

    def result(self, call_id: str, value: object, *, is_error: bool = False) -> None:
        """Record what a tool returned. A value that is too large or too odd for a JSON tree is kept as text."""

        def record(output: Any) -> None:
            kind = f"{'error_' if is_error else ''}{'text' if isinstance(output, str) else 'json'}"
            id = new_id("part")
            self.add(ToolResultPart(id=id, call_id=call_id, output=output, output_kind=kind, is_error=is_error))

        with suppress(Exception):  # the tool has run, so nothing about its value may lose the result
            return record(to_json_value(value))
        record(_as_text(value))

    def annotate(self, **metadata: object) -> None:
        """Set members of the message's metadata, such as `model` and `usage`."""
        self._change(self._parts, self._metadata | metadata)

    async def claim(self, call_id: str, *, policy_version: str) -> ToolCallPart:
        """Mark an approved call as started, save that, and only then return the call. Run the tool once this returns.

        Raises ApprovalException if the call may not run, and the store's exception if the mark was not saved.
        """
        self._require_open()
        claimed = approvals.claim(self._conversation(), call_id, policy_version=policy_version)
        call = claimed.tool_call(call_id)
        if call.id in self._parts:
            self.add(call)
        else:
            holder = next(each for each in reversed(claimed.messages) if any(p.id == call.id for p in each.parts))
            self._history, self._built = self._history.with_message(holder), None
            self._emit(MessageUpdated(holder))
        await self._save()
        self._require_open()  # or the tool would run with nowhere to put its result
        return call

    def _stream(self, kind: Literal["text", "reasoning"], delta: str) -> None:
        self._require_delta(delta)
        if not delta:
            return
        part = self._opened(kind)
        if part.half:
            delta = joined(part.half + delta)
        delta, part.half = (delta[:-1], delta[-1]) if "\ud800" <= delta[-1] <= "\udbff" else (delta, "")
        self._write(part, delta)

    def _opened(self, kind: Literal["text", "reasoning"]) -> _Streaming:
        if self._open is None or self._open.kind != kind:
            self._end_part()
            self._open = _Streaming(kind)
        return self._open

    def _write(self, part: _Streaming, delta: str) -> None:
        if delta:
            part.deltas.append(delta)
            self._parts[part.id], self._built = part, None
            self._emit(Delta(self._id, part.id, part.kind, delta))

    def _end_part(self) -> None:
        if self._open:
            self._write(self._open, self._open.half)
        self._open = None

    def _close(self) -> None:
        self._end_part()
        self._is_closed = True

    def _change(self, parts: dict[str, ConversationPart | _Streaming], metadata: dict[str, Any]) -> None:
        self._require_open()
        self._built = self._build(parts, metadata)
        # From the snapshot, so that the app changing its own objects later changes nothing here.
        self._parts, self._metadata = parts, dict(self._built.messages[-1].metadata)
        self._announce()

    def _announce(self) -> None:
        self._emit(MessageUpdated(self._conversation().messages[-1]))

    def _build(self, parts: dict[str, ConversationPart | _Streaming], metadata: dict[str, Any]) -> Conversation:
        whole = [part.part() if isinstance(part, _Streaming) else part for part in parts.values()]
        status = "streaming" if whole else "pending"
        message = ConversationMessage(id=self._id, role="assistant", status=status, metadata=metadata, parts=whole)
        return self._history.append(message)

    def _conversation(self) -> Conversation:
        """The history with this reply as it stands. It is the same object until something changes."""
        if self._built is None:
            self._built = self._build(self._parts, self._metadata)
        return self._built

    def _require_delta(self, delta: object) -> None:
        if not isinstance(delta, str):
            raise TypeError(f"a delta must be a str, not {type(delta).__name__}")
        self._require_open()

    def _require_open(self) -> None:
        if self._is_closed:
            raise RuntimeError("this reply's turn has ended")


def _as_text(value: object) -> str:
    def plain(odd: object) -> object:
        try:
            return to_json_value(odd)
        except Exception:
            return repr(odd)

    with suppress(Exception):
        return json.dumps(value, ensure_ascii=False, default=plain)
    with suppress(Exception):
        return repr(value)
    return object.__repr__(value)
