"""Pickles of frozen dataclasses that stay readable as the classes gain fields."""

from dataclasses import MISSING, fields
from typing import Any, TypeVar

T = TypeVar("T", bound=type)

ADDED = {"is_added": True}
"""The metadata of a field that the pickles of version 1, which go by position, do not have. It needs a default."""


def pickled_by_name(cls: T) -> T:
    def get_state(self: Any) -> dict[str, object]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def set_state(self: Any, state: Any) -> None:
        if isinstance(state, list):
            state = dict(zip((each.name for each in fields(self) if each.metadata != ADDED), state, strict=True))
        for each in fields(self):
            default = each.default if each.default_factory is MISSING else each.default_factory()
            object.__setattr__(self, each.name, state.get(each.name, default))

    for name, method in ("__getstate__", get_state), ("__setstate__", set_state):
        setattr(cls, name, method)
    return cls
