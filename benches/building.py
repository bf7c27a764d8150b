"""Rebuilding a snapshot through a library's constructors."""

import re
from functools import cache
from typing import Any

from ai_sdk_conversation import ConversationCodec, UnknownPart, loads, thaw

from .libraries import Model

Arguments = dict[str, Any]
# The conversation's arguments, then each message's, with each of its parts' class and arguments.
Plan = tuple[Arguments, list[tuple[Arguments, list[tuple[type, Arguments]]]]]


@cache
def _snake_case(key: str) -> str:
    return re.sub("[A-Z]", lambda capital: "_" + capital[0].lower(), key)


def _arguments(record: Any, wire: Arguments, *, without: str) -> Arguments:
    extra = thaw(record.extra)
    arguments = {_snake_case(key): value for key, value in wire.items() if key != without and key not in extra}
    return arguments | {"extra": extra} if extra else arguments


def _part(model: Model, part: Any, wire: Arguments) -> tuple[type, Arguments]:
    if isinstance(part, UnknownPart):
        return UnknownPart, {"id": part.id, "type": part.type, "raw": wire}
    cls = model.parts[part.type]
    # A pydantic model's tag is a field like any other.
    arguments = _arguments(part, wire, without="" if "type" in getattr(cls, "model_fields", ()) else "type")
    if "data" in arguments:
        arguments["data"] = model.data(arguments["data"])
    return cls, arguments


def plan(model: Model, document: bytes) -> Plan:
    """Every constructor's arguments, worked out ahead of the timing."""
    conversation = loads(document)
    root = ConversationCodec.encode(conversation)
    messages = [
        (
            _arguments(message, wire, without="parts"),
            [_part(model, *pair) for pair in zip(message.parts, wire["parts"], strict=True)],
        )
        for message, wire in zip(conversation.messages, root["messages"], strict=True)
    ]
    return _arguments(conversation, root, without="messages"), messages


def build(model: Model, plan: Plan) -> Any:
    root, messages = plan
    message = model.message
    built = [
        message(parts=tuple([cls(**fields) for cls, fields in parts]), **arguments) for arguments, parts in messages
    ]
    return model.conversation(messages=tuple(built), **root)
