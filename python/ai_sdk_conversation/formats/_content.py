"""What the formats' readers and writers share about content. A part here is its wire form: a plain dict."""

import base64
import json
from typing import Any

from .._base64 import decode_any_base64
from .._calls import INPUT_PENDING
from .._packing import DATA_URL, fits
from ._residue import Json

RAW_INPUT = "rawInput"
FILE_TYPES = ("image", "file", "reasoning_file")
UNKNOWN_TYPE = "application/octet-stream"

compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def text_or(value: object, fallback: str) -> str:
    return value if isinstance(value, str) and value else fallback


def object_or_empty(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def present(**members: Any) -> Json:
    return {key: value for key, value in members.items() if value is not None}


def strings(**members: Any) -> Json:
    return {key: value for key, value in members.items() if isinstance(value, str)}


def opaque(provider: str, raw: object) -> Json:
    """The Dart SDK's part for what only one provider understands."""
    return {"type": "opaque", "provider": provider, "raw": raw}


def inline_data(text: object) -> Json | None:
    """A data object of base64 in any usual spelling, or None if it is not that."""
    if not isinstance(text, str):
        return None
    try:
        data = decode_any_base64(text)
    except ValueError:
        return None
    return {"kind": "bytes", "base64": base64.b64encode(data).decode()}


def opaque_bytes(text: str, hints: Json) -> Json:
    """A provider's token as a data object: decoded if it is plain base64, and otherwise as its own UTF-8."""
    if (data := inline_data(text)) and data["base64"] == text:
        return data
    hints["is_text"] = True
    return {"kind": "bytes", "base64": base64.b64encode(text.encode("utf-8", "surrogatepass")).decode()}


def opaque_text(part: Json, hints: Json) -> str:
    text: str = part["data"]["base64"]
    return base64.b64decode(text).decode("utf-8", "replace") if hints.get("is_text") else text


def located(url: str) -> Json:
    """The fields of a file at `url`, which for a data URL are its bytes."""
    if (match := DATA_URL.match(url)) and (data := inline_data(url[match.end() :])):
        return {"mimeType": match[1] or UNKNOWN_TYPE, "data": data}
    return {"uri": url}


def base64_of(part: Json) -> str | None:
    data = part.get("data") or {}
    return data.get("base64") if data.get("kind") in ("bytes", "base64") else None


def reference_of(part: Json, namespace: str) -> str | None:
    data = part.get("data") or {}
    return data["id"] if data.get("kind") == "provider_reference" and data["namespace"] == namespace else None


def reference(namespace: str, id: str) -> Json:
    return {"kind": "provider_reference", "namespace": namespace, "id": id}


def media_type_of(part: Json) -> str:
    """Providers demand a media type, and our images need not have one."""
    signatures = {"iVBORw0KGgo": "image/png", "/9j/": "image/jpeg", "R0lGOD": "image/gif", "UklGR": "image/webp"}
    sniffed = (name for start, name in signatures.items() if (base64_of(part) or "").startswith(start))
    return part.get("mimeType") or next(sniffed, UNKNOWN_TYPE)


def url_of(part: Json) -> str | None:
    data = base64_of(part)
    return part.get("uri") if data is None else f"data:{media_type_of(part)};base64,{data}"


def arguments_fields(arguments: object) -> Json:
    """The fields of a call. What is no object, or too large to be one here, is kept as text and cannot be run."""
    if isinstance(arguments, dict) and fits(arguments):
        return {"arguments": arguments}
    return incomplete(compact(arguments))


def incomplete(text: str) -> Json:
    return {"arguments": {}, INPUT_PENDING: True, RAW_INPUT: text}


def raw_input_of(call: Json) -> str | None:
    is_incomplete = call.get(INPUT_PENDING) and not call["arguments"]
    return text_or(call.get(RAW_INPUT), "") if is_incomplete else None


def parsed(text: str) -> Any:
    """The JSON value of `text`, or `...` if it has none."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return ...


# The items of a `content` output look like parts, but the Dart SDK gives some fields other names.
_ITEM_NAMES = {"mimeType": "mediaType", "name": "filename"}


def content_output(parts: list[Json]) -> Json:
    items = []
    for number, part in enumerate(parts):
        item = {"id": f"tool-output-{number}"} | {_ITEM_NAMES.get(key, key): value for key, value in part.items()}
        if "uri" in item:
            item["data"] = {"kind": "url", "url": item.pop("uri")}
        items.append(item)
    return {"output": items, "outputKind": "content"}


def content_parts(result: Json) -> list[Json] | None:
    """The items of a `content` output as parts. Nothing has checked them, so one that is malformed is opaque."""
    if result.get("outputKind") != "content" or not isinstance(result["output"], list):
        return None
    return list(map(_item_as_part, result["output"]))


def _item_as_part(item: Any) -> Json:
    match item:
        case {"type": "text", "text": str()} | {"type": "opaque"}:
            return dict(item)
        case {"type": "image" | "file", "data": data}:
            part = {key: value for key, value in item.items() if key not in ("data", *_ITEM_NAMES.values())}
            part |= strings(**{ours: item.get(theirs) for ours, theirs in _ITEM_NAMES.items()})
            match data:
                case {"kind": "url", "url": str(url)}:
                    return part | {"uri": url}
                case {"kind": "bytes" | "base64", "base64": str()}:
                    return part | {"data": data}
                case {"kind": "provider_reference", "namespace": str(), "id": str()}:
                    return part | {"data": data}
    return opaque("", item)


def output_text(result: Json) -> str:
    output = result["output"]
    if result.get("outputKind") == "execution_denied":
        return text_or(result.get("executionDeniedReason"), "The call was denied.")
    if output is None and result.get("outputKind") in ("text", "error_text"):
        return ""
    return output if isinstance(output, str) else compact(output)
