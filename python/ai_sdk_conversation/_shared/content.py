"""Files, and the items of a tool's `content` output. A part here is its wire form: a plain dict."""

from typing import Any, TypeAlias

Json: TypeAlias = dict[str, Any]

UNKNOWN_TYPE = "application/octet-stream"

STORED = "aiconv-blob:"
"""How the URI of externalized bytes begins."""
STRIPPED = "aiconv-stripped:"
"""How the URI of dropped bytes begins."""


def text_or(value: object, fallback: str) -> str:
    return value if isinstance(value, str) and value else fallback


def object_or_empty(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def strings(**members: Any) -> Json:
    return {key: value for key, value in members.items() if isinstance(value, str)}


def opaque(provider: str, raw: object) -> Json:
    """The Dart SDK's part for what only one provider understands."""
    return {"type": "opaque", "provider": provider, "raw": raw}


def base64_of(part: Json) -> str | None:
    data = part.get("data") or {}
    return data.get("base64") if data.get("kind") in ("bytes", "base64") else None


# The items of a `content` output look like parts, but the Dart SDK gives some fields other names.
_ITEM_NAMES = {"mimeType": "mediaType", "name": "filename"}


def content_item(part: Json, number: int) -> Json:
    item = {"id": f"tool-output-{number}"} | {_ITEM_NAMES.get(key, key): value for key, value in part.items()}
    if "uri" in item and item.get("type") != "text":
        item["data"] = {"kind": "url", "url": item.pop("uri")}
    return item


def content_parts(result: Json) -> list[Json] | None:
    """The items of a `content` output as parts. Nothing has checked them, so one that is malformed is opaque."""
    if result.get("outputKind") != "content" or not isinstance(result["output"], list):
        return None
    return list(map(item_as_part, result["output"]))


def item_as_part(item: Any) -> Json:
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
