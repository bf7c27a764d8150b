import builtins
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Final, Generic, Literal, Self, TypeAlias, TypeVar, final, overload, type_check_only

from typing_extensions import disjoint_base

from . import Part
from ._enums import ApprovalStatus, ConversationMessageStatus, ConversationRole
from ._errors import ConversationException, ConversationValidationException
from ._frozen import FrozenDict
from ._shared.sources import Shard
from .batch._reading import Plan

_Tree: TypeAlias = Mapping[str, Any]
_Bytes: TypeAlias = bytes | bytearray | memoryview
_Data: TypeAlias = ConversationFileBytes | ConversationFileProviderReference

_Role: TypeAlias = ConversationRole | Literal["system", "user", "assistant", "tool"]
_Status: TypeAlias = (
    ConversationMessageStatus | Literal["pending", "streaming", "complete", "interrupted", "failed", "pending_approval"]
)
_Answer: TypeAlias = ApprovalStatus | Literal["pending", "approved", "rejected"]

_R = TypeVar("_R", bound=_Record)
_R_co = TypeVar("_R_co", bound=_Record, covariant=True)

__version__: Final[str]
SCHEMA_VERSION: Final[int]

@overload
def loads(data: _Bytes | str, *, max_bytes: int = 1073741824, type: None = None) -> Conversation: ...
@overload
def loads(data: _Bytes | str, *, max_bytes: int = 1073741824, type: type[_R]) -> _R: ...
def dumps(conversation: _Record, *, indent: int | None = None) -> bytes: ...
def _too_large(max_bytes: int) -> ConversationValidationException: ...
def _restore(shape: str, json: bytes) -> _Record: ...

@final
class ConversationCodec:
    @staticmethod
    def encode(conversation: _Record) -> dict[str, Any]: ...
    @overload
    @staticmethod
    def decode(mapping: _Tree, *, type: None = None) -> Conversation: ...
    @overload
    @staticmethod
    def decode(mapping: _Tree, *, type: type[_R]) -> _R: ...

@type_check_only
class _Records(Sequence[_R_co]):
    @overload
    def __getitem__(self, index: int, /) -> _R_co: ...
    @overload
    def __getitem__(self, index: slice, /) -> _Records[_R_co]: ...
    def __len__(self) -> int: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...
    def __add__(self, other: Sequence[_R], /) -> _Records[_R_co | _R]: ...
    def __radd__(self, other: tuple[_R, ...], /) -> _Records[_R_co | _R]: ...

@disjoint_base
class _Record:
    @property
    def extra(self) -> FrozenDict: ...
    def __replace__(self, **fields: Any) -> Self: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...
    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any, /) -> Any: ...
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
    def replace(
        self,
        *,
        id: str = ...,
        messages: Iterable[ConversationMessage] = ...,
        metadata: _Tree | None = ...,
        schema_version: int = ...,
        extra: _Tree | None = ...,
    ) -> Self: ...
    @property
    def schema_version(self) -> int: ...
    @property
    def id(self) -> str: ...
    @property
    def metadata(self) -> FrozenDict: ...
    @property
    def messages(self) -> _Records[ConversationMessage]: ...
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
        role: _Role,
        parts: Iterable[ConversationPart],
        status: _Status = "complete",
        metadata: _Tree | None = None,
        extra: _Tree | None = None,
    ) -> Self: ...
    def replace(
        self,
        *,
        id: str = ...,
        role: _Role = ...,
        parts: Iterable[ConversationPart] = ...,
        status: _Status = ...,
        metadata: _Tree | None = ...,
        extra: _Tree | None = ...,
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
    def parts(self) -> _Records[Part]: ...
    @property
    def text(self) -> str: ...

@final
class ConversationFileBytes(_Record):
    __match_args__ = ("bytes",)
    def __new__(cls, bytes: _Bytes, *, extra: _Tree | None = None) -> Self: ...
    def replace(self, *, bytes: _Bytes = ..., extra: _Tree | None = ...) -> Self: ...
    @property
    def bytes(self) -> builtins.bytes: ...

@final
class ConversationFileProviderReference(_Record):
    def __new__(cls, *, namespace: str, id: str, extra: _Tree | None = None) -> Self: ...
    def replace(self, *, namespace: str = ..., id: str = ..., extra: _Tree | None = ...) -> Self: ...
    @property
    def namespace(self) -> str: ...
    @property
    def id(self) -> str: ...

class ConversationPart(_Record):
    def replace(self, *, id: str = ...) -> Self: ...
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
    def replace(
        self,
        *,
        id: str = ...,
        text: str = ...,
        metadata: _Tree | None = ...,
        provider_options: _Tree | None = ...,
        extra: _Tree | None = ...,
    ) -> Self: ...
    @property
    def type(self) -> Literal["text"]: ...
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
    def replace(
        self,
        *,
        id: str = ...,
        text: str = ...,
        signature: str | None = ...,
        metadata: _Tree | None = ...,
        provider_options: _Tree | None = ...,
        extra: _Tree | None = ...,
    ) -> Self: ...
    @property
    def type(self) -> Literal["reasoning"]: ...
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
    def replace(
        self,
        *,
        id: str = ...,
        uri: str | None = ...,
        mime_type: str | None = ...,
        data: _Data | _Bytes | None = ...,
        provider_options: _Tree | None = ...,
        extra: _Tree | None = ...,
    ) -> Self: ...
    @property
    def type(self) -> Literal["image"]: ...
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
    def replace(
        self,
        *,
        id: str = ...,
        data: _Bytes | ConversationFileBytes = ...,
        data_extra: _Tree | None = ...,
        provider_options: _Tree | None = ...,
        extra: _Tree | None = ...,
    ) -> Self: ...
    @property
    def type(self) -> Literal["redacted_reasoning"]: ...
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
    def replace(
        self,
        *,
        id: str = ...,
        uri: str | None = ...,
        mime_type: str = ...,
        name: str | None = ...,
        data: _Data | _Bytes | None = ...,
        metadata: _Tree | None = ...,
        provider_options: _Tree | None = ...,
        extra: _Tree | None = ...,
    ) -> Self: ...
    @property
    def type(self) -> Literal["file"]: ...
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
    def replace(
        self,
        *,
        id: str = ...,
        uri: str | None = ...,
        mime_type: str = ...,
        name: str | None = ...,
        data: _Data | _Bytes | None = ...,
        provider_options: _Tree | None = ...,
        extra: _Tree | None = ...,
    ) -> Self: ...
    @property
    def type(self) -> Literal["reasoning_file"]: ...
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
    def replace(
        self,
        *,
        id: str = ...,
        uri: str = ...,
        source_id: str | None = ...,
        title: str | None = ...,
        metadata: _Tree | None = ...,
        provider_metadata: _Tree | None = ...,
        extra: _Tree | None = ...,
    ) -> Self: ...
    @property
    def type(self) -> Literal["source"]: ...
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
    def replace(
        self,
        *,
        id: str = ...,
        source_id: str | None = ...,
        media_type: str = ...,
        title: str = ...,
        name: str | None = ...,
        provider_metadata: _Tree | None = ...,
        extra: _Tree | None = ...,
    ) -> Self: ...
    @property
    def type(self) -> Literal["source-document"]: ...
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
    def replace(
        self,
        *,
        id: str = ...,
        call_id: str = ...,
        name: str = ...,
        arguments: _Tree = ...,
        metadata: _Tree | None = ...,
        provider_options: _Tree | None = ...,
        provider_executed: bool = ...,
        extra: _Tree | None = ...,
    ) -> Self: ...
    @property
    def type(self) -> Literal["tool_call"]: ...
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
    def replace(
        self,
        *,
        id: str = ...,
        call_id: str = ...,
        output: Any = ...,
        is_error: bool = ...,
        tool_name: str | None = ...,
        output_kind: str | None = ...,
        preliminary: bool = ...,
        is_dynamic: bool = ...,
        execution_denied_reason: str | None = ...,
        execution_denied_approval_id: str | None = ...,
        metadata: _Tree | None = ...,
        provider_options: _Tree | None = ...,
        extra: _Tree | None = ...,
    ) -> Self: ...
    @property
    def type(self) -> Literal["tool_result"]: ...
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
        status: _Answer,
        approval_id: str | None = None,
        tool_name: str | None = None,
        arguments_fingerprint: str | None = None,
        policy_version: str | None = None,
        metadata: _Tree | None = None,
        extra: _Tree | None = None,
    ) -> Self: ...
    def replace(
        self,
        *,
        id: str = ...,
        call_id: str = ...,
        status: _Answer = ...,
        approval_id: str | None = ...,
        tool_name: str | None = ...,
        arguments_fingerprint: str | None = ...,
        policy_version: str | None = ...,
        metadata: _Tree | None = ...,
        extra: _Tree | None = ...,
    ) -> Self: ...
    @property
    def type(self) -> Literal["approval"]: ...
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

# With a `str` here, mypy could not tell the other parts apart by their `type`. It takes `MYPY` to be true.
MYPY: Final = False
if MYPY:
    @type_check_only
    class _OtherType(Any): ...  # type: ignore[misc]

else:
    @type_check_only
    class _OtherType(str): ...

@final
class UnknownPart(ConversationPart):
    def __new__(cls, *, id: str, type: str, raw: _Tree) -> Self: ...
    def replace(self, *, id: str = ..., type: str = ..., raw: _Tree = ...) -> Self: ...
    @property
    def type(self) -> _OtherType: ...
    @property
    def raw(self) -> FrozenDict: ...
    # A checker cannot rule this class out by `part.type == "approval"`, so it must not object to `part.call_id` here.
    def __getattr__(self, name: str, /) -> Any: ...

_MAX_TREE_DEPTH: Final[int]
_MAX_TREE_NODES: Final[int]
_MAX_EXPONENT: Final[int]

def _json(value: object) -> bytes: ...
def _edited(record: _R, edits: list[tuple[tuple[str | int, ...], bytes | None, bytes | None]]) -> _R: ...
def _path(steps: Sequence[str | int]) -> str: ...
def _chain(conversation: Conversation) -> bytes: ...
def _changed_messages(old: Conversation | None, new: Conversation) -> list[tuple[int, bytes]]: ...
def _fresh_part(conversation: Conversation, message: int, position: int) -> ConversationPart: ...
def _open_calls(conversation: Conversation) -> list[str]: ...
def _place_of(conversation: Conversation, id: str) -> tuple[int, int | None] | None: ...
def _places_of_call(conversation: Conversation, call_id: str) -> list[tuple[int, int]]: ...
def _places_of_approval(conversation: Conversation, approval_id: str) -> list[tuple[int, int]]: ...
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

_DIGEST_SIZE: Final[int]

def _is_plain_lines(shard: Shard, max_bytes: int) -> bool: ...
def _arrow_stream(steps: Iterator[_Rows]) -> object: ...
def _arrow_schema() -> object: ...

_FORMATS: tuple[str, ...]
_PACKED_MARK: str

def _import(record: object, format: str, id: str | None, after: Conversation | None) -> Conversation: ...
def _detect(record: object) -> str: ...
def _export(
    conversation: Conversation, format: str, remedy: str | None, reasoning: str | None, is_verbatim: bool = False
) -> tuple[Any, list[tuple[str, str, str]]]: ...
def _export_text(
    conversation: Conversation, format: str, remedy: str | None, indent: int | None
) -> tuple[bytes, list[tuple[str, str, str]]]: ...
def _markdown(conversation: Conversation) -> bytes: ...
def _kept_defects(conversation: Conversation) -> list[tuple[int, str, str, str, str]]: ...
def _unpacked(value: object) -> Any: ...
def _sniffed(start: bytes) -> str | None: ...
def _declares_base64(key: str, object: Mapping[str, str | None], parent: str) -> bool: ...

@final
class _Filter:
    def __new__(
        cls,
        *,
        grep: str | None,
        ignore_case: bool,
        tools: Sequence[str] | None,
        failed: bool,
        ids: Sequence[str] | None,
        period: tuple[int, int] | None,
        sample: float | None,
    ) -> Self: ...

@final
class _Redactor:
    def __new__(cls, kinds: Sequence[str], patterns: Sequence[str]) -> Self: ...
    def redact(self, conversation: Conversation) -> Conversation: ...

@final
class _Match:
    @property
    def message_id(self) -> str | None: ...
    @property
    def before(self) -> str: ...
    @property
    def matched(self) -> str: ...
    @property
    def after(self) -> str: ...

@final
class _Search:
    def __new__(cls, spellings: Sequence[str]) -> Self: ...
    def in_title(self, title: str) -> _Match | None: ...
    def in_conversation(self, conversation: Conversation) -> _Match | None: ...
    def in_row(self, row: bytes) -> _Match | None: ...
    def among(self, rows: list[bytes | None]) -> list[int]: ...

def _table() -> list[tuple[str, str, list[tuple[str, str, bool, list[str]]]]]: ...

_Partial_co = TypeVar("_Partial_co", covariant=True)

def _validate(plan: Plan, lists_digests: bool = False) -> _Run[bytes]: ...
def _count(plan: Plan) -> _Run[_Counts]: ...
def _load(plan: Plan, keeps_text: bool = False) -> _Run[list[_FoundRecord]]: ...
def _write(plan: Plan, to: str, remedy: str | None) -> _Run[_Written]: ...
def _tabulate(plan: Plan) -> _Run[_Rows]: ...

@final
class _Run(Generic[_Partial_co]):
    def __iter__(self) -> Self: ...
    def __next__(self) -> _Step[_Partial_co]: ...
    def close(self) -> None: ...

@final
class _Step(Generic[_Partial_co]):
    @property
    def shard(self) -> int: ...
    @property
    def progress(self) -> int: ...
    @property
    def line_breaks(self) -> int | None: ...
    @property
    def records(self) -> int: ...
    @property
    def valid(self) -> dict[str, int]: ...
    @property
    def skipped(self) -> int: ...
    @property
    def redactions(self) -> dict[str, int]: ...
    @property
    def names_left(self) -> int: ...
    @property
    def faults(self) -> list[_FoundRecord]: ...
    @property
    def unsplit(self) -> int: ...
    @property
    def overflow(self) -> bytes: ...
    @property
    def partial(self) -> _Partial_co: ...

@final
class _FoundRecord:
    @property
    def number(self) -> int: ...
    @property
    def line(self) -> int: ...
    @property
    def value(self) -> Conversation | ConversationException: ...
    @property
    def format(self) -> str: ...
    @property
    def text(self) -> bytes: ...

@final
class _Written:
    @property
    def text(self) -> bytes: ...
    @property
    def count(self) -> int: ...
    @property
    def losses(self) -> dict[str, int]: ...

@final
class _Counts:
    def __new__(cls, json: bytes | None = None) -> Self: ...
    def merge(self, later: _Counts, sources: int = 0, lines: int = 0) -> None: ...
    def json(self) -> bytes: ...
    def __getnewargs__(self) -> tuple[bytes]: ...
    @staticmethod
    def names() -> list[list[str]]: ...

@final
class _Rows:
    def __new__(cls) -> Self: ...
    def add(self, conversation: Conversation, source: str, line: int, number: int) -> None: ...
    def shift(self, records: int, lines: int) -> None: ...

@final
class _Compressor:
    def __new__(cls, is_zstd: bool, workers: int) -> Self: ...
    def compress(self, bytes: builtins.bytes | None) -> builtins.bytes: ...
