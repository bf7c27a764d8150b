"""Any value of a source as a tree that a snapshot can hold, and back. `x-was` marks what was changed:

- A data object with `x-was` was a string: that prefix, then the base64. So `blobs` finds it.
- `{"x-was": null, "json": text, "data": [...]}` was past the limits on trees. Its data objects stay outside the text,
  where `{"x-was": index}` stands for each.
- `{"x-was": false, "members": [[key, value], ...]}` was an object that has this key itself.
"""

import json
import re
from collections.abc import Sequence
from typing import Any

from .. import ConversationException, ConversationValidationException, ToolResultPart
from .native import json_of

MARK = "x-was"
DATA_URL = re.compile(r"data:([^,]{0,200});base64,")
# Keys that stand beside a bare base64 `data`: in Anthropic's sources, OpenAI's audio and Bit's attachments.
_BESIDE_BASE64 = ("media_type", "format", "transcript", "attachmentId", "mimeType", "mime_type")
_ALWAYS_BASE64 = ("file_data", "b64_json")
_MAY_NEED_MARKS = re.compile(rb'"(?:data[":]|file_data"|b64_json"|x-was")')
_ROOM = [0] * 16


def fits(value: object) -> bool:
    """Whether it can be a tree, or one of a few members of a tree."""
    try:
        ToolResultPart(id="-", call_id="-", output=[value, _ROOM])
    except ConversationException:
        return False
    return True


def pack(value: Any) -> Any:
    if fits(value) and not _MAY_NEED_MARKS.search(json_of(value)):
        return value
    marked = _marked(value)
    return marked if fits(marked) else collapsed(marked)


def _marked(value: Any, is_base64: bool = False) -> Any:
    if isinstance(value, str):
        if url := DATA_URL.match(value):
            return _data_object(url[0], value[url.end() :])
        return _data_object("", value) if is_base64 and value and ":" not in value else value
    if isinstance(value, list | tuple):
        return list(map(_marked, value))
    if not isinstance(value, dict):
        return value
    if not all(isinstance(key, str) for key in value):
        raise ConversationValidationException.at("$", "expected keys of type str", "non_string_key")
    kind = value.get("type")
    has_bytes = kind == "base64" or (kind in (None, "image", "audio") and any(key in value for key in _BESIDE_BASE64))
    marked = {key: _marked(item, key in _ALWAYS_BASE64 or (key == "data" and has_bytes)) for key, item in value.items()}
    # A residue keeps base64 that is not spelled as we would, away from the keys that say what it is.
    if isinstance(changed := marked.get("~"), dict):
        for key in ("data", *_ALWAYS_BASE64):
            match changed.get(key):
                case [guard, str(text)]:
                    changed[key] = [guard, _marked(text, is_base64=True)]
    return {MARK: False, "members": list(map(list, marked.items()))} if MARK in value else marked


def _data_object(prefix: str, base64: str) -> dict[str, str]:
    return {MARK: prefix, "kind": "base64", "base64": base64}


def _text(value: object) -> str:
    try:
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    except (TypeError, ValueError) as error:
        raise ConversationValidationException.at("$", str(error), "not_json") from None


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


def unpack(value: Any, data: Sequence[Any] = ()) -> Any:
    """The value that was packed. Where bytes were stripped or externalized, their URI stands in for them."""
    if isinstance(value, list):
        return [unpack(item, data) for item in value]
    if not isinstance(value, dict):
        return value
    match value:
        case {"x-was": str(prefix), "kind": "base64", "base64": str(base64)}:
            return prefix + base64
        case {"x-was": str(), "kind": "url", "url": url}:
            return url
        case {"x-was": False, "members": list(members)}:
            return dict(unpack(members, data))
        case {"x-was": None, "json": str(text), "data": list(hoisted)}:
            return unpack(json.loads(text), unpack(hoisted, data))
        case {"x-was": int(index)} if data:
            return data[index]
    return {key: unpack(item, data) for key, item in value.items()}
