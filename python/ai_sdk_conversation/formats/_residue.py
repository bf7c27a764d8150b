"""What a source holds beyond what we would write for it.

A reader maps an object to our fields, has its format's writer render them, and keeps only the difference. So nothing
is lost, whatever a vendor adds, and nothing is stored twice. The difference sits among the record's hints:

- `+`: members that we would not write.
- `-`: members that the source lacked.
- `~`: members that it had with another value.
- `.`: the difference inside a member that is an object.
- `*`: that inside each item of a member that is an array of as many objects.

Those of `-`, `~` and `*` carry a guard, a hash of what we would have written. After an edit the guard no longer
matches, and the edit wins.
"""

import hashlib
import json
from typing import Any, TypeGuard

from .._shared.content import Json


def are_objects(value: object) -> TypeGuard[list[Json]]:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _guard(value: object) -> str:
    return hashlib.blake2b(json.dumps(value, sort_keys=True).encode(), digest_size=6).hexdigest()


def _same(a: Any, b: Any) -> bool:
    """Stricter than `==`, for which true is 1."""
    if a is b:
        return True
    if isinstance(a, dict):
        return isinstance(b, dict) and a.keys() == b.keys() and all(_same(a[key], b[key]) for key in a)
    if isinstance(a, list):
        return isinstance(b, list) and len(a) == len(b) and all(map(_same, a, b))
    return type(a) is type(b) and bool(a == b)


def difference(rendered: Json, source: Json) -> Json:
    residue: Json = {}
    for key, value in source.items():
        if key not in rendered:
            residue.setdefault("+", {})[key] = value
        elif (ours := rendered[key]) is value:
            continue
        elif isinstance(ours, dict) and isinstance(value, dict):
            if inner := difference(ours, value):
                residue.setdefault(".", {})[key] = inner
        elif _same(ours, value):
            continue
        elif are_objects(ours) and are_objects(value) and len(ours) == len(value):
            residue.setdefault("*", {})[key] = [_guard(ours), list(map(difference, ours, value))]
        else:
            residue.setdefault("~", {})[key] = [_guard(ours), value]
    for key in rendered:
        if key not in source:
            residue.setdefault("-", {})[key] = _guard(rendered[key])
    return residue


def restored(rendered: Json, residue: Json) -> Json:
    if not residue:
        return rendered
    result = dict(rendered)
    for key, guard in residue.get("-", {}).items():
        if key in result and _guard(result[key]) == guard:
            del result[key]
    for key, (guard, value) in residue.get("~", {}).items():
        if key in result and _guard(result[key]) == guard:
            result[key] = value
    for key, (guard, each) in residue.get("*", {}).items():
        if key in result and _guard(result[key]) == guard:
            result[key] = list(map(restored, result[key], each))
    for key, inner in residue.get(".", {}).items():
        if isinstance(result.get(key), dict):
            result[key] = restored(result[key], inner)
    for key, value in residue.get("+", {}).items():
        result.setdefault(key, value)
    return result


def quotes_source(hints: Json) -> bool:
    """Whether it holds values of the source, which can be anything, beyond our own flags and guards."""
    return "+" in hints or "~" in hints or "." in hints or "*" in hints


def added_keys(residue: Json) -> list[str]:
    """The source's own fields that hold something."""
    own = [key for key, value in residue.get("+", {}).items() if value not in (None, "", [], {})]
    return own + [f"{key}.{inner}" for key, below in residue.get(".", {}).items() for inner in added_keys(below)]
