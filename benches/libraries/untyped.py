"""orjson, ssrjson and the standard library: plain dicts and lists, and no schema."""

import json
from binascii import a2b_base64
from typing import Any

import orjson
import ssrjson

from . import FOLLOW_UP, Library


def _attachment(part: dict[str, Any]) -> Any:
    if not (data := part.get("data")):
        return None
    return a2b_base64(data["base64"]) if data["kind"] == "bytes" else (data["namespace"], data["id"])


def _append(conversation: dict[str, Any]) -> dict[str, Any]:
    return conversation | {"messages": [*conversation["messages"], FOLLOW_UP]}


_encode = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode

LIBRARIES = {
    "orjson": Library(orjson.loads, orjson.dumps, _append, _attachment),
    "ssrjson": Library(ssrjson.loads, ssrjson.dumps_to_bytes, _append, _attachment),
    "json": Library(json.loads, lambda conversation: _encode(conversation).encode(), _append, _attachment),
}
