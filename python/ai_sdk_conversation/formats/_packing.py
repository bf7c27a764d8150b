"""Any value of a source as a tree that a snapshot can hold, and back. `x-was` marks what was changed:

- A data object with `x-was` was a string: that prefix, then the base64. So `blobs` finds it.
- `{"x-was": null, "json": text, "data": [...]}` was past the limits on trees. Its data objects stay outside the text.
"""

import json
import re
from collections.abc import Callable
from typing import Any

from .. import ConversationException, ConversationValidationException, ToolResultPart, _core

MARK = "x-was"
DATA_URL = re.compile(r"data:([^,]{0,200});base64,")
# Keys that stand beside a bare base64 `data`: in Anthropic's sources, OpenAI's audio and Bit's attachments.
_BESIDE_BASE64 = ("media_type", "format", "transcript", "attachmentId", "mimeType", "mime_type")
_ROOM = [0] * 16


def fits(value: object) -> bool:
    """Whether it can be a tree, or one of a few members of a tree."""
    try:
        ToolResultPart(id="-", call_id="-", output=[value, _ROOM])
    except ConversationException:
        return False
    return True


def pack(value: Any) -> Any:
    if fits(value) and b"data" not in (text := _core._json(value)) and MARK.encode() not in text:
        return value
    marked = _marked(value)
    return marked if fits(marked) else collapsed(marked)


def _marked(value: Any) -> Any:
    if isinstance(value, str):
        url = DATA_URL.match(value)
        return _data_object(url[0], value[url.end() :]) if url else value
    if isinstance(value, list | tuple):
        return list(map(_marked, value))
    if not isinstance(value, dict):
        return value
    if not all(isinstance(key, str) for key in value):
        raise ConversationValidationException("$: expected keys of type str", "non_string_key")
    if MARK in value:
        return {MARK: False, "json": _text(value)}
    marked = {key: _marked(item) for key, item in value.items()}
    data, kind = marked.get("data"), value.get("type")
    is_binary = kind == "base64" or (kind is None and any(key in value for key in _BESIDE_BASE64))
    if is_binary and isinstance(data, str) and data:
        marked["data"] = _data_object("", data)
    return marked


def _data_object(prefix: str, base64: str) -> dict[str, str]:
    return {MARK: prefix, "kind": "base64", "base64": base64}


def _text(value: object) -> str:
    try:
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    except (TypeError, ValueError) as error:
        raise ConversationValidationException(f"$: {error}", "not_json") from None


def collapsed(marked: Any) -> Any:
    data: list[Any] = []

    def hoisted(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(hoisted, value))
        if not isinstance(value, dict):
            return value
        is_data = value.get("kind") in ("bytes", "base64") and isinstance(value.get("base64"), str)
        # Four nodes each, of the tree's ten thousand.
        if is_data and len(value) <= 3 and len(data) < 2000 and all(isinstance(x, str) for x in value.values()):
            data.append(value)
            return {MARK: len(data) - 1}
        return {key: hoisted(item) for key, item in value.items()}

    return {MARK: None, "json": _text(hoisted(marked)), "data": data}


def unpack(value: Any, on_missing: Callable[[], object], data: Any = ()) -> Any:
    """`on_missing` is told of bytes that were stripped or externalized, whose URI then stands in for them."""
    if isinstance(value, list):
        return [unpack(item, on_missing, data) for item in value]
    if not isinstance(value, dict):
        return value
    match value.get(MARK, ...):
        case str(prefix) if value.get("kind") == "base64":
            return prefix + value["base64"]
        case str():
            on_missing()
            return value.get("url")
        case False:
            return json.loads(value["json"])
        case None:
            return unpack(json.loads(value["json"]), on_missing, value["data"])
        case int(index):
            return unpack(data[index], on_missing)
    return {key: unpack(item, on_missing, data) for key, item in value.items()}
