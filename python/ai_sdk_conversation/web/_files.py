"""The files in a conversation, whether they are parts or items of a tool's output."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote_to_bytes

from .. import Conversation, ConversationFileBytes, FilePart, ImagePart, Part, ReasoningFilePart, ToolResultPart, thaw
from .._shared.base64 import decode_any_base64
from .._shared.content import UNKNOWN_TYPE, base64_of, content_parts, text_or
from .._shared.embedded import whole_uri
from .._shared.native import sniffed
from .._shared.text import encoded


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
        return _at_uri(name, part.mime_type or "", part.uri)
    media_type = part.mime_type or sniffed(data.bytes) or UNKNOWN_TYPE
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
    media_type = text_or(item.get("mimeType"), "")
    if (text := base64_of(item)) is None:
        return _at_uri(name, media_type, text_or(item.get("uri"), "") or None)
    with suppress(ValueError):
        media_type = media_type or sniffed(decode_any_base64(text[:24])) or ""
    return File(name, media_type or UNKNOWN_TYPE, None, lambda: decode_any_base64(text))


def _at_uri(name: str, media_type: str, uri: str | None) -> File:
    """A `data:` URI holds its file, and any other only points to one."""
    if not (uri and (span := whole_uri(uri, is_uri=True))):
        return File(name, media_type, uri, None)
    declared = (span.header or "").partition(";")[0].strip().lower()

    def read() -> bytes:
        data = unquote_to_bytes(encoded(uri[span.body :]))
        return decode_any_base64(data.decode("ascii")) if span.is_base64 else data

    return File(name, media_type or declared or "text/plain", None, read)


def file_key(*numbers: int) -> str:
    """Names a file within its thread, by the positions of its message, its part and, in a result, its item."""
    return "/".join(map(str, numbers))


def held_files(conversation: Conversation) -> dict[str, File]:
    """The files whose bytes it holds, by their keys."""
    return {key: file for key, file in _shown(conversation) if isinstance(file, File) and file.read}


def _shown(conversation: Conversation) -> Iterator[tuple[str, object]]:
    for number, message in enumerate(conversation.messages):
        for position, part in enumerate(message.parts):
            if file := file_of(part):
                yield file_key(number, position), file
            elif isinstance(part, ToolResultPart) and part.output_kind == "content":
                yield from ((file_key(number, position, item), each) for item, each in enumerate(items_of(part)))
