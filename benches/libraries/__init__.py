"""This package and its peers behind one interface."""

import platform
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module, metadata
from typing import Any

OURS, RAW = "ours", "msgspec.Raw"
TYPED_PEERS = ("msgspec", "pydantic")
EAGER_PEERS = (*TYPED_PEERS, "orjson", "ssrjson", "json")
LAZY_PEERS = (RAW, "pysimdjson")
NAMES = (OURS, *EAGER_PEERS, *LAZY_PEERS)
_MODULES = {
    OURS: "ours",
    "msgspec": "with_msgspec",
    "pydantic": "with_pydantic",
    "orjson": "untyped",
    "ssrjson": "untyped",
    "json": "untyped",
    RAW: "with_raw_messages",
    "pysimdjson": "with_simdjson",
}
_DISTRIBUTIONS = {OURS: "ai-sdk-conversation", RAW: "msgspec"}

FOLLOW_UP = {
    "id": "follow-up",
    "role": "user",
    "status": "complete",
    "parts": [{"id": "follow-up-text", "type": "text", "text": "And what happens next?"}],
}


@dataclass(frozen=True)
class Model:
    """The classes of a typed library."""

    conversation: Callable[..., Any]
    message: Callable[..., Any]
    parts: dict[str, type]  # by wire type
    data: Callable[[dict[str, Any]], Any]  # from a data object on the wire to a part's `data` argument
    decode: Callable[[dict[str, Any]], Any]
    encode: Callable[[Any], dict[str, Any]]
    takes_type: bool = False  # whether a part's constructor needs `type=`


@dataclass(frozen=True)
class Library:
    load: Callable[[bytes | str], Any]
    dump: Callable[[Any], bytes]
    append: Callable[[Any], Any] | None = None  # a new conversation that ends in FOLLOW_UP
    attachment: Callable[[Any], Any] | None = None  # a part's decoded bytes, or the namespace and id of its reference
    model: Model | None = None


def get(name: str) -> Library:
    """Imports on demand, so that a process which measures one library holds no other."""
    return import_module(f".{_MODULES[name]}", __name__).LIBRARIES[name]


@cache
def installed_version(name: str) -> str | None:
    if name == "json":
        return platform.python_version()
    try:
        return metadata.version(_DISTRIBUTIONS.get(name, name))
    except metadata.PackageNotFoundError:
        return None
