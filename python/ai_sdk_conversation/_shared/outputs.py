"""The results that `extensions.tool_result` makes, as an export needs to know them."""

import json
from collections.abc import Iterator

from .. import Part
from . import shapes
from .content import UNKNOWN_TYPE, Json, content_output, object_or_empty
from .edits import Edit, edited
from .native import json_of
from .payloads import BYTES, Payload, payloads_at, replaced
from .places import Place, places_in

OUTPUT_MARK = "x-output"
"""The extension field that says how to read such a result's output, all of which is the tool's own data."""
IS_JSON_TEXT = "isJsonText"
"""Its member which says that the output is the JSON text of a value too large for a tree."""

_FEW_BYTES = 256


def file_part(data: bytes, media_type: str | None = None) -> Json:
    """The wire form of an image or a file that holds these bytes, without an id."""
    media_type = shapes.sniffed(data) or media_type or UNKNOWN_TYPE
    kind = "image" if media_type.startswith("image/") else "file"
    return {"type": kind, "mimeType": media_type, "data": shapes.data_object(data)}


def attachments_at(place: Place, *, is_json_text: bool = False) -> Iterator[tuple[Payload, Json]]:
    """The bytes in an output that a model should get as files, each with that file.

    Bytes inside a text of the tool's own, such as a page or a program, are part of that text. A few bytes of no known
    type, such as a key in a database, are a value like any other.
    """
    if place.path[0] != "output":
        return
    declared = shapes.declared_type(place.string.siblings()) if place.key in shapes.KEYS else None
    for payload in payloads_at(place):
        if payload.data and (is_json_text or payload.is_whole):
            file = file_part(payload.data, (payload.header or "").partition(";")[0].strip().lower() or declared)
            if file["mimeType"] != UNKNOWN_TYPE or len(payload.data) > _FEW_BYTES:
                yield payload, file


def with_files_attached(result: Part) -> Json:
    """The fields of a `content` output: the result's text with a label for each file in it, and then the files.

    A model can make nothing of base64 in a text. There are no fields if the output has no files.
    """
    is_json_text = bool(object_or_empty(result.extra[OUTPUT_MARK]).get(IS_JSON_TEXT))
    files: list[Json] = []
    edits: list[Edit] = []
    for place in places_in(result, BYTES):
        labels = []
        for payload, file in attachments_at(place, is_json_text=is_json_text):
            files.append(file)
            labels.append((payload.span, f"[attachment {len(files)}: {file['mimeType']}, {len(payload.data)} bytes]"))
        if labels:
            edits.append(place.rewritten(replaced(place, labels)))
    if not files:
        return {}
    output = json.loads(json_of(edited(result, edits)))["output"]
    text = output if isinstance(output, str) else json.dumps(output, ensure_ascii=False, separators=(",", ":"))
    return content_output([{"type": "text", "text": text}, *files])
