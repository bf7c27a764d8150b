"""The known parts of the wire format, from which both typed peers make their classes."""

from collections.abc import Callable
from typing import Any, Literal

Role = Literal["system", "user", "assistant", "tool"]
Status = Literal["pending", "streaming", "complete", "interrupted", "failed", "pending_approval"]
Tree = dict[str, Any]
# A field is its type and its default. An absent map is None, which spares the peers a factory call.
Fields = dict[str, tuple[Any, Any]]
REQUIRED = ...


def part_fields(inline: type, reference: type) -> dict[str, Fields]:
    """Each part's fields after `id` and `type`, given a library's classes for the two kinds of data."""
    text, optional_text = (str, REQUIRED), (str | None, None)
    flag, tree = (bool, False), (Tree | None, None)
    attachment = {"uri": optional_text, "data": (inline | reference | None, None), "provider_options": tree}
    annotated = {"metadata": tree, "provider_options": tree}
    return {
        "text": {"text": text, **annotated},
        "reasoning": {"text": text, "signature": optional_text, **annotated},
        "image": {"mime_type": optional_text, **attachment},
        "redacted_reasoning": {"data": (inline, REQUIRED), "provider_options": tree},
        "file": {"mime_type": text, "name": optional_text, "metadata": tree, **attachment},
        "reasoning_file": {"mime_type": text, "name": optional_text, **attachment},
        "source": {
            "uri": text,
            "source_id": optional_text,
            "title": optional_text,
            "metadata": tree,
            "provider_metadata": tree,
        },
        "source-document": {
            "media_type": text,
            "title": text,
            "source_id": optional_text,
            "name": optional_text,
            "provider_metadata": tree,
        },
        "tool_call": {
            "call_id": text,
            "name": text,
            "arguments": (Tree, REQUIRED),
            **annotated,
            "provider_executed": flag,
        },
        "tool_result": {
            "call_id": text,
            "output": (Any, REQUIRED),
            "is_error": (bool, REQUIRED),
            "tool_name": optional_text,
            "output_kind": optional_text,
            "preliminary": flag,
            "is_dynamic": flag,
            "execution_denied_reason": optional_text,
            "execution_denied_approval_id": optional_text,
            **annotated,
        },
        "approval": {
            "call_id": text,
            "status": (Literal["pending", "approved", "rejected"], REQUIRED),
            "approval_id": optional_text,
            "tool_name": optional_text,
            "arguments_fingerprint": optional_text,
            "policy_version": optional_text,
            "metadata": tree,
        },
    }


def attachment_getter(inline: type) -> Callable[[Any], Any]:
    def attachment(part: Any) -> Any:
        data = part.data
        return data.base64 if type(data) is inline else data and (data.namespace, data.id)

    return attachment
