"""This package."""

import base64
from typing import Any

import ai_sdk_conversation as api

from . import FOLLOW_UP, OURS, Library, Model

PARTS = {
    "text": api.TextPart,
    "reasoning": api.ReasoningPart,
    "image": api.ImagePart,
    "redacted_reasoning": api.RedactedReasoningPart,
    "file": api.FilePart,
    "reasoning_file": api.ReasoningFilePart,
    "source": api.SourcePart,
    "source-document": api.DocumentSourcePart,
    "tool_call": api.ToolCallPart,
    "tool_result": api.ToolResultPart,
    "approval": api.ApprovalPart,
}


def _attachment(part: Any) -> Any:
    data = part.data
    if type(data) is api.ConversationFileBytes:
        return data.bytes
    return (data.namespace, data.id) if type(data) is api.ConversationFileProviderReference else data


def _data(wire: dict[str, Any]) -> Any:
    rest = dict(wire)
    if rest.pop("kind") == "provider_reference":
        return api.ConversationFileProviderReference(namespace=rest.pop("namespace"), id=rest.pop("id"), extra=rest)
    content = base64.b64decode(rest.pop("base64"))
    # Plain bytes leave the base64 encoding to the part's constructor, where it is timed.
    return api.ConversationFileBytes(content, extra=rest) if rest else content


_follow_up = api.ConversationCodec.decode({"schemaVersion": 1, "id": "c", "messages": [FOLLOW_UP]}).messages[0]

LIBRARIES = {
    OURS: Library(
        load=api.loads,
        dump=api.dumps,
        attachment=_attachment,
        append=lambda conversation: conversation.append(_follow_up),
        model=Model(
            conversation=api.Conversation,
            message=api.ConversationMessage,
            parts=PARTS,
            data=_data,
            decode=api.ConversationCodec.decode,
            encode=api.ConversationCodec.encode,
        ),
    )
}
