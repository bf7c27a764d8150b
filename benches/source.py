"""Compiling the loops that read and build a conversation.

An app spells out its attributes and keywords. `getattr` and `**fields` would slow the fastest library most, and a
user's snapshots may hold any fields, so the loops are written as source for the snapshots at hand.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from textwrap import indent
from typing import Any


@dataclass(frozen=True)
class Branch:
    condition: str
    body: str


@cache
def snake_case(key: str) -> str:
    return re.sub("[A-Z]", lambda capital: "_" + capital[0].lower(), key)


def if_chain(branches: Iterable[Branch], *, depth: int) -> str:
    """An `if` and its `elif`s, indented to that depth."""
    chain = "el".join(f"if {branch.condition}:\n{indent(branch.body, '    ')}\n" for branch in branches)
    return indent(chain or "pass", "    " * depth)


def function(name: str, source: str, names: dict[str, Any]) -> Callable[..., Any]:
    """The function of that name in the source, with `names` as its globals."""
    scope = dict(names)
    exec(compile(source, f"<{name}>", "exec"), scope)
    return scope[name]
