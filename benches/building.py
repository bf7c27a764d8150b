"""Rebuilding a snapshot through a library's constructors, with every keyword written out."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple

from ai_sdk_conversation import ConversationCodec, UnknownPart, loads, thaw

from .libraries import Model
from .source import Branch, function, if_chain, snake_case

Arguments = dict[str, Any]

_LOOP = """
def build(root_values, message_rows):
    messages = []
    for message_shape, message_values, part_rows in message_rows:
        parts = []
        for part_shape, part_values in part_rows:
{part_branches}
{message_branches}
    {root_keywords}, = root_values
    return Conversation({root_arguments}, messages=messages)
"""


class _Shape(NamedTuple):
    """One way to call a constructor. Each shape is a branch of the loop."""

    constructor: Callable[..., Any]
    keywords: tuple[str, ...]

    @property
    def written_arguments(self) -> str:
        return ", ".join(f"{keyword}={keyword}" for keyword in self.keywords)


@dataclass(frozen=True)
class _Call:
    shape: _Shape
    values: tuple[Any, ...]


def _call(constructor: Callable[..., Any], arguments: Arguments) -> _Call:
    return _Call(_Shape(constructor, tuple(arguments)), tuple(arguments.values()))


def _arguments(record: Any, wire: Arguments, *, without: str) -> Arguments:
    extra = record.extra
    arguments = {snake_case(key): value for key, value in wire.items() if key != without and key not in extra}
    return arguments | {"extra": thaw(extra)} if extra else arguments


def _part(model: Model, part: Any, wire: Arguments) -> _Call:
    if isinstance(part, UnknownPart):
        return _call(UnknownPart, {"id": part.id, "type": part.type, "raw": wire})
    arguments = _arguments(part, wire, without="" if model.takes_type else "type")
    if "data" in arguments:
        arguments["data"] = model.data(arguments["data"])
    return _call(model.parts[part.type], arguments)


def _commonest_first(calls: Iterable[_Call]) -> tuple[_Shape, ...]:
    return tuple(shape for shape, _ in Counter(call.shape for call in calls).most_common())


@cache
def _loop(root: _Shape, messages: tuple[_Shape, ...], parts: tuple[_Shape, ...]) -> Callable[..., Any]:
    names = {"Conversation": root.constructor}

    def branches(record: str, shapes: tuple[_Shape, ...], more_arguments: str = "") -> Iterable[Branch]:
        for number, shape in enumerate(shapes):
            names[constructor := f"{record.title()}{number}"] = shape.constructor
            unpack = f"{', '.join(shape.keywords)}, = {record}_values"
            call = f"{constructor}({shape.written_arguments}{more_arguments})"
            yield Branch(f"{record}_shape == {number}", f"{unpack}\n{record}s.append({call})")

    source = _LOOP.format(
        part_branches=if_chain(branches("part", parts), depth=3),
        message_branches=if_chain(branches("message", messages, ", parts=parts"), depth=2),
        root_keywords=", ".join(root.keywords),
        root_arguments=root.written_arguments,
    )
    return function("build", source, names)


def builder(model: Model, document: bytes) -> Callable[[], Any]:
    """A call that builds the snapshot. Every constructor's arguments are worked out here, ahead of the timing."""
    conversation = loads(document)
    plain = ConversationCodec.encode(conversation)
    root = _call(model.conversation, _arguments(conversation, plain, without="messages"))
    messages, parts = [], []
    for message, wire in zip(conversation.messages, plain["messages"], strict=True):
        messages.append(_call(model.message, _arguments(message, wire, without="parts")))
        parts.append([_part(model, *pair) for pair in zip(message.parts, wire["parts"], strict=True)])
    message_shapes = _commonest_first(messages)
    part_shapes = _commonest_first(part for own in parts for part in own)
    # The rows are plain tuples, which add the least to the timed loop.
    rows = [
        (message_shapes.index(message.shape), message.values, [(part_shapes.index(p.shape), p.values) for p in own])
        for message, own in zip(messages, parts, strict=True)
    ]
    return partial(_loop(root.shape, message_shapes, part_shapes), root.values, rows)
