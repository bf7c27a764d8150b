"""An app's own types as parts."""

from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import partial
from typing import Any, TypeVar

from .. import ConversationPart, UnknownPart, thaw
from .._shared.runs import RUN_TYPE
from . import _artifacts, _builtin, _runs
from ._from_json import from_json_value, require_round_trip
from ._to_json import is_model, to_json_value

T = TypeVar("T")


@dataclass(frozen=True)
class _Entry:
    type_name: str
    cls: type
    to_json: Callable[[Any], object] | None
    from_json: Callable[[Any], object] | None


_BUILT_IN = (
    _Entry(_artifacts.TYPE, _artifacts.ArtifactVersion, _builtin.to_wire, _artifacts.from_wire),
    _Entry(RUN_TYPE, _runs.AgentRun, _runs.to_wire, _runs.from_wire),
)


class PartRegistry:
    """Turns an app's objects into parts and back. Each registry knows ArtifactVersion and AgentRun from the start.

    An object travels as an UnknownPart with its JSON under `data`, so every other reader keeps it intact.
    """

    def __init__(self) -> None:
        self._by_name = {entry.type_name: entry for entry in _BUILT_IN}
        self._by_class = {entry.cls: entry for entry in _BUILT_IN}

    def register(
        self,
        type_name: str,
        cls: type[T],
        *,
        to_json: Callable[[T], object] | None = None,
        from_json: Callable[[Any], T] | None = None,
    ) -> None:
        """Give a class its part type, such as "x-chart".

        A dataclass or a pydantic model needs no converters: it is written by `to_json_value`, and read by its
        annotations. `from_json` gets plain JSON values, and raises if they do not fit.
        """
        _part(type_name, "-", None)
        if not isinstance(cls, type):
            raise TypeError(f"expected a class, found {type(cls).__name__}")
        if not (is_dataclass(cls) or is_model(cls) or (to_json and from_json)):
            raise TypeError(f"{cls.__name__} is no dataclass or pydantic model, so it needs to_json and from_json")
        if known := self._by_name.get(type_name) or self._by_class.get(cls):
            if (known.type_name, known.cls, to_json, from_json) == (type_name, cls, None, None):
                return
            raise ValueError(f"{known.cls.__name__} is already registered as {known.type_name!r}")
        self._by_name[type_name] = self._by_class[cls] = _Entry(type_name, cls, to_json, from_json)

    def snapshot(self, obj: object, *, id: str) -> UnknownPart:
        """Return a registered object as a part. Raises TypeError for one that would not come back the same."""
        if not (entry := self._by_class.get(type(obj))):
            raise TypeError(f"{type(obj).__name__} is not registered")
        part = _part(entry.type_name, id, to_json_value(entry.to_json(obj) if entry.to_json else obj))
        if entry.from_json is None:
            try:
                require_round_trip(entry.cls, obj, thaw(part.raw["data"]))
            except ValueError as error:
                reason = f"this {entry.cls.__name__} cannot be read back by its annotations ({error})"
                raise TypeError(f"{reason}: correct them, or register it with from_json") from error
        return part

    def restore(self, part: ConversationPart) -> Any:
        """Return the object that a part holds. A part that is not registered, or does not fit, is returned as it is."""
        if not isinstance(part, UnknownPart) or not (entry := self._by_name.get(part.type)):
            return part
        read = entry.from_json or partial(from_json_value, entry.cls)
        try:
            return read(thaw(part.raw["data"]))
        except Exception:  # an app's converter may refuse data in any way it likes
            return part


def _part(type_name: str, id: str, data: object) -> UnknownPart:
    return UnknownPart(id=id, type=type_name, raw={"id": id, "type": type_name, "data": data})
