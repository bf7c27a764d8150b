"""Any value as JSON text, with notes on where the JSON says less than the value did.

    {"depth": nan, 7: b"a"}     {"depth":"NaN","7":{"kind":"bytes","base64":"YQ=="}}
                                [[0,["depth"],"float"], [0,["7"],"key",7], [1,[],"bytes"]]

A note has the number of steps that its path shares with the note before, the rest of the path, and what was there.
So the notes grow no faster than the value, however deep it is. Nothing here recurses.
"""

import enum
import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from json.encoder import encode_basestring as quoted
from typing import Any

from .. import FilePart, ImagePart, TextPart
from .._shared.content import content_item
from .._shared.native import Record, json_of
from .._shared.outputs import file_part
from .._shared.shapes import data_object
from .._shared.text import joined
from ._any_value import Described, Items, Members, described, simpler

MAX_ITERATED = 2_000_000
"""Where an iterator is taken to be endless."""
MAX_VALUES = 20_000_000
"""Where a graph is taken to have countless paths."""
_compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
_LARGEST_INTEGER = 10**308
_MAX_CONVERSIONS = 16


class Was(enum.StrEnum):
    """What stood in a place."""

    BYTES = "bytes"
    FLOAT = "float"
    INTEGER = "integer"
    KEY = "key"
    PART = "part"
    FILE_ITEM = "fileItem"
    TEXT_ITEM = "textItem"
    DESCRIBED = "described"


@dataclass(slots=True)
class Noted:
    """A JSON value that stands for something else."""

    was: Was
    value: Any


def as_item(value: object, number: int) -> Noted:
    """A part, a str or bytes as an item of a `content` output."""
    if isinstance(value, str):
        return Noted(Was.TEXT_ITEM, content_item({"type": "text", "text": value}, number))
    if isinstance(value, bytes | bytearray | memoryview):
        return Noted(Was.FILE_ITEM, content_item(file_part(bytes(value)), number))
    return Noted(Was.PART, content_item(json.loads(json_of(value)), number))


@dataclass(slots=True)
class _Open:
    """A container that is being written."""

    source: object
    entries: Iterator[Any]
    keys: dict[str, int] | None
    """How often an object has had each key. None in an array."""
    length: int = 0


@dataclass(slots=True)
class Writer:
    """Writes one value, and never raises because of it."""

    notes: list[list[Any]] = field(default_factory=list)
    described: set[str] = field(default_factory=set)
    """What was kept only as a description, in words that hold none of its data."""
    values: int = 0
    depth: int = 0
    _pieces: list[str] = field(default_factory=list)
    _open: list[_Open] = field(default_factory=list)
    _open_ids: set[int] = field(default_factory=set)
    _path: list[str | int] = field(default_factory=list)
    _shared: int = 0

    def text_of(self, value: object) -> str:
        self._write(value)
        while self._open:
            self._advance(self._open[-1])
        return "".join(self._pieces)

    def _advance(self, container: _Open) -> None:
        """Writes the container's next entry, or closes it."""
        is_array = container.keys is None
        try:
            entry = next(container.entries)
            key, item = (None, entry) if is_array else entry
        except StopIteration:
            self._pieces.append("]" if is_array else "}")
            self._open_ids.discard(id(self._open.pop().source))
            return
        except Exception as error:  # what came before the failure is kept
            key, item = "...", self._ended(container, f"reading more raised {type(error).__name__}")
        else:
            if self.values >= MAX_VALUES:
                key, item = "...", self._ended(container, f"more than {MAX_VALUES} values")
            elif container.length == MAX_ITERATED and isinstance(container.source, Iterator):
                key, item = "...", self._ended(container, f"more than {MAX_ITERATED} items")
        level = len(self._open) - 1
        del self._path[level:]
        self._shared = min(self._shared, level)
        if container.length:
            self._pieces.append(",")
        if container.keys is None:
            self._path.append(container.length)
        else:
            self._write_key(key, container.keys)
        container.length += 1
        self._write(item)

    def _ended(self, container: _Open, why: str) -> Noted:
        container.entries = iter(())
        return self._remark(f"cut short: {why}")

    def _remark(self, what: str) -> Noted:
        self.described.add(what)
        return Noted(Was.DESCRIBED, f"<{what}>")

    def _write_key(self, key: object, seen: dict[str, int]) -> None:
        plain = key if type(key) is str else _plain_key(key)
        name = wanted = json.dumps(plain) if not isinstance(plain, str) else plain if plain.isascii() else joined(plain)
        # A repeated name is numbered, as SQLite numbers columns.
        while name in seen:
            seen[wanted] += 1
            name = f"{wanted}:{seen[wanted]}"
        seen[name] = 0
        self._path.append(name)
        self._pieces.append(quoted(name) + ":")
        if name != plain:
            self._note(Was.KEY, plain)

    def _write(self, source: Any) -> None:
        self.values += 1
        value = source
        for _ in range(_MAX_CONVERSIONS):
            try:
                if self._wrote(source, value):
                    return
                value = _converted(value)
            except Exception:  # a class may refuse in any way it likes
                break
        self._wrote(source, described(source))

    def _wrote(self, source: object, value: Any) -> bool:
        """Writes `value`, which stands for `source`, if it is simple enough."""
        cls = type(value)
        if cls is str:
            self._pieces.append(quoted(value))
        elif (cls is int and abs(value) < _LARGEST_INTEGER) or (cls is float and math.isfinite(value)):
            self._pieces.append(repr(value))
        elif value is None or cls is bool:
            self._pieces.append("null" if value is None else "true" if value else "false")
        elif cls is dict and _is_plain_row(value):
            self._pieces.append(_compact(value))
            self.values += len(value)
        elif cls is Noted:
            self._note(value.was)
            self._pieces.append(_compact(value.value))
        elif cls is Described:
            self.described.add(f"a value of type {type(source).__qualname__}")
            self._wrote(source, Noted(Was.DESCRIBED, value.text))
        elif cls is not Members and cls is not Items:
            return False
        elif id(source) in self._open_ids:
            self._wrote(source, self._remark(f"this {type(source).__qualname__} contains itself"))
        else:
            self._open.append(
                _Open(source, iter(value.pairs), {}) if cls is Members else _Open(source, iter(value.items), None)
            )
            self._open_ids.add(id(source))
            self._pieces.append("{" if cls is Members else "[")
            self.depth = max(self.depth, len(self._open))
        return True

    def _note(self, was: Was, *details: object) -> None:
        self.notes.append([self._shared, self._path[self._shared :], was, *details])
        self._shared = len(self._path)


def _is_plain_row(row: dict[Any, Any]) -> bool:
    """Whether `json` writes it as we would. That is several times as fast."""
    for key, item in row.items():
        cls = type(item)
        is_plain = item is None or cls is str or (cls in (int, float, bool) and abs(item) < _LARGEST_INTEGER)
        if not (is_plain and type(key) is str and key.isascii()):
            return False
    return True


def _converted(value: Any) -> Any:
    cls = type(value)
    if cls is dict:
        return Members(value.items())
    if cls is list or cls is tuple:
        return Items(value)
    if cls is bytes:
        return Noted(Was.BYTES, data_object(value))
    if cls is float:
        return Noted(Was.FLOAT, json.dumps(value))
    if cls is int:
        return Noted(Was.INTEGER, str(Decimal(value)))  # `str` refuses an int of many digits
    if isinstance(value, TextPart | ImagePart | FilePart):
        return as_item(value, 0)
    simple = simpler(value)
    return json.loads(json_of(value)) if type(simple) is Described and isinstance(value, Record) else simple


def _plain_key(key: object) -> Any:
    """A key as a JSON scalar, or a list of them for a tuple."""
    try:
        return [_scalar(each) for each in key] if isinstance(key, tuple) else _scalar(key)
    except Exception:  # a class may refuse in any way it likes
        return described(key).text


def _scalar(key: Any) -> Any:
    value = key
    for _ in range(_MAX_CONVERSIONS):
        if type(value) is int and abs(value) >= _LARGEST_INTEGER:
            return str(Decimal(value))
        if value is None or type(value) in (str, int, float, bool):
            return value
        if type(value) in (bytes, Members, Items, Described):
            break
        value = simpler(value)
    return described(key).text
