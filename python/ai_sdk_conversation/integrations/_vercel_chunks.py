"""A reply as the chunks that build one UI message.

    reply    text "Hi"                            call                             approval
    chunks   start-step, text-start, text-delta   text-end, tool-input-available   tool-approval-request

Chunks only add, so this remembers what it has sent. Parts other than text get their shape from the `vercel` format.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from .. import (
    ApprovalPart,
    Conversation,
    ConversationMessage,
    Part,
    ReasoningPart,
    TextPart,
    ToolCallPart,
    ToolResultPart,
    formats,
)
from ..live import Delta

Chunk: TypeAlias = dict[str, Any]


def _utf16(text: str) -> bytes:
    """A pair of surrogates that came in two deltas is as long here as the character that it became."""
    return text.encode("utf-16-le", "surrogatepass")


def ui_parts(*parts: Part) -> list[Chunk]:
    alone = Conversation(id="c", messages=[ConversationMessage(id=f"{parts[0].id}.", role="assistant", parts=parts)])
    messages = formats.vercel.write(alone, on_loss=lambda _: None)["messages"]
    return [part for message in messages for part in message["parts"] if part["type"] != "step-start"]


def _plain(part: Part, is_new: bool) -> Iterator[Chunk]:
    """The client replaces data by its id. It would show a changed file or source twice."""
    for shown in ui_parts(part):
        if shown["type"] == "file" and is_new:
            yield {key: shown[key] for key in ("type", "url", "mediaType")}
        elif shown["type"].startswith("data-") or (shown["type"].startswith("source-") and is_new):
            yield shown


@dataclass(frozen=True, slots=True)
class _Block:
    """A text or a reasoning that is open on the client."""

    kind: str
    id: str


class Chunker:
    """`known` are the messages that the client's message holds already."""

    def __init__(self, known: Sequence[ConversationMessage] = ()) -> None:
        parts = [part for message in known for part in message.parts]
        self._calls = {part.call_id: part for part in parts if isinstance(part, ToolCallPart)}
        self._sent = {part.id: part for part in parts}
        self._lengths: dict[str, int] = {}
        self._denied: set[str] = set()
        self._block: _Block | None = None
        self._message_id: str | None = None
        self._is_in_step = self._ends_step = False

    def delta(self, delta: Delta) -> Iterator[Chunk]:
        if (block := _Block(delta.kind, delta.part_id)) != self._block:
            yield from self._make_room(delta.message_id)
            self._block = block
            yield {"type": f"{block.kind}-start", "id": block.id}
        self._lengths[block.id] = self._lengths.get(block.id, 0) + len(_utf16(delta.text))
        if delta.text:
            yield {"type": f"{block.kind}-delta", "id": block.id, "delta": delta.text}

    def message(self, message: ConversationMessage) -> Iterator[Chunk]:
        """What is new in it."""
        for part in message.parts:
            if self._sent.get(part.id) != part:
                is_new, self._sent[part.id] = part.id not in self._sent, part
                yield from self._part(message.id, part, is_new)

    def close(self) -> Iterator[Chunk]:
        yield from self._close_block()
        if self._is_in_step:
            self._is_in_step = False
            yield {"type": "finish-step"}

    def _part(self, message_id: str, part: Part, is_new: bool) -> Iterator[Chunk]:
        if isinstance(part, TextPart | ReasoningPart):
            rest = _utf16(part.text)[self._lengths.get(part.id, 0) :].decode("utf-16-le", "surrogatepass")
            if rest:
                yield from self.delta(Delta(message_id, part.id, part.type, rest))
        elif isinstance(part, ApprovalPart | ToolResultPart):
            # The client fails on news of a call that is not in its message.
            if (call := self._calls.get(part.call_id)) and part.call_id not in self._denied:
                yield from self._progress(call, part)
        else:
            for chunk in self._call(part) if isinstance(part, ToolCallPart) else _plain(part, is_new):
                if is_new:
                    yield from self._make_room(message_id)
                yield chunk

    def _call(self, call: ToolCallPart) -> Iterator[Chunk]:
        """A claim changes the call too, and is no news: the chunk would undo the client's approval."""
        sent, self._calls[call.call_id] = self._calls.get(call.call_id), call
        if sent is None or sent.arguments != call.arguments:
            (shown,) = ui_parts(call)
            named = {"toolCallId": shown["toolCallId"], "toolName": call.name}
            yield {"type": "tool-input-available", **named, "input": shown.get("input", {})}

    def _progress(self, call: ToolCallPart, part: ApprovalPart | ToolResultPart) -> Iterator[Chunk]:
        (shown,) = ui_parts(call, part)
        of_call = {"toolCallId": shown["toolCallId"]}
        self._ends_step |= isinstance(part, ToolResultPart)
        match shown:
            case {"state": "approval-requested", "approval": {"id": id}}:
                yield {"type": "tool-approval-request", **of_call, "approvalId": id}
            case {"state": "output-denied"} | {"approval": {"approved": False}}:
                self._denied.add(call.call_id)
                yield {"type": "tool-output-denied", **of_call}
            case {"state": "output-error"}:
                yield {"type": "tool-output-error", **of_call, "errorText": shown["errorText"]}
            case {"state": "output-available"}:
                outcome: Chunk = {key: shown[key] for key in ("output", "preliminary") if key in shown}
                yield {"type": "tool-output-available", **of_call, **outcome}

    def _make_room(self, message_id: str) -> Iterator[Chunk]:
        """Before a new part. As in an export, a step begins with each message and after a result."""
        yield from self._close_block()
        if self._ends_step or message_id != self._message_id:
            yield from self.close()
            self._message_id, self._is_in_step, self._ends_step = message_id, True, False
            yield {"type": "start-step"}

    def _close_block(self) -> Iterator[Chunk]:
        block, self._block = self._block, None
        if block:
            yield {"type": f"{block.kind}-end", "id": block.id}
