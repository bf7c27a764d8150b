"""The other versions of a message, as the text of its extension field `x-branches`. This is a stored layout.

After the layout's version, each line is a message's canonical JSON or a mark:

    1
    {"x-branches":"","id":"m2",...}     the first version: its first message,
    {"x-branches":"","id":"m3",...}     and its second, which has versions of its own
    (
    {"x-branches":"","id":"m4",...}
    |
    *
    )
    |                                   the next version
    *                                   is the one that holds this field

It is text, so no limit on trees applies. Inner versions are lines too, since text within text would double its
backslashes at each level. An empty field keeps the place of a full one among a message's other fields.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from .. import (
    Conversation,
    ConversationException,
    ConversationMessage,
    ConversationSchemaException,
    dumps,
    loads,
)
from .edits import with_member
from .native import json_of, place_of

BRANCHES = "x-branches"
_VERSION = "1"
_OPEN, _NEXT, _CURRENT, _CLOSE = "(", "|", "*", ")"
_DEPTH = {_OPEN: 1, _CLOSE: -1}

Version = tuple[ConversationMessage, ...]
"""A message and all that followed it."""


@dataclass(frozen=True, slots=True)
class Versions:
    """The lines of each, oldest first."""

    lines: Sequence[Sequence[str]]

    @classmethod
    def of(cls, message: ConversationMessage) -> Self:
        """Raises a ConversationException if its field is damaged, or is a later release's."""
        if (text := message.extra.get(BRANCHES, "")) == "":
            return cls([[_CURRENT]])
        version, *lines = text.split("\n") if isinstance(text, str) else [""]
        if version != _VERSION and version.isdecimal():
            reason = f"a later release wrote these branches, with version {version[:9]}: upgrade"
            raise ConversationSchemaException.at(f"$.{BRANCHES}", reason, "unsupported_version")
        each = list(_split(lines))
        if version != _VERSION or each.count([_CURRENT]) != 1 or not all(each):
            raise _damaged()
        return cls(each)

    @property
    def current(self) -> int:
        return self.lines.index([_CURRENT])

    @property
    def field(self) -> str:
        return f"{_VERSION}\n" + f"\n{_NEXT}\n".join(map("\n".join, self.lines))

    def messages(self, index: int) -> Version:
        """Of one that is not the current."""
        messages: list[ConversationMessage] = []
        lines = iter(self.lines[index])
        for line in lines:
            if line == _OPEN and messages:
                messages[-1] = with_member(messages[-1], BRANCHES, "\n".join([_VERSION, *_until_closed(lines)]))
            else:
                messages.append(_message(line))
        return tuple(messages)

    def leaving(self, messages: Sequence[ConversationMessage], index: int) -> Self:
        """The current version, which is these messages, is put away. `index` becomes current, and may be a new last."""
        first, *rest = messages
        lines = list(self.lines)
        lines[self.current] = [_line(with_member(first, BRANCHES, "")), *_lines_of(rest)]
        lines[index : index + 1] = [[_CURRENT]]
        return type(self)(lines)


def _damaged() -> ConversationException:
    return ConversationException.at(
        f"$.{BRANCHES}", "the other versions of this message are damaged", "damaged_branches"
    )


def _split(lines: Iterable[str]) -> Iterator[list[str]]:
    version: list[str] = []
    depth = 0
    for line in lines:
        if (depth := depth + _DEPTH.get(line, 0)) < 0:
            raise _damaged()
        if line == _NEXT and not depth:
            yield version
            version = []
        else:
            version.append(line)
    if depth:
        raise _damaged()
    yield version


def _until_closed(lines: Iterator[str]) -> Iterator[str]:
    depth = 1
    for line in lines:
        if not (depth := depth + _DEPTH.get(line, 0)):
            return
        yield line


def _message(line: str) -> ConversationMessage:
    try:
        return loads(line, type=ConversationMessage, max_bytes=4 * len(line))
    except ConversationException as error:
        raise _damaged() from error


def _line(message: ConversationMessage) -> str:
    return dumps(message).decode()


def _lines_of(messages: Iterable[ConversationMessage]) -> Iterator[str]:
    for message in messages:
        if lines := lines_in(message):
            yield from (_line(with_member(message, BRANCHES, "")), _OPEN, *lines, _CLOSE)
        else:
            yield _line(message)


def lines_in(message: ConversationMessage) -> list[str]:
    """The lines of all its other versions, at any depth. There are none in a field that is not ours."""
    try:
        versions = Versions.of(message)
    except ConversationException:
        return []
    return versions.field.split("\n")[1:] if len(versions.lines) > 1 else []


def with_each_displaced(
    message: ConversationMessage, change: Callable[[ConversationMessage], ConversationMessage]
) -> ConversationMessage:
    """Changes each message of its other versions. A line that is damaged stays."""

    def changed(line: str) -> str:
        try:
            old = _message(line) if len(line) > 1 else None
        except ConversationException:
            return line
        return line if old is None or (new := change(old)) is old else _line(new)

    lines = lines_in(message)
    new = list(map(changed, lines))
    return message if new == lines else with_member(message, BRANCHES, "\n".join([_VERSION, *new]))


def way_to(conversation: Conversation, message_id: str) -> tuple[ConversationMessage, int] | None:
    """The message whose other version holds this one at some depth, and the index of that version."""
    needle = f'"id":{json_of(message_id).decode()},"role":'
    # A search of the bytes is far cheaper than a view of each message.
    if place_of(conversation, message_id) is not None or json_of(needle)[1:-1] not in dumps(conversation):
        return None
    for holder in conversation.messages:
        for index, lines in enumerate(Versions.of(holder).lines if lines_in(holder) else ()):
            if any(needle in line and _message(line).id == message_id for line in lines):
                return holder, index
    return None
