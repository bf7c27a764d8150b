"""The results that `extensions.tool_result` makes."""

from . import shapes
from .content import UNKNOWN_TYPE, Json
from .native import sniffed

OUTPUT_MARK = "x-output"
"""The extension field that says how to read such a result's output, all of which is the tool's own data."""
IS_JSON_TEXT = "isJsonText"
"""Its member which says that the output is the JSON text of a value too large for a tree."""


def file_part(data: bytes, media_type: str | None = None) -> Json:
    """The wire form of an image or a file that holds these bytes, without an id."""
    media_type = sniffed(data) or media_type or UNKNOWN_TYPE
    kind = "image" if media_type.startswith("image/") else "file"
    return {"type": kind, "mimeType": media_type, "data": shapes.data_object(data)}
