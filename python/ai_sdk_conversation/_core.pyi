import builtins
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Final, Self, TypeAlias, TypeVar, final

from typing_extensions import disjoint_base

from . import Part
from ._enums import ApprovalStatus, ConversationMessageStatus, ConversationRole
from ._errors import ConversationException, ConversationValidationException
from ._frozen import FrozenDict
from ._shared.sources import Shard

_Tree: TypeAlias = Mapping[str, Any]
_Bytes: TypeAlias = bytes | bytearray | memoryview
_Data: TypeAlias = ConversationFileBytes | ConversationFileProviderReference

__version__: Final[str]
SCHEMA_VERSION: Final[int]

def loads(data: _Bytes | str, *, max_bytes: int = 1073741824) -> Conversation: ...
def dumps(conversation: Conversation, *, indent: int | None = None) -> bytes: ...
def _too_large(max_bytes: int) -> ConversationValidationException: ...
def _restore(shape: str, json: bytes) -> _Record: ...

@final
class ConversationCodec:
    @staticmethod
    def encode(conversation: Conversation) -> dict[str, Any]: ...
    @staticmethod
    def decode(mapping: _Tree) -> Conversation: ...

@disjoint_base
class _Record:
    @property
    def extra(self) -> FrozenDict: ...
    def replace(self, **fields: Any) -> Self: ...
    def __replace__(self, **fields: Any) -> Self: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...
    def __copy__(self) -> Self: ...
    def __deepcopy__(self, memo: object, /) -> Self: ...

@final
class Conversation(_Record):
    def __new__(
        cls,
        *,
        id: str,
        messages: Iterable[ConversationMessage],
        metadata: _Tree | None = None,
        schema_version: int = 1,
        extra: _Tree | None = None,
    ) -> Self: ...
    @property
    def schema_version(self) -> int: ...
    @property
    def id(self) -> str: ...
    @property
    def metadata(self) -> FrozenDict: ...
    @property
    def messages(self) -> Sequence[ConversationMessage]: ...
    def append(self, *messages: ConversationMessage) -> Conversation: ...
    def with_message(self, message: ConversationMessage) -> Conversation: ...
    def message(self, id: str) -> ConversationMessage: ...
    def tool_call(self, call_id: str) -> ToolCallPart: ...

@final
class ConversationMessage(_Record):
    def __new__(
        cls,
        *,
        id: str,
        role: ConversationRole | str,
        parts: Iterable[ConversationPart],
        status: ConversationMessageStatus | str = "complete",
        metadata: _Tree | None = None,
        extra: _Tree | None = None,
    ) -> Self: ...
    @property
    def id(self) -> str: ...
    @property
    def role(self) -> ConversationRole: ...
    @property
    def status(self) -> ConversationMessageStatus: ...
    @property
    def metadata(self) -> FrozenDict: ...
    @property
    def parts(self) -> Sequence[Part]: ...
    @property
    def text(self) -> str: ...

@final
class ConversationFileBytes(_Record):
    __match_args__ = ("bytes",)
    def __new__(cls, bytes: _Bytes, *, extra: _Tree | None = None) -> Self: ...
    @property
    def bytes(self) -> builtins.bytes: ...

@final
class ConversationFileProviderReference(_Record):
    def __new__(cls, *, namespace: str, id: str, extra: _Tree | None = None) -> Self: ...
    @property
    def namespace(self) -> str: ...
    @property
    def id(self) -> str: ...

class ConversationPart(_Record):
    @property
    def id(self) -> str: ...
    @property
    def type(self) -> str: ...

@final
class TextPart(ConversationPart):
    def __new__(
        cls,
        *,
        id: str,
        text: str,
        metadata: _Tree | None = None,
        provider_options: _Tree | None = None,
        extra: _Tree | None = None,
    ) -> Self: ...
    @property
    def text(self) -> str: ...
    @property
    def metadata(self) -> FrozenDict: ...
    @property
    def provider_options(self) -> FrozenDict: ...

@final
class ReasoningPart(ConversationPart):
    def __new__(
        cls,
        *,
        id: str,
        text: str,
        signature: str | None = None,
        metadata: _Tree | None = None,
        provider_options: _Tree | None = None,
        extra: _Tree | None = None,
    ) -> Self: ...
    @property
    def text(self) -> str: ...
    @property
    def signature(self) -> str | None: ...
    @property
    def metadata(self) -> FrozenDict: ...
    @property
    def provider_options(self) -> FrozenDict: ...

@final
class ImagePart(ConversationPart):
    def __new__(
        cls,
        *,
        id: str,
        uri: str | None = None,
        mime_type: str | None = None,
        data: _Data | _Bytes | None = None,
        provider_options: _Tree | None = None,
        extra: _Tree | None = None,
    ) -> Self: ...
    @property
    def uri(self) -> str | None: ...
    @property
    def mime_type(self) -> str | None: ...
    @property
    def data(self) -> _Data | None: ...
    @property
    def provider_options(self) -> FrozenDict: ...

@final
class RedactedReasoningPart(ConversationPart):
    def __new__(
        cls,
        *,
        id: str,
        data: _Bytes | ConversationFileBytes,
        data_extra: _Tree | None = None,
        provider_options: _Tree | None = None,
        extra: _Tree | None = None,
    ) -> Self: ...
    @property
    def data(self) -> bytes: ...
    @property
    def provider_options(self) -> FrozenDict: ...
    @property
    def data_extra(self) -> FrozenDict: ...

@final
class FilePart(ConversationPart):
    def __new__(
        cls,
        *,
        id: str,
        uri: str | None = None,
        mime_type: str,
        name: str | None = None,
        data: _Data | _Bytes | None = None,
        metadata: _Tree | None = None,
        provider_options: _Tree | None = None,
        extra: _Tree | None = None,
    ) -> Self: ...
    @property
    def uri(self) -> str | None: ...
    @property
    def mime_type(self) -> str: ...
    @property
    def name(self) -> str | None: ...
    @property
    def data(self) -> _Data | None: ...
    @property
    def metadata(self) -> FrozenDict: ...
    @property
    def provider_options(self) -> FrozenDict: ...

@final
class ReasoningFilePart(ConversationPart):
    def __new__(
        cls,
        *,
        id: str,
        uri: str | None = None,
        mime_type: str,
        name: str | None = None,
        data: _Data | _Bytes | None = None,
        provider_options: _Tree | None = None,
        extra: _Tree | None = None,
    ) -> Self: ...
    @property
    def uri(self) -> str | None: ...
    @property
    def mime_type(self) -> str: ...
    @property
    def name(self) -> str | None: ...
    @property
    def data(self) -> _Data | None: ...
    @property
    def provider_options(self) -> FrozenDict: ...

@final
class SourcePart(ConversationPart):
    def __new__(
        cls,
        *,
        id: str,
        uri: str,
        source_id: str | None = None,
        title: str | None = None,
        metadata: _Tree | None = None,
        provider_metadata: _Tree | None = None,
        extra: _Tree | None = None,
    ) -> Self: ...
    @property
    def uri(self) -> str: ...
    @property
    def source_id(self) -> str | None: ...
    @property
    def title(self) -> str | None: ...
    @property
    def metadata(self) -> FrozenDict: ...
    @property
    def provider_metadata(self) -> FrozenDict: ...

@final
class DocumentSourcePart(ConversationPart):
    def __new__(
        cls,
        *,
        id: str,
        source_id: str | None = None,
        media_type: str,
        title: str,
        name: str | None = None,
        provider_metadata: _Tree | None = None,
        extra: _Tree | None = None,
    ) -> Self: ...
    @property
    def source_id(self) -> str | None: ...
    @property
    def media_type(self) -> str: ...
    @property
    def title(self) -> str: ...
    @property
    def name(self) -> str | None: ...
    @property
    def provider_metadata(self) -> FrozenDict: ...

@final
class ToolCallPart(ConversationPart):
    def __new__(
        cls,
        *,
        id: str,
        call_id: str,
        name: str,
        arguments: _Tree,
        metadata: _Tree | None = None,
        provider_options: _Tree | None = None,
        provider_executed: bool = False,
        extra: _Tree | None = None,
    ) -> Self: ...
    @property
    def call_id(self) -> str: ...
    @property
    def name(self) -> str: ...
    @property
    def arguments(self) -> FrozenDict: ...
    @property
    def metadata(self) -> FrozenDict: ...
    @property
    def provider_options(self) -> FrozenDict: ...
    @property
    def provider_executed(self) -> bool: ...

@final
class ToolResultPart(ConversationPart):
    def __new__(
        cls,
        *,
        id: str,
        call_id: str,
        output: Any,
        is_error: bool = False,
        tool_name: str | None = None,
        output_kind: str | None = None,
        preliminary: bool = False,
        is_dynamic: bool = False,
        execution_denied_reason: str | None = None,
        execution_denied_approval_id: str | None = None,
        metadata: _Tree | None = None,
        provider_options: _Tree | None = None,
        extra: _Tree | None = None,
    ) -> Self: ...
    @property
    def call_id(self) -> str: ...
    @property
    def output(self) -> Any: ...
    @property
    def is_error(self) -> bool: ...
    @property
    def tool_name(self) -> str | None: ...
    @property
    def output_kind(self) -> str | None: ...
    @property
    def preliminary(self) -> bool: ...
    @property
    def is_dynamic(self) -> bool: ...
    @property
    def execution_denied_reason(self) -> str | None: ...
    @property
    def execution_denied_approval_id(self) -> str | None: ...
    @property
    def metadata(self) -> FrozenDict: ...
    @property
    def provider_options(self) -> FrozenDict: ...

@final
class ApprovalPart(ConversationPart):
    def __new__(
        cls,
        *,
        id: str,
        call_id: str,
        status: ApprovalStatus | str,
        approval_id: str | None = None,
        tool_name: str | None = None,
        arguments_fingerprint: str | None = None,
        policy_version: str | None = None,
        metadata: _Tree | None = None,
        extra: _Tree | None = None,
    ) -> Self: ...
    @property
    def call_id(self) -> str: ...
    @property
    def status(self) -> ApprovalStatus: ...
    @property
    def approval_id(self) -> str | None: ...
    @property
    def tool_name(self) -> str | None: ...
    @property
    def arguments_fingerprint(self) -> str | None: ...
    @property
    def policy_version(self) -> str | None: ...
    @property
    def metadata(self) -> FrozenDict: ...

@final
class UnknownPart(ConversationPart):
    def __new__(cls, *, id: str, type: str, raw: _Tree) -> Self: ...
    @property
    def raw(self) -> FrozenDict: ...

_R = TypeVar("_R", bound=_Record)

_MAX_TREE_DEPTH: Final[int]
_MAX_TREE_NODES: Final[int]
_MAX_EXPONENT: Final[int]

def _json(value: object) -> bytes: ...
def _edited(record: _R, edits: Sequence[tuple[Sequence[str | int], bytes | None, bytes | None]]) -> _R: ...
def _path(steps: Sequence[str | int]) -> str: ...
def _chain(conversation: Conversation) -> bytes: ...
def _changed_messages(old: Conversation | None, new: Conversation) -> list[tuple[int, bytes]]: ...
def _next_user_text(conversation: Conversation, start: int) -> int | None: ...

@final
class _Sieve:
    def __new__(cls, keys: Sequence[str], needles: Sequence[str]) -> Self: ...
    def strings(self, record: _Record) -> list[_Found]: ...

@final
class _Found:
    @property
    def path(self) -> tuple[str | int, ...]: ...
    @property
    def is_key(self) -> bool: ...
    def text(self) -> str: ...
    def decoded(self) -> bytes | None: ...
    def siblings(self) -> dict[str, str | None]: ...

_LARGEST: Final[int]

def _is_plain_lines(shard: Shard, max_bytes: int) -> bool: ...
def _arrow_stream(steps: Iterator[_Step]) -> object: ...
def _arrow_schema() -> object: ...

@final
class _Run:
    def __new__(
        cls,
        shards: Sequence[Shard],
        task: str,
        workers: int,
        max_bytes: int,
        keeps_rejects: bool,
        read: Callable[[bytes], Conversation | tuple[str, str, str]] | None,
    ) -> Self: ...
    def __iter__(self) -> Self: ...
    def __next__(self) -> _Step: ...
    def close(self) -> None: ...
    def counts(self) -> dict[str, Any]: ...

@final
class _Step:
    @property
    def shard(self) -> int: ...
    @property
    def progress(self) -> int: ...
    @property
    def line_breaks(self) -> int | None: ...
    @property
    def valid(self) -> int: ...
    @property
    def records(self) -> list[tuple[int, Conversation | ConversationException]]: ...
    @property
    def rejects(self) -> bytes: ...
    @property
    def lines(self) -> bytes: ...

@final
class _Compressor:
    def __new__(cls, is_zstd: bool) -> Self: ...
    def compress(self, bytes: builtins.bytes | None) -> builtins.bytes: ...
