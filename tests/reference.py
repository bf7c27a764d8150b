"""A slow, plain validator of the wire format that shares nothing with the Rust core."""

import base64
import re
import sys

ROLES = ("system", "user", "assistant", "tool")
STATUSES = ("pending", "streaming", "complete", "interrupted", "failed", "pending_approval")
DECISIONS = ("pending", "approved", "rejected")
BLANK = "".join(map(chr, [*range(9, 14), 0x20, 0x85, 0xA0, 0x1680, *range(0x2000, 0x200B)]))
BLANK += "\u2028\u2029\u202f\u205f\u3000\ufeff"


def _row(text):
    return dict(field.split(":") for field in text.split())


CONVERSATION = _row("schemaVersion:tag id:id metadata:map? messages:messages")
MESSAGE = _row("id:id role:role status:status metadata:map? parts:parts")
DATA = {
    "bytes": _row("kind:tag base64:base64"),
    "provider_reference": _row("kind:tag namespace:str+ id:str+"),
}
PARTS = {
    tag: _row(f"id:id type:tag {fields}")
    for tag, fields in {
        "text": "text:str metadata:map? providerOptions:map?",
        "reasoning": "text:str signature:str? metadata:map? providerOptions:map?",
        "image": "uri:str? mimeType:str? data:data? providerOptions:map?",
        "redacted_reasoning": "data:inline providerOptions:map?",
        "file": "uri:str? mimeType:str+ name:str? data:data? metadata:map? providerOptions:map?",
        "reasoning_file": "uri:str? mimeType:str+ name:str? data:data? providerOptions:map?",
        "source": "uri:str+ sourceId:str? title:str? metadata:map? providerMetadata:map?",
        "source-document": "sourceId:str? mediaType:str+ title:str+ name:str? providerMetadata:map?",
        "tool_call": "callId:str+ name:str+ arguments:map metadata:map? providerOptions:map? providerExecuted:flag?",
        "tool_result": """callId:str+ output:any isError:bool toolName:str? outputKind:str? preliminary:flag?
            isDynamic:flag? executionDeniedReason:str? executionDeniedApprovalId:str? metadata:map?
            providerOptions:map?""",
        "approval": """callId:str+ status:decision approvalId:str? toolName:str? argumentsFingerprint:str?
            policyVersion:str? metadata:map?""",
    }.items()
}


class Invalid(Exception):
    pass


def judge(document):
    """The verdict on a parsed document and, if it is valid, the document as it is written back."""
    if not isinstance(document, dict):
        return "validation_error", None
    version = document.get("schemaVersion")
    if type(version) is not int or version != 1:
        return "schema_error", None
    try:
        canonical = _record(document, CONVERSATION)
        check_references(canonical["messages"])
    except Invalid:
        return "validation_error", None
    return "ok", canonical


def check_references(messages):
    parts = [part for message in messages for part in message["parts"]]
    ids = [record["id"] for record in messages + parts]
    calls = [part["callId"] for part in parts if part["type"] == "tool_call"]
    _require(len(set(ids)) == len(ids) and len(set(calls)) == len(calls))
    _require(all(part["callId"] in calls for part in parts if part["type"] in ("tool_result", "approval")))
    for message in messages:
        if message["status"] == "pending_approval":
            _require(any(part["type"] == "approval" and part["status"] == "pending" for part in message["parts"]))


def _require(condition):
    if not condition:
        raise Invalid


def _tree(root):
    pending, count = [(root, 0)], 0
    while pending:
        value, depth = pending.pop()
        count += 1
        _require(depth <= 64 and count <= 10_000)
        if isinstance(value, dict | list):
            pending += [(item, depth + 1) for item in (value.values() if isinstance(value, dict) else value)]
        elif isinstance(value, int | float):
            _require(abs(value) <= sys.float_info.max)
    return root


def _record(record, fields):
    _require(isinstance(record, dict))
    written = _tree({key: value for key, value in record.items() if key not in fields})
    for key, kind in fields.items():
        if kind.endswith("?") and record.get(key) is None:
            continue
        _require(key in record)
        value = _field(kind.removesuffix("?"), record[key])
        if value or kind not in ("map?", "flag?"):
            written[key] = value
    return written


def _field(kind, value):
    match kind, value:
        case ("tag", _) | ("str", str()) | ("bool" | "flag", bool()):
            return value
        case "id", str() if value.strip(BLANK):
            return value
        case "str+", str() if value:
            return value
        case ("any", _) | ("map", dict()):
            return _tree(value)
        case "status", "pendingApproval":
            return "pending_approval"
        case _, str() if value in {"role": ROLES, "status": STATUSES, "decision": DECISIONS}.get(kind, ()):
            return value
        case "base64", str():
            return _base64(value)
        case ("data" | "inline", {"kind": "bytes"}) | ("data", {"kind": "provider_reference"}):
            return _record(value, DATA[value["kind"]])
        case "messages", list():
            return [_record(message, MESSAGE) for message in value]
        case "parts", list():
            return [_part(part) for part in value]
    raise Invalid


def _part(part):
    _require(isinstance(part, dict) and isinstance(part.get("type"), str))
    if part["type"] not in PARTS:
        _field("id", part.get("id"))
        return _tree(part)
    written = _record(part, PARTS[part["type"]])
    if part["type"] in ("image", "file", "reasoning_file"):
        _require(("uri" in written) != ("data" in written))
    return written


def _base64(text):
    text = re.sub("%3[dD]", "=", text).replace("-", "+").replace("_", "/")
    try:
        _require(base64.b64encode(base64.b64decode(text)).decode() == text)
    except ValueError:
        raise Invalid from None
    return text
