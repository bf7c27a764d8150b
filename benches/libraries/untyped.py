"""orjson, ssrjson and the standard library: plain dicts and lists, and no schema."""

import json
from binascii import a2b_base64
from operator import itemgetter
from typing import Any

import orjson
import ssrjson

from . import FOLLOW_UP, Library, content_getters


def _attachment(part: dict[str, Any]) -> bytes | None:
    data = part.get("data")
    return a2b_base64(data["base64"]) if data and data["kind"] == "bytes" else None


_GETTERS = content_getters(itemgetter, _attachment)


def _read(conversation: dict[str, Any]) -> list[Any]:
    getters, other = _GETTERS, itemgetter("id")
    found = []
    for message in conversation["messages"]:
        found.append(message["role"])
        for part in message["parts"]:
            found.append(getters.get(part["type"], other)(part))
    return found


def _append(conversation: dict[str, Any]) -> dict[str, Any]:
    return conversation | {"messages": [*conversation["messages"], FOLLOW_UP]}


_encode = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode

LIBRARIES = {
    "orjson": Library(orjson.loads, orjson.dumps, _read, _append),
    "ssrjson": Library(ssrjson.loads, ssrjson.dumps_to_bytes, _read, _append),
    "json": Library(json.loads, lambda conversation: _encode(conversation).encode(), _read, _append),
}
