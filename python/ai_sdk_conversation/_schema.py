"""The JSON Schema of the wire format, made from the core's field table.

The row `TextPart` gives {"type": "object", "properties": {"id": …, "type": {"const": "text"}, …}, "required": […]}.
A definition names another through `refer`, so that pydantic can put them where its own document keeps them.
"""

from __future__ import annotations

from ._core import _MAX_TREE_DEPTH, _MAX_TREE_NODES, SCHEMA_VERSION, _table

# Importing `typing` would take longer than importing this whole package.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeAlias

    Schema: TypeAlias = dict[str, Any]
    Refer: TypeAlias = Callable[[str], Schema]

_ANY_PART = "ConversationPart"
_INLINE, _REFERENCE = "ConversationFileBytes", "ConversationFileProviderReference"

_NOT_BLANK = r"[^\t-\r \u0085\u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff]"
# Groups of four are left out of the pattern: a repeated group overflows some validators' stacks on a large file.
_BASE64 = r"^[A-Za-z0-9+/_-]*([AQgw](=|%3[Dd]){2}|[AEIMQUYcgkosw048](=|%3[Dd]))?$"

_UNSAID = (
    "A snapshot of an AI conversation. Keys that are not listed are extension fields, and are kept. "
    "JSON Schema cannot express these rules, which the codec also checks: "
    "no two messages or parts share an id; no two tool calls share a callId; "
    "a result or an approval has the callId of a tool call; "
    f"free-form JSON has at most {_MAX_TREE_DEPTH} levels and {_MAX_TREE_NODES:,} values; "
    "numbers fit a 64-bit float; schemaVersion is spelled 1, not 1.0; base64 comes in whole groups of four."
)


def json_schema() -> dict[str, Any]:
    """Return the JSON Schema (2020-12) of a snapshot. Its `description` lists the rules that it cannot express."""
    root, *others = (name for name, _, _ in _table())

    def refer(name: str) -> Schema:
        return {"$ref": f"#/$defs/{name}"}

    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **definition(root, refer),
        "$defs": {name: definition(name, refer) for name in (_ANY_PART, *others)},
    }


def definition(name: str, refer: Refer) -> Schema:
    """The schema of the class with this name."""
    parts = {each: tag for each, tag, _ in _table() if each.endswith("Part")}
    if name == _ANY_PART:
        return {"title": name, "oneOf": [refer(each) for each in parts]}
    tag, fields = next((tag, fields) for each, tag, fields in _table() if each == name)
    properties: Schema = {}
    for key, rule, is_optional, choices in fields:
        value = _value(rule, tag, choices, refer)
        properties[key] = {"anyOf": [value, {"type": "null"}]} if is_optional else value
    required = [key for key, _, is_optional, _ in fields if not is_optional]
    schema: Schema = {"title": name, "type": "object", "properties": properties, "required": required}
    if name == "Conversation":
        schema["description"] = _UNSAID
    elif name == "ConversationMessage":
        asks = {"properties": {"type": {"const": parts["ApprovalPart"]}, "status": {"const": "pending"}}}
        schema["if"] = {"properties": {"status": {"enum": ["pending_approval", "pendingApproval"]}}}
        schema["then"] = {"properties": {"parts": {"contains": asks}}}
    elif name == "UnknownPart":
        properties["type"]["not"] = {"enum": [tag for tag in parts.values() if tag]}
    elif properties.keys() >= {"uri", "data"}:
        sources = {"uri": "string", "data": "object"}
        schema["oneOf"] = [{"required": [key], "properties": {key: {"type": type}}} for key, type in sources.items()]
    return {**schema, "additionalProperties": True}


def _value(rule: str, tag: str, choices: list[str], refer: Refer) -> Schema:
    match rule.removeprefix("Optional"):
        case "Version":
            return {"type": "integer", "const": SCHEMA_VERSION}
        case "Tag":
            return {"type": "string", "const": tag}
        case "Id":
            return {"type": "string", "pattern": _NOT_BLANK}
        case "Str":
            return {"type": "string"}
        case "NonEmptyStr" | "CallId":
            return {"type": "string", "minLength": 1}
        case "Base64":
            return {"type": "string", "pattern": _BASE64}
        case "Role" | "ApprovalStatus":
            return {"type": "string", "enum": choices}
        case "MessageStatus":
            return {"type": "string", "enum": [*choices, "pendingApproval"]}
        case "Bool" | "Flag":
            return {"type": "boolean"}
        case "Map":
            return {"type": "object", "additionalProperties": True}
        case "Any":
            return {}
        case "InlineData":
            return refer(_INLINE)
        case "Data":
            return {"oneOf": [refer(_INLINE), refer(_REFERENCE)]}
        case "Messages":
            return {"type": "array", "items": refer("ConversationMessage")}
        case "Parts":
            return {"type": "array", "items": refer(_ANY_PART)}
    raise AssertionError(f"the rule {rule} has no schema")
