"""What `useChat` asks for. Its history is not trusted: only a user's last message, and decisions, are read."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

from .. import Conversation, ConversationValidationException, Part, UnknownPart, formats, new_id

Body: TypeAlias = Mapping[str, Any] | str | bytes

_SERVERS_OWN = ("createdAt", "model", "usage", "error")
"""The members of a message's metadata that counts and pages rely on."""


@dataclass(frozen=True, slots=True)
class Answer:
    is_approved: bool
    reason: str | None


@dataclass(frozen=True, slots=True)
class Said:
    """A user's message."""

    id: str
    parts: tuple[Part, ...]
    metadata: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Request:
    thread_id: str
    regenerates: bool
    message_id: str | None
    said: Said | None
    """None unless the last message is the user's."""
    answers: Mapping[str, Answer]
    """By the id of their approval. Of two, the first counts."""

    @classmethod
    def of(cls, body: Body) -> Self:
        """Raises a ConversationException with a path in the body."""
        match _parsed(body):
            case {"id": str(id), "messages": [*_, dict(last)] as messages, **others}:
                trigger, message_id = others.get("trigger", "submit-message"), others.get("messageId")
            case _:
                raise _bad("$", "expected an object with an id and at least one message")
        if trigger not in ("submit-message", "regenerate-message"):
            raise _bad("$.trigger", "expected submit-message or regenerate-message")
        if not isinstance(message_id, str | None):
            raise _bad("$.messageId", "expected a string")
        said = _said(last, f"$.messages[{len(messages) - 1}]") if last.get("role") == "user" else None
        thread_id = Conversation(id=id, messages=[]).id
        return cls(thread_id, trigger == "regenerate-message", message_id, said, _answers(messages))


def _bad(path: str, reason: str) -> ConversationValidationException:
    return ConversationValidationException.at(path, reason, "wrong_type")


def _parsed(body: Body) -> Any:
    try:
        return json.loads(body) if isinstance(body, str | bytes) else body
    except (ValueError, RecursionError):
        raise _bad("$", "the body is not JSON") from None


def _said(message: Mapping[str, Any], path: str) -> Said:
    id, parts, metadata = message.get("id"), message.get("parts"), message.get("metadata") or {}
    if not (isinstance(id, str) and isinstance(parts, list) and parts and isinstance(metadata, Mapping)):
        raise _bad(path, "expected a message with an id and parts, whose metadata is an object")
    for index, part in enumerate(parts):
        match part:
            case {"type": "text", "text": str()}:
                pass
            case {"type": "file", "url": str(url)} if url.startswith(("data:", "https://", "http://")):
                pass
            case {"type": str(kind)} if kind.startswith("data-"):
                pass
            case _:
                raise _bad(f"{path}.parts[{index}]", "expected a text, data, or a file at a data: or HTTP URL")
    (read,) = formats.vercel.read([{"id": id, "role": "user", "parts": parts}]).messages
    own = {key: value for key, value in metadata.items() if key not in _SERVERS_OWN}
    return Said(id, tuple(_renamed(part, new_id()) for part in read.parts), own)


def _renamed(part: Part, id: str) -> Part:
    return part.replace(id=id, raw={**part.raw, "id": id}) if isinstance(part, UnknownPart) else part.replace(id=id)


def _answers(messages: list[Any]) -> dict[str, Answer]:
    answers: dict[str, Answer] = {}
    for message in messages:
        parts = message.get("parts") if isinstance(message, Mapping) else None
        for part in parts if isinstance(parts, list) else ():
            match part:
                case {"state": "approval-responded", "approval": {"id": str(id), "approved": bool(approved)} as answer}:
                    reason = answer.get("reason")
                    answers.setdefault(id, Answer(approved, reason if isinstance(reason, str) else None))
    return answers
