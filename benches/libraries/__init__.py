"""This package and its peers behind one interface."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from operator import attrgetter
from typing import Any

OURS = "ours"
_MODULES = {
    OURS: "ours",
    "msgspec": "with_msgspec",
    "pydantic": "with_pydantic",
    "orjson": "untyped",
    "ssrjson": "untyped",
    "json": "untyped",
}
NAMES = tuple(_MODULES)
PEERS = NAMES[1:]
TYPED = NAMES[:3]

FOLLOW_UP = {
    "id": "follow-up",
    "role": "user",
    "status": "complete",
    "parts": [{"id": "follow-up-text", "type": "text", "text": "And what happens next?"}],
}


@dataclass(frozen=True)
class Model:
    """The classes of a typed library."""

    conversation: Callable[..., Any]
    message: Callable[..., Any]
    parts: dict[str, type]  # by wire type
    data: Callable[[dict[str, Any]], Any]  # from a data object on the wire to a part's `data` argument
    decode: Callable[[dict[str, Any]], Any]
    encode: Callable[[Any], dict[str, Any]]


@dataclass(frozen=True)
class Library:
    load: Callable[[bytes], Any]
    dump: Callable[[Any], bytes]
    read: Callable[[Any], list[Any]]  # every message's role and every part's content
    append: Callable[[Any], Any]  # a new conversation that ends in FOLLOW_UP
    model: Model | None = None


def get(name: str) -> Library:
    """Imports on demand, so that a process which measures one library holds no other."""
    return import_module(f".{_MODULES[name]}", __name__).LIBRARIES[name]


def content_getters(field: Callable[[str], Any], attachment: Callable[[Any], Any]) -> dict[str, Any]:
    """How to read a part's content, by wire type. A part of any other type is read by its id."""
    return {
        "text": field("text"),
        "reasoning": field("text"),
        "tool_call": field("arguments"),
        "tool_result": field("output"),
        **dict.fromkeys(["image", "file", "reasoning_file", "redacted_reasoning"], attachment),
    }


def typed_reader(parts: dict[str, type], attachment: Callable[[Any], Any]) -> Callable[[Any], list[Any]]:
    getters = {parts[kind]: getter for kind, getter in content_getters(attrgetter, attachment).items()}
    other = attrgetter("id")

    def read(conversation: Any) -> list[Any]:
        found = []
        for message in conversation.messages:
            found.append(message.role)
            for part in message.parts:
                found.append(getters.get(type(part), other)(part))
        return found

    return read
