"""The shapes in which programs put base64 in JSON. One rule serves trees, and JSON that is held as text."""

import base64
import re
from collections.abc import Mapping
from typing import TypeAlias

Siblings: TypeAlias = Mapping[str, str | None]
"""The members of an object. A value is None unless it is a short string."""

# OpenAI's files and generated images, and Gemini's generated images and videos.
_ALWAYS = ("file_data", "b64_json", "partial_image_b64", "image_bytes", "imageBytes", "video_bytes", "videoBytes")
_MEDIA_TYPE_KEYS = ("mimeType", "mime_type", "mediaType", "media_type")
_MEDIA = ("image", "audio", "video")
_DATA_PARENTS = ("inline_data", "inlineData", "input_audio", "audio")

KEYS = ("base64", "data", "blob", "result", *_ALWAYS)
"""The keys under which there can be base64."""

_WORDS = ("base64", "mime", "media_type", "mediatype", "inline_d", "inlined", "blob", "transcript", "image_gen")
HINTS = (*_WORDS, *_ALWAYS, *(kind + quote for kind in _MEDIA for quote in "\\'"))
"""A text that holds one of the shapes has one of these in its canonical JSON, in some letter case."""

_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    "audio/wav": rb"RIFF....WAVE",
    "application/pdf": rb"%PDF-",
}
_JPEG = tuple(f"/9j/{digit}" for digit in "wx234567/")  # the digit begins the first segment's marker
BASE64_SIGNATURES = ("iVBORw0KGgo", *_JPEG, "R0lGOD", "UklGR", "JVBERi0")
"""How such files begin in base64, by which they are known under any key."""


def sniffed(data: bytes) -> str | None:
    """The media type of the usual formats, from their first bytes."""
    return next((name for name, start in _SIGNATURES.items() if re.match(start, data, re.DOTALL)), None)


def data_object(data: bytes) -> dict[str, str]:
    return {"kind": "bytes", "base64": base64.b64encode(data).decode()}


def is_data_object(key: str | None, siblings: Siblings) -> bool:
    """Whether the string under `key` is the base64 of the wire format's own data object."""
    return key == "base64" and siblings.get("kind") in ("bytes", "base64")


def is_foreign_base64(key: str | None, siblings: Siblings, parent: object) -> bool:
    """Whether the string under `key` is declared as base64. `parent` is the key of the object that holds it."""
    kind, is_typed = siblings.get("type"), any(each in siblings for each in _MEDIA_TYPE_KEYS)
    match key:
        case "data" if "text" in (kind, siblings.get("source_type")):
            return False
        case "data":
            return (
                is_typed  # MCP's content, Gemini's blobs and pydantic-ai's BinaryContent
                or kind in ("base64", *_MEDIA)  # Anthropic's sources
                or siblings.get("source_type") == "base64"  # LangChain's older blocks
                or parent in _DATA_PARENTS
                or "transcript" in siblings  # OpenAI's spoken replies
            )
        case "base64":  # LangChain's blocks
            return is_typed or kind in ("file", "text-plain", *_MEDIA)
        case "blob":  # MCP's resources
            return is_typed or "uri" in siblings
        case "result":
            return kind == "image_generation_call"
    return key in _ALWAYS


def declared_type(siblings: Siblings) -> str | None:
    return next(filter(None, map(siblings.get, _MEDIA_TYPE_KEYS)), None)
