"""Edits by path to a record. Unlike a trip through Python values, they keep every other byte and number literal.

    edited(message, [Set(("metadata", "title"), "Ferries"), Remove(("parts", 0, "x-draft"))])

A path is in wire names, and leads through the record as it was before any of the edits.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

from .native import Record, apply_edits, json_of

R = TypeVar("R", bound=Record)
Path: TypeAlias = tuple[str | int, ...]


@dataclass(frozen=True, slots=True)
class Set:
    """Replaces a value in its place, or adds a member at the end of an object that is there."""

    path: Path
    value: object


@dataclass(frozen=True, slots=True)
class Remove:
    """Removes a member or an element, if its container has it."""

    path: Path


@dataclass(frozen=True, slots=True)
class Rename:
    """Gives a member another key in the same place. Other edits still reach it by the old one."""

    path: Path
    key: str


Edit: TypeAlias = Set | Remove | Rename


def edited(record: R, edits: Iterable[Edit]) -> R:
    """The record with all the edits made, validated anew. A conversation's messages are out of reach.

    Raises LookupError if a path leads nowhere.
    """
    changes = list(map(_change, edits))
    return apply_edits(record, changes) if changes else record


def _change(edit: Edit) -> tuple[Path, bytes | None, bytes | None]:
    if isinstance(edit, Rename):
        return edit.path, json_of(edit.key), None
    return edit.path, None, json_of(edit.value) if isinstance(edit, Set) else b""


def with_member(record: R, key: str, value: object) -> R:
    return edited(record, [Set((key,), value)])


def without_member(record: R, key: str) -> R:
    return edited(record, [Remove((key,))])
