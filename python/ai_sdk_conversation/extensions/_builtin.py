"""What artifacts and agent runs share: their JSON, and where a conversation keeps them."""

import dataclasses
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import cache
from typing import Any, TypeVar

from .. import Conversation, UnknownPart, thaw
from .._shared.native import unpacked
from ._from_json import hints_of, require_round_trip
from ._to_json import to_json_value

T = TypeVar("T")


@cache
def _wire_name(name: str) -> str:
    return re.sub("_(.)", lambda match: match[1].upper(), name)


def to_wire(value: Any) -> dict[str, Any]:
    """A dataclass with camel-case keys, and without the fields that are None."""
    items = ((field.name, getattr(value, field.name)) for field in dataclasses.fields(value))
    return {_wire_name(name): item for name, item in items if item is not None}


def known_fields(cls: Any, wire: Any) -> dict[str, Any]:
    """The members of `wire` that `cls` has fields for. The part keeps the others, which a later release may add."""
    if not isinstance(wire, dict):
        raise TypeError("expected an object")
    named = ((field.name, wire.get(_wire_name(field.name))) for field in dataclasses.fields(cls))
    return {name: item for name, item in named if item is not None}


def check_fields(value: Any) -> None:
    """Refuses now what would be stored and then not read back. Lists become the tuples that it reads back as."""
    hints = hints_of(value.__class__)
    for field in dataclasses.fields(value):
        if (item := getattr(value, field.name)) is field.default:
            continue
        if isinstance(item, datetime) and item.utcoffset() is None:
            raise ValueError(f"{field.name} must have a time zone")
        if isinstance(item, list):
            object.__setattr__(value, field.name, item := tuple(item))
        try:
            require_round_trip(hints[field.name], item, to_json_value(item))
        except ValueError as error:
            raise ValueError(f"{field.name} must be {hints[field.name]}: {error}") from None


def stored(conversation: Conversation, type: str, field: str, read: Callable[[Any], T]) -> Iterator[T]:
    """The values in the conversation's extension `field`, then those in parts of `type`. Misfits are passed over."""
    imported = None
    with suppress(ValueError, LookupError, RecursionError):
        imported = unpacked(conversation.extra.get(field))
    parts = (part for message in conversation.messages for part in message.parts if isinstance(part, UnknownPart))
    in_parts = (part.raw.get("data") for part in parts if part.type == type)
    for source in (imported if isinstance(imported, list) else (), in_parts):
        for wire in source:
            with suppress(TypeError, ValueError, LookupError, RecursionError):
                yield read(thaw(wire))
