"""Immutable, validated AI conversation snapshots, with a fast Rust codec.

>>> message = ConversationMessage(id="m1", role="user", parts=[TextPart(id="p1", text="Hello")])
>>> conversation = Conversation(id="c1", messages=[message])
>>> loads(dumps(conversation)).messages[0].text
'Hello'
"""

from . import _public
from ._core import (
    SCHEMA_VERSION,
    ApprovalPart,
    Conversation,
    ConversationCodec,
    ConversationFileBytes,
    ConversationFileProviderReference,
    ConversationMessage,
    ConversationPart,
    DocumentSourcePart,
    FilePart,
    ImagePart,
    ReasoningFilePart,
    ReasoningPart,
    RedactedReasoningPart,
    SourcePart,
    TextPart,
    ToolCallPart,
    ToolResultPart,
    UnknownPart,
    __version__,
    dumps,
    loads,
)
from ._enums import ApprovalStatus, ConversationMessageStatus, ConversationRole
from ._errors import (
    ConversationException,
    ConversationSchemaException,
    ConversationSyntaxException,
    ConversationValidationException,
)
from ._files import dump, load
from ._frozen import FrozenDict, FrozenList, thaw
from ._ids import new_id
from ._schema import json_schema

Part = (
    TextPart
    | ReasoningPart
    | ImagePart
    | RedactedReasoningPart
    | FilePart
    | ReasoningFilePart
    | SourcePart
    | DocumentSourcePart
    | ToolCallPart
    | ToolResultPart
    | ApprovalPart
    | UnknownPart
)
"""Every class of part, for annotations and for a `match` that a type checker can prove exhaustive."""

__all__ = [
    "SCHEMA_VERSION",
    "ApprovalPart",
    "ApprovalStatus",
    "Conversation",
    "ConversationCodec",
    "ConversationException",
    "ConversationFileBytes",
    "ConversationFileProviderReference",
    "ConversationMessage",
    "ConversationMessageStatus",
    "ConversationPart",
    "ConversationRole",
    "ConversationSchemaException",
    "ConversationSyntaxException",
    "ConversationValidationException",
    "DocumentSourcePart",
    "FilePart",
    "FrozenDict",
    "FrozenList",
    "ImagePart",
    "Part",
    "ReasoningFilePart",
    "ReasoningPart",
    "RedactedReasoningPart",
    "SourcePart",
    "TextPart",
    "ToolCallPart",
    "ToolResultPart",
    "UnknownPart",
    "__version__",
    "dump",
    "dumps",
    "json_schema",
    "load",
    "loads",
    "new_id",
    "thaw",
]

_public.publish(globals())
