"""An app's values as JSON values."""

import dataclasses
import datetime
import enum
import math
import sys
from collections.abc import Callable, Iterable, Mapping, Set
from decimal import Decimal
from typing import Any
from uuid import UUID

from .. import ConversationException, ConversationValidationException
from .._shared.native import MAX_TREE_DEPTH, MAX_TREE_NODES, json_of, path_of


def to_json_value(value: object, *, default: Callable[[Any], object] | None = None) -> Any:
    """Return `value` as plain dicts, lists and scalars that a snapshot can hold.

    A dataclass or a pydantic model becomes an object, an enum its value, a set a sorted list, and a date, time,
    Decimal or UUID its standard text. Anything else, NaN and the infinities too, goes to `default`, which returns a
    stand-in or raises TypeError. What cannot be written raises a ConversationValidationException with its path.
    """
    converted = _Converter(default).convert(value)
    json_of(converted)
    return converted


def is_model(cls: object) -> bool:
    # An app that has not imported pydantic has no models.
    pydantic = sys.modules.get("pydantic")
    return pydantic is not None and isinstance(cls, type) and issubclass(cls, pydantic.BaseModel)


def _is_non_finite(value: object) -> bool:
    """Whether it is a number that a reader of JSON would not take for a finite one."""
    if isinstance(value, Decimal):
        return not value.is_finite()
    try:
        return isinstance(value, int | float) and not math.isfinite(value)
    except OverflowError:
        return True


class _Converter:
    def __init__(self, default: Callable[[Any], object] | None) -> None:
        self.default = default
        self.path: list[str | int] = []
        self.open: set[int] = set()
        self.nodes = 0

    def refusal(self, code: str, reason: str) -> ConversationValidationException:
        return ConversationValidationException.at(path_of(self.path), reason, code)

    def convert(self, value: object) -> Any:
        self.nodes += 1
        if self.nodes > MAX_TREE_NODES:
            self.path.clear()
            raise self.refusal("too_many_nodes", f"a tree may hold at most {MAX_TREE_NODES} values")
        if len(self.path) > MAX_TREE_DEPTH:
            raise self.refusal("too_deep", f"a tree may be at most {MAX_TREE_DEPTH} levels deep")
        if value is None or type(value) in (str, bool):
            return value
        if id(value) in self.open:
            raise self.refusal("cycle", "this value contains itself")
        self.open.add(id(value))
        try:
            return self.compound(value)
        finally:
            self.open.remove(id(value))

    def compound(self, value: Any) -> Any:
        for _ in range(MAX_TREE_DEPTH):
            if isinstance(value, enum.Enum):
                value = value.value
            elif is_model(type(value)):
                # Its JSON mode would turn NaN into null, and bytes into text.
                value = value.model_dump(by_alias=True, round_trip=True)
            elif (converted := self.known(value)) is not NotImplemented:
                return converted
            else:
                value = self.stand_in(value)
        raise self.refusal("not_json", "default keeps returning values that need it again")

    def known(self, value: Any) -> Any:
        match value:
            case _ if _is_non_finite(value):
                return NotImplemented
            case None | bool() | int() | float() | str():
                return value
            case datetime.date() | datetime.time():
                return value.isoformat()
            case Decimal() | UUID():
                return str(value)
            case Mapping():
                return self.members(value.items())
            case list() | tuple():
                return [self.child(index, item) for index, item in enumerate(value)]
            case Set():
                return sorted(self.known(list(value)), key=set_order)
            case _ if dataclasses.is_dataclass(value) and not isinstance(value, type):
                return self.members((field.name, getattr(value, field.name)) for field in dataclasses.fields(value))
        return NotImplemented

    def stand_in(self, value: object) -> object:
        refusal = self.refusal("not_json", f"expected a JSON value, found {type(value).__name__}")
        if _is_non_finite(value):
            found = "an integer too large for a float" if isinstance(value, int) else value
            refusal = self.refusal("non_finite_number", f"expected a finite number, found {found}")
        if self.default is None:
            raise refusal
        try:
            return self.default(value)
        except TypeError as error:
            raise refusal from error

    def members(self, items: Iterable[tuple[object, object]]) -> dict[str, Any]:
        members = {}
        for key, item in items:
            name = key.value if isinstance(key, enum.Enum) else key
            if not isinstance(name, str):
                raise self.refusal("non_string_key", f"expected keys of type str, found {type(key).__name__}")
            if name in members:
                raise self.refusal("duplicate_key", "two keys are the same in JSON")
            members[name] = self.child(name, item)
        return members

    def child(self, step: str | int, value: object) -> Any:
        self.path.append(step)
        converted = self.convert(value)
        self.path.pop()
        return converted


def set_order(item: Any) -> tuple[int, Any]:
    """Numbers, then strings, then the rest by their JSON or their text: the same in every process."""
    if isinstance(item, int | float | str):
        return int(isinstance(item, str)), item
    try:
        return 2, json_of(item)
    except ConversationException:
        return 3, repr(item)
