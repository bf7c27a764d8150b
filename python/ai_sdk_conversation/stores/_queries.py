"""The arguments of the queries, and their answers from no more than the four methods."""

import operator
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from sys import maxsize
from typing import Self, TypeVar

from .. import Conversation, ConversationMessage
from .._shared.native import json_of, place_of
from ._search import SearchHit
from ._summary import ConversationSummary

T = TypeVar("T")


def count_of(count: int, name: str) -> int:
    if operator.index(count) < 0:
        raise ValueError(f"{name} may not be negative")
    return min(operator.index(count), maxsize // 2)


def first(items: Iterable[T], limit: int | None) -> list[T]:
    return list(islice(items, None if limit is None else count_of(limit, "limit")))


def summary_of(after: SearchHit | None) -> ConversationSummary | None:
    if not isinstance(after, SearchHit | None):
        raise TypeError(f"after must be the last hit of a page, not {type(after).__name__}")
    return after.summary if after else None


def _as_json(value: object) -> Conversation:
    """Equal as JSON values are, where true is not 1."""
    return Conversation(id="value", messages=(), metadata={"value": value})


@dataclass(frozen=True, slots=True)
class Where:
    """What the top-level members of a thread's metadata must be."""

    members: Mapping[str, Conversation]
    present: tuple[bytes, ...]
    """The JSON of each key that a thread must have."""

    @classmethod
    def of(cls, given: Mapping[str, object] | None) -> Self | None:
        """None if every thread matches."""
        if not isinstance(given, Mapping | None) or not all(isinstance(key, str) for key in given or ()):
            raise TypeError("where must be a mapping from keys of metadata to their values")
        if not given:
            return None
        present = tuple(json_of(key) + b":" for key, value in given.items() if value is not None)
        return cls({key: _as_json(value) for key, value in given.items()}, present)

    def among(self, summaries: Iterable[ConversationSummary]) -> Iterator[ConversationSummary]:
        wanted = self.members.items()
        return (each for each in summaries if all(_as_json(each.metadata.get(key)) == value for key, value in wanted))


def newest(conversation: Conversation | None, last: int, before: str | None) -> tuple[ConversationMessage, ...]:
    if conversation is None:
        return ()
    end = len(conversation.messages)
    if before is not None:
        end, _ = place_of(conversation, conversation.message(before).id) or (0, None)
    return tuple(conversation.messages[max(end - last, 0) : end])
