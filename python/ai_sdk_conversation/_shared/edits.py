"""Small changes to a record's JSON. Unlike a trip through Python values, they keep every number's literal."""

from typing import TypeAlias, TypeVar

from .native import Record, json_of, patched

R = TypeVar("R", bound=Record)
Patch: TypeAlias = tuple[int, int, bytes]


def member(key: str, value: object) -> bytes:
    return b"%s:%s" % (json_of(key), json_of(value))


def with_member(record: R, key: str, value: object, *, object_end: int | None = None) -> R:
    """Sets `key` in the record, or in an object of it that is not empty and ends at that offset."""
    brace = (object_end or len(json_of(record))) - 1
    return patched(record, [(brace, brace, b"," + member(key, value))])
