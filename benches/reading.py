"""Reading every field of a conversation, and the same fields in each library."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from .libraries import Library
from .libraries.schema import part_fields
from .source import Branch, function, if_chain, snake_case

_LOOP = """
def read(conversation):
    found = [{conversation_values}]
    for message in {messages}:
        found.append({message_values})
        for part in {parts}:
            kind = {kind}
{branches}
    return found
"""
_CONVERSATION_FIELDS = ("schema_version", "id", "metadata")
_MESSAGE_FIELDS = ("id", "role", "status", "metadata")
_PART_FIELDS = {kind: ("id", *fields) for kind, fields in part_fields(object, object).items()}


@dataclass
class _Tally:
    """How many records of one kind there are, and how many of them have each key."""

    records: int = 0
    keys: Counter[str] = field(default_factory=Counter)

    def add(self, record: dict[str, Any]) -> None:
        self.records += 1
        self.keys.update(record.keys())


@dataclass
class _Census:
    conversations: _Tally = field(default_factory=_Tally)
    messages: _Tally = field(default_factory=_Tally)
    parts: defaultdict[str, _Tally] = field(default_factory=lambda: defaultdict(_Tally))  # by wire type


@cache
def _census(documents: tuple[bytes, ...]) -> _Census:
    census = _Census()
    for conversation in map(json.loads, documents):
        census.conversations.add(conversation)
        for message in conversation["messages"]:
            census.messages.add(message)
            for part in message["parts"]:
                census.parts[part["type"]].add(part)
    return census


def _values(record: str, tally: _Tally, known: Iterable[str], *, typed: bool) -> str:
    """The source of a tuple of the known fields that any such record has."""

    def value(key: str) -> str:
        if key == "data":
            return f"attachment({record})"
        if typed:
            return f"{record}.{snake_case(key)}"
        return f"{record}[{key!r}]" if tally.keys[key] == tally.records else f"{record}.get({key!r})"

    keys = [key for key in tally.keys if "_" not in key and snake_case(key) in known]
    return f"({''.join(f'{value(key)}, ' for key in keys)})"


def reader(library: Library, documents: Sequence[bytes]) -> Callable[[Any], list[tuple[Any, ...]]]:
    """A function that collects each record's values: every field of the format that occurs in these documents."""
    census, model = _census(tuple(documents)), library.model
    typed = model is not None
    names: dict[str, Any] = {"attachment": library.attachment}
    branches = []
    commonest_first = sorted(census.parts.keys() & _PART_FIELDS, key=lambda kind: (-census.parts[kind].records, kind))
    for number, kind in enumerate(commonest_first):
        if model:
            names[f"Part{number}"] = model.parts[kind]
        values = _values("part", census.parts[kind], _PART_FIELDS[kind], typed=typed)
        branches.append(Branch(f"kind is Part{number}" if typed else f"kind == {kind!r}", f"found.append({values})"))
    source = _LOOP.format(
        conversation_values=_values("conversation", census.conversations, _CONVERSATION_FIELDS, typed=typed),
        message_values=_values("message", census.messages, _MESSAGE_FIELDS, typed=typed),
        messages="conversation.messages" if typed else "conversation['messages']",
        parts="message.parts" if typed else "message['parts']",
        kind="type(part)" if typed else "part['type']",
        branches=if_chain(branches, depth=3),
    )
    return function("read", source, names)


def comparable(found: list[tuple[Any, ...]]) -> list[list[Any]]:
    """The values with every empty one as None, since an absent field is None, False or `{}` by library."""
    return [[value or None for value in record] for record in found]
