"""What a responder writes into."""

from typing import Any, Protocol

from .. import ApprovalPart, ConversationPart, ConversationValidationException, ToolCallPart, ToolResultPart
from .._shared.calls import OfCall, is_final
from .._shared.text import quoted
from ..extensions import to_json_value, tool_result
from ._call_ids import CallIds
from ._draft import Draft, random_id


class ReplyException(Exception):
    """Raise this in a responder to fail the turn with a text that is meant for the user, and is stored."""


class Writer(Protocol):
    """The turn behind a reply."""

    def require_open(self) -> None: ...

    async def claim(self, call_id: str, policy_version: str) -> ToolCallPart: ...

    def note_result(self, call_id: str) -> None: ...

    def add_late(self, result: ToolResultPart) -> None: ...

    @property
    def has_ended(self) -> bool: ...


class Reply:
    """The assistant's message while it is being written. Use it on the event loop, and only during its turn."""

    def __init__(self, draft: Draft, turn: Writer, context: object, decisions: tuple[ApprovalPart, ...]) -> None:
        self._draft, self._turn, self._ids = draft, turn, CallIds(draft)
        self.context: Any = context
        """What the action that began this turn was given, such as who is asking. It is never stored."""
        self.decisions = decisions
        """The answered approvals that began this turn, in their order. Empty after a user's message."""

    def text(self, delta: str) -> None:
        """Add to the text, in constant time. After a part of another kind, this begins a new one."""
        self._require_delta(delta)
        self._draft.stream("text", delta)

    def reasoning(self, delta: str, *, signature: str | None = None) -> None:
        """Add to the reasoning, in constant time. A signature that comes with an empty delta ends the part."""
        if not isinstance(signature, str | None):
            raise TypeError(f"signature must be a str, not {type(signature).__name__}")
        self._require_delta(delta)
        if signature is None:
            self._draft.stream("reasoning", delta)
        else:
            self._draft.sign(delta, signature)

    def add(self, part: ConversationPart) -> ConversationPart:
        """Add a part, or replace the reply's part of the same id, and return it as it is stored.

        A call whose call id is in use gets a suffix, and so do its approval and result. A part that would not be valid
        here raises.
        """
        if not isinstance(part, ConversationPart):
            raise TypeError(f"expected a part, found {type(part).__name__}")
        if isinstance(part, ToolResultPart) and is_final(part) and self._turn.has_ended:
            self._turn.add_late(late := part.replace(call_id=self._ids.to_answer(part.call_id)))
            self._ids.note_late(late.call_id)
            return late
        self._turn.require_open()
        if not isinstance(part, OfCall):
            self._draft.put(part)
            return part
        stored = self._ids.put(part)
        if is_final(stored):
            self._turn.note_result(stored.call_id)
        return stored

    def result(self, call_id: str, value: object, *, is_error: bool = False) -> None:
        """Record what a tool returned, as `extensions.tool_result` does, and save it at once.

        A tool that outlives its turn may still do this, and its result replaces the one that says "unknown".
        """
        if not (call := self._draft.call(self._ids.to_answer(call_id))):
            self._turn.require_open()
            reason = f"no tool_call in the conversation has the callId {quoted(call_id)}"
            raise ConversationValidationException.at("$.callId", reason, "unknown_call_id")
        self.add(tool_result(call, value, id=random_id("part"), is_error=is_error))

    def annotate(self, **metadata: object) -> None:
        """Set members of the message's metadata, such as `model` and `usage`, converted by `to_json_value`."""
        self._turn.require_open()
        self._draft.annotate(to_json_value(metadata))

    async def claim(self, call_id: str, *, policy_version: str) -> ToolCallPart:
        """Mark an approved call as started, save that, and only then return the call. Run the tool once this returns.

        Raises ApprovalException if the call may not run, and the store's exception if the mark was not saved.
        """
        return await self._turn.claim(self._ids.to_claim(call_id), policy_version)

    def _require_delta(self, delta: object) -> None:
        if not isinstance(delta, str):
            raise TypeError(f"a delta must be a str, not {type(delta).__name__}")
        self._turn.require_open()
