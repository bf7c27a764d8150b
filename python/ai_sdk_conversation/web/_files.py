"""The files in a conversation, whether they are parts or items of a tool's output."""

import base64
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .. import ConversationFileBytes, FilePart, ImagePart, Part, ReasoningFilePart, ToolResultPart, thaw
from .._shared.base64 import decode_any_base64
from .._shared.content import base64_of, content_parts, media_type_of, text_or


@dataclass(frozen=True)
class File:
    name: str
    media_type: str
    uri: str | None
    read: Callable[[], bytes] | None
    """None unless the conversation holds the bytes. Raises ValueError if they are malformed."""

    @property
    def is_safe_image(self) -> bool:
        """SVG is not, since it can hold a script."""
        return self.media_type in ("image/png", "image/jpeg", "image/gif", "image/webp")


def file_of(part: Part) -> File | None:
    if not isinstance(part, ImagePart | FilePart | ReasoningFilePart):
        return None
    name = "Image" if isinstance(part, ImagePart) else part.name or "File"
    if not isinstance(data := part.data, ConversationFileBytes):
        return File(name, part.mime_type or "", part.uri, None)
    start = "" if part.mime_type else base64.b64encode(data.bytes[:12]).decode()
    media_type = media_type_of({"mimeType": part.mime_type, "data": {"kind": "bytes", "base64": start}})
    return File(name, media_type, None, lambda: data.bytes)


def items_of(result: ToolResultPart) -> list[object]:
    """What a result shows, in order: each is a File or a JSON value."""
    if result.output_kind == "content" and (
        items := content_parts({"outputKind": "content", "output": thaw(result.output)})
    ):
        return list(map(_item, items))
    return [result.execution_denied_reason or result.output]


def _item(item: dict[str, Any]) -> object:
    """Nothing has checked the types of an item's members."""
    if item["type"] == "text":
        return item["text"]
    if item["type"] == "opaque":
        return item.get("raw")
    name = text_or(item.get("name"), item["type"].capitalize())
    media_type = media_type_of(item | {"mimeType": text_or(item.get("mimeType"), "")})
    if (text := base64_of(item)) is None:
        return File(name, media_type, text_or(item.get("uri"), "") or None, None)
    return File(name, media_type, None, lambda: decode_any_base64(text))


def file_at(part: Part, item: int | None) -> File | None:
    if item is None:
        return file_of(part)
    found = items_of(part)[item] if isinstance(part, ToolResultPart) else None
    return found if isinstance(found, File) else None
