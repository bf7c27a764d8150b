"""Each class of value with every field set."""

import pytest

import ai_sdk_conversation as api

METADATA = {"metadata": {"z": [1, {"y": None}], "a": 0.5}}
OPTIONS = {"provider_options": {"acme": {"cache": True}}}
PROVIDED = {"provider_metadata": {"acme": {"rank": 2}}}
EXTRA = {"extra": {"trace": ["t1"], "empty": None}}

BYTES = api.ConversationFileBytes(b"\x00\xfb\xff!", **EXTRA)
REFERENCE = api.ConversationFileProviderReference(namespace="acme", id="file-7", **EXTRA)
FILE = {"mime_type": "text/csv", "name": "fares.csv"}

PART_KEYWORDS = {
    api.TextPart: {"id": "text", "text": "Olá \ud83d", **METADATA, **OPTIONS, **EXTRA},
    api.ReasoningPart: {"id": "reasoning", "text": "Hm", "signature": "sig", **METADATA, **OPTIONS, **EXTRA},
    api.ImagePart: {"id": "image", "uri": None, "mime_type": "image/png", "data": BYTES, **OPTIONS, **EXTRA},
    api.RedactedReasoningPart: {"id": "redacted", "data": b"\x01\x02", "data_extra": {"v": 2}, **OPTIONS, **EXTRA},
    api.FilePart: {"id": "file", "uri": None, **FILE, "data": REFERENCE, **METADATA, **OPTIONS, **EXTRA},
    api.ReasoningFilePart: {"id": "scratch", "uri": "urn:scratch", **FILE, "data": None, **OPTIONS, **EXTRA},
    api.SourcePart: {"id": "source", "uri": "urn:a", "source_id": "s1", "title": "A", **METADATA, **PROVIDED, **EXTRA},
    api.DocumentSourcePart: {
        "id": "document",
        "source_id": "s2",
        "media_type": "application/pdf",
        "title": "Timetable",
        "name": "times.pdf",
        **PROVIDED,
        **EXTRA,
    },
    api.ToolCallPart: {
        "id": "call",
        "call_id": "k1",
        "name": "search",
        "arguments": {"zz": 2**70, "a": []},
        "provider_executed": True,
        **METADATA,
        **OPTIONS,
        **EXTRA,
    },
    api.ToolResultPart: {
        "id": "result",
        "call_id": "k1",
        "output": [{"ok": False}],
        "is_error": True,
        "tool_name": "search",
        "output_kind": "error_json",
        "preliminary": True,
        "is_dynamic": True,
        "execution_denied_reason": "no",
        "execution_denied_approval_id": "a1",
        **METADATA,
        **OPTIONS,
        **EXTRA,
    },
    api.ApprovalPart: {
        "id": "approval",
        "call_id": "k1",
        "status": api.ApprovalStatus.REJECTED,
        "approval_id": "a1",
        "tool_name": "search",
        "arguments_fingerprint": "{}",
        "policy_version": "v3",
        **METADATA,
        **EXTRA,
    },
    api.UnknownPart: {"id": "chart", "type": "data-chart", "raw": {"rows": [1], "type": "data-chart", "id": "chart"}},
}
PARTS = [cls(**keywords) for cls, keywords in PART_KEYWORDS.items()]

MESSAGE_KEYWORDS = {
    "id": "m1",
    "role": api.ConversationRole.ASSISTANT,
    "status": api.ConversationMessageStatus.INTERRUPTED,
    "parts": PARTS,
    **METADATA,
    **EXTRA,
}
MESSAGE = api.ConversationMessage(**MESSAGE_KEYWORDS)

KEYWORDS = {
    **PART_KEYWORDS,
    api.ConversationFileBytes: {"bytes": BYTES.bytes, **EXTRA},
    api.ConversationFileProviderReference: {"namespace": "acme", "id": "file-7", **EXTRA},
    api.ConversationMessage: MESSAGE_KEYWORDS,
    api.Conversation: {"id": "c1", "messages": [MESSAGE], "schema_version": 1, **METADATA, **EXTRA},
}
VALUES = {cls: cls(**keywords) for cls, keywords in KEYWORDS.items()}
CONVERSATION = VALUES[api.Conversation]

each_class = pytest.mark.parametrize("cls", KEYWORDS, ids=lambda cls: cls.__name__)
each_value = pytest.mark.parametrize("value", VALUES.values(), ids=lambda value: type(value).__name__)
