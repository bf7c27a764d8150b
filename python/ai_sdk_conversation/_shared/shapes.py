"""The shapes in which programs put base64 in JSON. One rule serves trees, and JSON that is held as text."""

import base64
from collections.abc import Mapping
from typing import TypeAlias

from .native import declares_base64

Siblings: TypeAlias = Mapping[str, str | None]
"""The members of an object. A value is None unless it is a short string."""

# OpenAI's files and generated images, and Gemini's generated images and videos.
_ALWAYS = ("file_data", "b64_json", "partial_image_b64", "image_bytes", "imageBytes", "video_bytes", "videoBytes")
_MEDIA = ("image", "audio", "video")

KEYS = ("base64", "data", "blob", "result", *_ALWAYS)
"""The keys under which there can be base64."""

_WORDS = ("base64", "mime", "media_type", "mediatype", "inline_d", "inlined", "blob", "transcript", "image_gen")
HINTS = (*_WORDS, *_ALWAYS, *(kind + quote for kind in _MEDIA for quote in "\\'"))
"""A text that holds one of the shapes has one of these in its canonical JSON, in some letter case."""

_JPEG = tuple(f"/9j/{digit}" for digit in "wx234567/")  # the digit begins the first segment's marker
BASE64_SIGNATURES = ("iVBORw0KGgo", *_JPEG, "R0lGOD", "UklGR", "JVBERi0")
"""How such files begin in base64, by which they are known under any key."""


def data_object(data: bytes) -> dict[str, str]:
    return {"kind": "bytes", "base64": base64.b64encode(data).decode()}


def is_data_object(key: str | None, siblings: Siblings) -> bool:
    """Whether the string under `key` is the base64 of the wire format's own data object."""
    return key == "base64" and siblings.get("kind") in ("bytes", "base64")


def is_foreign_base64(key: str | None, siblings: Siblings, parent: object) -> bool:
    """Whether the string under `key` is declared as base64. `parent` is the key of the object that holds it."""
    return key in KEYS and declares_base64(
        key, siblings, parent if isinstance(parent, str) and parent.isascii() else ""
    )
