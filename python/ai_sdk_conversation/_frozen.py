"""What a JSON tree reads as. These are a guard rail: a snapshot's own bytes are the truth.

The core fills these classes through the C API of `dict`, `list` and `tuple`,
and checks on import that they extend those.
"""

from __future__ import annotations

# Importing `typing` would take longer than importing this whole package.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any, NoReturn, Self


def _refuse(self: object, *args: object, **kwargs: object) -> NoReturn:
    raise TypeError(f"a {type(self).__name__} cannot be changed; thaw() makes a copy that can")


class FrozenDict(dict[str, "Any"]):
    """A JSON object: a dict that cannot be changed, and can be hashed."""

    __slots__ = ()

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        self = dict.__new__(cls)
        dict.__init__(self, *args, **kwargs)
        return self

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        """Takes what `dict` takes."""

    @classmethod
    def fromkeys(cls, keys: Iterable[str], value: Any = None, /) -> Self:  # type: ignore[override]
        """Return a FrozenDict with `value` for each key."""
        return cls(dict.fromkeys(keys, value))

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (dict(self),)

    if TYPE_CHECKING:
        # A checker flags a call of None, where it would take a method that never returns for the end of the block.
        __setitem__: None  # type: ignore[assignment]
        __delitem__: None  # type: ignore[assignment]
        __ior__: None  # type: ignore[assignment]
        clear: None  # type: ignore[assignment]
        pop: None  # type: ignore[assignment]
        popitem: None  # type: ignore[assignment]
        setdefault: None  # type: ignore[assignment]
        update: None  # type: ignore[assignment]
    else:
        __setitem__ = __delitem__ = __ior__ = _refuse
        clear = pop = popitem = setdefault = update = _refuse


class FrozenList(list["Any"]):
    """A JSON array: a list that cannot be changed, and can be hashed."""

    __slots__ = ()

    def __new__(cls, iterable: Iterable[Any] = (), /) -> Self:
        self = list.__new__(cls)
        list.__init__(self, iterable)
        return self

    def __init__(self, iterable: Iterable[Any] = (), /) -> None:
        """Takes what `list` takes."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(tuple(self))

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (list(self),)

    if TYPE_CHECKING:
        __setitem__: None  # type: ignore[assignment]
        __delitem__: None  # type: ignore[assignment]
        __iadd__: None  # type: ignore[assignment]
        __imul__: None  # type: ignore[assignment]
        append: None  # type: ignore[assignment]
        clear: None  # type: ignore[assignment]
        extend: None  # type: ignore[assignment]
        insert: None  # type: ignore[assignment]
        pop: None  # type: ignore[assignment]
        remove: None  # type: ignore[assignment]
        reverse: None  # type: ignore[assignment]
        sort: None  # type: ignore[assignment]
    else:
        __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse
        append = clear = extend = insert = pop = remove = reverse = sort = _refuse


class Records(tuple["Any", ...]):
    """An immutable sequence of messages or parts. It equals a list or a tuple of equal items.

    Pickles name this class, so it stays in this module.
    """

    __slots__ = ()

    def __getitem__(self, index: Any) -> Any:
        item = tuple.__getitem__(self, index)
        return Records(item) if isinstance(index, slice) else item

    def __eq__(self, other: object) -> bool:
        return tuple.__eq__(self, tuple(other) if isinstance(other, list) else other)

    __ne__ = object.__ne__

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __add__(self, other: Any) -> Any:
        return Records((*self, *other)) if isinstance(other, list | tuple) else NotImplemented

    def __radd__(self, other: Any) -> Any:
        # Not for a list: `items += records` would then rebind the name instead of extending the list.
        return Records((*other, *self)) if isinstance(other, tuple) else NotImplemented

    def __reduce__(self) -> tuple[object, ...]:
        return Records, (tuple(self),)

    def __repr__(self) -> str:
        more = [f"<{len(self) - 3} more>"] if len(self) > 3 else []
        return f"[{', '.join([*map(repr, self[:3]), *more])}]"


def thaw(value: Any) -> Any:
    """Return a JSON value as plain dicts and lists that share nothing with it."""
    if isinstance(value, dict):
        return {key: thaw(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [thaw(item) for item in value]
    return value
