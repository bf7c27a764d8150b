"""What the formats' readers and writers share about content. A part here is its wire form: a plain dict."""

import base64
import json
from typing import Any

from .._shared.base64 import decode_any_base64
from .._shared.calls import INPUT_PENDING, RAW_INPUT
from .._shared.content import UNKNOWN_TYPE, Json, base64_of, media_type_of, text_or
from .._shared.packing import DATA_URL, fits

FILE_TYPES = ("image", "file", "reasoning_file")

compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def present(**members: Any) -> Json:
    return {key: value for key, value in members.items() if value is not None}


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


def reference_of(part: Json, namespace: str) -> str | None:
    data = part.get("data") or {}
    return data["id"] if data.get("kind") == "provider_reference" and data["namespace"] == namespace else None


def reference(namespace: str, id: str) -> Json:
    return {"kind": "provider_reference", "namespace": namespace, "id": id}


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


def output_text(result: Json) -> str:
    output = result["output"]
    if result.get("outputKind") == "execution_denied":
        return text_or(result.get("executionDeniedReason"), "The call was denied.")
    if output is None and result.get("outputKind") in ("text", "error_text"):
        return ""
    return output if isinstance(output, str) else compact(output)
