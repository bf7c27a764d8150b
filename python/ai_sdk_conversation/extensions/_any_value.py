"""What a value of any type is to JSON. Libraries are known by what their objects can do, and none is imported."""

import dataclasses
import datetime
import enum
import io
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from decimal import Decimal
from itertools import chain
from types import SimpleNamespace
from typing import Any
from uuid import UUID

from .. import Conversation, ConversationCodec, ConversationFileBytes
from ._to_json import is_model, set_order

# The classes of these modules have a standard text, as URLs, addresses and fractions do.
_STANDARD_TEXT = ("pydantic.networks", "pydantic_core", "pydantic_core._pydantic_core", "ipaddress", "fractions")


@dataclass(slots=True)
class Members:
    """An object. Its keys may be of any type, and may repeat."""

    pairs: Iterable[tuple[Any, Any]]


@dataclass(slots=True)
class Items:
    """An array, which may be endless."""

    items: Iterable[Any]


@dataclass(slots=True)
class Described:
    """The text of a value that JSON has no form for."""

    text: str


def simpler(value: Any) -> Any:
    """The value one step nearer to None, bool, int, float, str, bytes, Members, Items or Described. May raise."""
    match value:
        case enum.Enum():
            return value.value
        case str():
            return str.__str__(value)
        case int():
            return int.__int__(value)
        case float():
            return float.__float__(value)
        case bytes() | bytearray() | memoryview():
            return memoryview(value).tobytes()
        case io.BytesIO():
            return value.getvalue()
        case io.IOBase():
            return value.read()
        case ConversationFileBytes():
            return value.bytes
        case Conversation():
            return ConversationCodec.encode(value)
        case datetime.date() | datetime.time():
            return value.isoformat()
        case os.PathLike():
            return os.fsdecode(value)
        case Decimal() | UUID() | datetime.timedelta():
            return str(value)
        case type() | BaseException():
            return described(value)
        case _ if type(value).__module__ in _STANDARD_TEXT:
            return str(value)
    return _as_object(value) or _as_other(value)


def _as_object(value: Any) -> Members | None:
    cls = type(value)
    if isinstance(value, Mapping):
        return Members(value.items())
    if dataclasses.is_dataclass(cls):
        return Members((field.name, getattr(value, field.name, None)) for field in dataclasses.fields(cls))
    if isinstance(value, Sequence):
        if hasattr(cls, "_fields"):  # a named tuple, or a row of SQLAlchemy
            return Members(zip(value._fields, value, strict=True))  # type: ignore[attr-defined]
        if hasattr(cls, "keys"):  # sqlite3.Row
            return Members(zip(value.keys(), value, strict=True))  # type: ignore[attr-defined]
        return None
    if names := getattr(cls, "__struct_fields__", None) or [each.name for each in getattr(cls, "__attrs_attrs__", ())]:
        return Members((name, getattr(value, name)) for name in names)
    return Members(vars(value).items()) if isinstance(value, SimpleNamespace) else None


def _as_other(value: Any) -> Any:
    cls = type(value)
    if is_model(cls):
        # Its JSON mode would turn NaN into null, and bytes into text.
        return value.model_dump(by_alias=True, warnings=False)
    if hasattr(cls, "itertuples"):
        return Items(_frame_rows(value))
    if hasattr(cls, "to_numpy") and hasattr(cls, "items"):  # a pandas series
        return Items(value) if _is_numbered(value.index) else Members(value.items())
    if cls.__name__ == "NAType":
        return None
    if cls.__name__ in ("datetime64", "timedelta64"):
        return str(value)
    if names := getattr(getattr(value, "dtype", None), "names", None):  # numpy's records
        return Items(value) if value.ndim else Members((name, value[name]) for name in names)
    if getattr(getattr(value, "dtype", None), "kind", None) in ("M", "m"):  # `tolist` may turn times into integers
        return Items(value)
    # numpy, Arrow and Polars, and then the SDKs that have models of their own.
    for method in ("tolist", "to_pylist", "as_py", "to_dicts", "to_list", "model_dump", "to_dict", "_asdict"):
        if callable(getattr(cls, method, None)):
            return getattr(value, method)()
    if hasattr(cls, "fetchone") and (columns := getattr(value, "description", None)):
        names, rows = [column[0] for column in columns], iter(value.fetchone, None)
        return Items(Members(zip(names, row, strict=True)) if type(row) is tuple else row for row in rows)
    if isinstance(value, Set):
        return Items(sorted(value, key=set_order))
    if hasattr(cls, "keys") and hasattr(cls, "items"):  # a row of asyncpg
        return Members(value.items())
    if isinstance(value, Iterable):
        return Items(value)
    if hasattr(cls, "_repr_png_") and isinstance(image := value._repr_png_(), bytes):  # Pillow
        return image
    # The default text is only an address, so the attributes are all that there is to keep.
    if not (_overrides(value, "__repr__") or _overrides(value, "__str__")):
        public = [(name, item) for name, item in getattr(value, "__dict__", {}).items() if not name.startswith("_")]
        if public:
            return Members(public)
    return described(value)


def _frame_rows(frame: Any) -> Iterator[Members]:
    """The rows of a pandas frame. An index that says more than their order comes first in each."""
    labels = [] if _is_numbered(frame.index) else ["index" if name is None else name for name in frame.index.names]
    for index, *cells in frame.itertuples(name=None):
        levels = index if len(labels) > 1 else [index]
        yield Members(chain(zip(labels, levels, strict=False), zip(frame.columns, cells, strict=True)))


def _is_numbered(index: Any) -> bool:
    return index.names == [None] and list(index) == list(range(len(index)))


def _overrides(value: object, method: str) -> bool:
    return getattr(type(value), method) is not getattr(object, method)


def described(value: object) -> Described:
    try:
        if isinstance(value, BaseException):
            return Described(f"{type(value).__name__}: {value}")
        return Described(str.__str__(repr(value) if _overrides(value, "__repr__") else str(value)))
    except Exception:  # a class may refuse in any way it likes
        return Described(object.__repr__(value))
