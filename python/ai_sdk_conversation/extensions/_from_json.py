"""The way back from `to_json_value`, guided by type annotations."""

import dataclasses
import datetime
import enum
import types
import typing
from collections import abc
from decimal import Decimal
from functools import lru_cache
from typing import Any, Literal, Union, get_args, get_origin
from uuid import UUID

from .._shared.native import path_of
from ._to_json import is_model

_PARSERS: dict[object, abc.Callable[[str], object]] = {
    datetime.datetime: datetime.datetime.fromisoformat,
    datetime.date: datetime.date.fromisoformat,
    datetime.time: datetime.time.fromisoformat,
    Decimal: Decimal,
    UUID: UUID,
}
_COLLECTIONS: dict[object, type] = {
    list: list,
    set: set,
    frozenset: frozenset,
    abc.Sequence: list,
    abc.MutableSequence: list,
    abc.Set: frozenset,
}


def require_round_trip(hint: Any, original: object, written: Any) -> None:
    """Raises ValueError unless `written`, the JSON value of `original`, reads back as `original`."""
    try:
        restored = from_json_value(hint, written)
    except Exception as error:  # an annotation may not resolve, and a class may refuse in any way it likes
        raise ValueError(str(error)) from error
    for path in _changes(original, restored, ()):
        raise ValueError(f"{path_of(path)} would come back changed")


def _changes(old: Any, new: Any, path: tuple[str | int, ...]) -> abc.Iterator[tuple[str | int, ...]]:
    """Where two values differ. `==` would not do: a class may compare by identity, or by only some fields."""
    if type(old) is type(new) and is_model(type(old)):
        old, new = dict(old), dict(new)
    elif type(old) is type(new) and dataclasses.is_dataclass(old):
        old, new = ({field.name: getattr(each, field.name) for field in dataclasses.fields(old)} for each in (old, new))
    elif isinstance(old, datetime.datetime) and isinstance(new, datetime.datetime):
        # In the hour that a clock change repeats, a time equals none of another zone.
        old, new = old.isoformat(), new.isoformat()

    if isinstance(old, abc.Mapping) and isinstance(new, abc.Mapping) and old.keys() == new.keys():
        for key in old:
            yield from _changes(old[key], new[key], (*path, key if isinstance(key, str) else str(key)))
    elif any(isinstance(old, cls) and isinstance(new, cls) for cls in (list, tuple)) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from _changes(*pair, (*path, index))
    elif old != new:
        yield path


def from_json_value(hint: Any, value: Any) -> Any:
    """A plain JSON value as the type `hint`. Raises TypeError, ValueError or ArithmeticError if it does not fit."""
    if type(value) is hint:
        return value
    kind, arguments = get_origin(hint) or hint, get_args(hint)
    if kind in (Any, object) or isinstance(kind, typing.TypeVar):
        return value
    if kind in (typing.Annotated, typing.Final):
        return from_json_value(arguments[0], value)
    # A NewType, or an alias made by the `type` statement.
    if alias := getattr(kind, "__supertype__", None) or getattr(kind, "__value__", None):
        return from_json_value(alias, value)
    if kind in (Union, types.UnionType):
        return _first_that_fits(arguments, value)
    if kind is Literal:
        for option in arguments:
            plain = option.value if isinstance(option, enum.Enum) else option
            if plain == value and type(plain) is type(value):
                return option
        raise ValueError("not one of the literals")
    if kind in _PARSERS:
        return _PARSERS[kind](_exactly(str, value))
    if kind in _COLLECTIONS:
        return _COLLECTIONS[kind](from_json_value(arguments[0] if arguments else Any, x) for x in _exactly(list, value))
    if kind is tuple:
        items = _exactly(list, value)
        hints = arguments if arguments and arguments[-1] is not ... else [*arguments, Any][:1] * len(items)
        return tuple(from_json_value(*pair) for pair in zip(hints, items, strict=True))
    if kind in (dict, abc.Mapping, abc.MutableMapping):
        keys, values = arguments or (str, Any)
        return {
            from_json_value(keys, key): from_json_value(values, item) for key, item in _exactly(dict, value).items()
        }
    return _instance(type(None) if kind is None else kind, value)


def _instance(cls: Any, value: Any) -> Any:
    if issubclass(cls, enum.Enum):
        return cls(tuple(value) if isinstance(value, list) else value)
    if is_model(cls):
        return cls.model_validate(value)
    if dataclasses.is_dataclass(cls):
        return _dataclass(cls, _exactly(dict, value))
    if typing.is_typeddict(cls):
        return {key: from_json_value(hints_of(cls).get(key, Any), item) for key, item in _exactly(dict, value).items()}
    if issubclass(cls, tuple) and (names := getattr(cls, "_fields", None)):
        pairs = zip(names, _exactly(list, value), strict=True)
        return cls(*(from_json_value(hints_of(cls).get(name, Any), item) for name, item in pairs))
    return value if cls is float and type(value) is int else _exactly(cls, value)


def _dataclass(cls: Any, members: dict[str, Any]) -> Any:
    fields = {field.name: field for field in dataclasses.fields(cls)}
    if not members.keys() <= fields.keys():
        raise ValueError("restoring it would drop a field")
    values = {name: from_json_value(hints_of(cls)[name], item) for name, item in members.items()}
    instance = cls(**{name: value for name, value in values.items() if fields[name].init})
    for name, value in values.items():
        if not fields[name].init:
            object.__setattr__(instance, name, value)
    return instance


@lru_cache(maxsize=256)
def hints_of(cls: type) -> dict[str, Any]:
    # A class that is defined inside another, or inside a function, is not among its module's names.
    inner = {name: member for name, member in vars(cls).items() if isinstance(member, type)}
    return typing.get_type_hints(cls, localns={cls.__name__: cls, **inner})


def _exactly(cls: type, value: Any) -> Any:
    if type(value) is not cls:
        raise TypeError(f"expected {cls.__name__}, found {type(value).__name__}")
    return value


def _first_that_fits(hints: abc.Iterable[Any], value: Any) -> Any:
    for hint in hints:
        try:
            return from_json_value(hint, value)
        except (TypeError, ValueError, ArithmeticError):
            continue
    raise TypeError("no member of the union fits")
