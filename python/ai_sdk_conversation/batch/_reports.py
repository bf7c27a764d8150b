"""What a batch gives back."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Self, TypeAlias

from .. import Conversation, ConversationException, ConversationSyntaxException
from .._shared.names import OWN
from .._shared.pickling import ADDED, pickled_by_name


@pickled_by_name
@dataclass(frozen=True, slots=True)
class Record:
    """One record of a source. Exactly one of `conversation` and `error` is set."""

    source: str
    line: int
    """The line on which the record begins, from 1."""
    conversation: Conversation | None = None
    error: ConversationException | None = None
    format: str = field(default=OWN, metadata=ADDED)
    """What a good record was read as."""

    def __str__(self) -> str:
        """`file:line: path: message` for a bad record. A syntax error gives the line of the fault itself."""
        if isinstance(error := self.error, ConversationSyntaxException):
            return f"{self.source}:{error.line}: {error.path}: column {error.column}: {error.reason}"
        return f"{self.source}:{self.line}: {self.error or self.conversation!s}"

    def _moved_down(self, lines: int) -> Self:
        error = copy.copy(self.error)
        if isinstance(error, ConversationSyntaxException):
            error.line += lines
            error.args = (f"line {error.line}, column {error.column}: {error.reason}",)
        return replace(self, line=self.line + lines, error=error)


OnError: TypeAlias = Callable[[Record], object]


@pickled_by_name
@dataclass(frozen=True, slots=True, kw_only=True)
class Report:
    """How many records were valid, and what was wrong with the others."""

    valid: int
    by_code: dict[str, int]
    """The bad records, counted by error code, commonest first."""
    errors: list[Record] = field(repr=False)
    """The first thousand bad records, in input order. Empty if they were given to `on_error` instead."""
    by_format: dict[str, int] = field(default_factory=dict, metadata=ADDED)
    """The valid records, counted by what they were read as."""
    unsplit: int = field(default=0, metadata=ADDED)
    """How many of the bad records may really be several, since their fault can hide where a record ends."""
    skipped: int = field(default=0, metadata=ADDED)
    """The valid records that `where` left out."""

    @property
    def selected(self) -> int:
        return self.valid - self.skipped

    @property
    def invalid(self) -> int:
        return sum(self.by_code.values())

    @property
    def records(self) -> int:
        return self.valid + self.invalid


@pickled_by_name
@dataclass(frozen=True, slots=True, kw_only=True)
class TransformReport(Report):
    """The valid records were written, unless `where` or the function dropped them."""

    written: int
    losses: dict[str, int]
    """What the format that was written could not hold, counted by place and reason."""
    redactions: dict[str, int] = field(default_factory=dict, metadata=ADDED)
    """The replacements by kind: `secret`, `email` and `pattern`."""
    matching_ids: int = field(default=0, metadata=ADDED)
    """The ids, scopes and names of tools that match too, and that redaction leaves."""

    @property
    def dropped(self) -> int:
        return self.valid - self.written


@pickled_by_name
@dataclass(frozen=True, slots=True)
class ToolStats:
    calls: int
    errors: int
    """The calls whose last final result is an error."""
    unknown: int = field(default=0, metadata=ADDED)
    """The calls from a format whose results do not say whether they failed."""

    @property
    def error_rate(self) -> float | None:
        """Among the calls of which it is known. None if there are none, or only the failures say so."""
        known = self.calls - self.unknown
        return None if self.unknown and known == self.errors else self.errors / known


@pickled_by_name
@dataclass(frozen=True, slots=True)
class TokenStats:
    responses: int
    """The messages that have a usage."""
    input_tokens: int
    output_tokens: int
    cached_input_tokens: int
    """These are among the input tokens."""
    reasoning_tokens: int
    """These are among the output tokens."""


@dataclass(frozen=True, slots=True)
class LargeConversation:
    size: int
    id: str
    source: str
    line: int


@pickled_by_name
@dataclass(frozen=True, slots=True, kw_only=True)
class Stats(Report):
    """What the selected records hold. A size is `len(dumps(conversation))`, however it was stored."""

    messages_by_role: dict[str, int]
    messages_by_status: dict[str, int]
    parts_by_type: dict[str, int]
    tools: dict[str, ToolStats]
    unanswered_calls: int
    """Calls with no result, or only preliminary ones."""
    pending_approvals: int
    inline_bytes: int
    """The decoded size of the `data` of all parts."""
    total_size: int
    size_percentiles: dict[int, int]
    """Exact, by nearest rank, for 0, 50, 90, 99 and 100. Empty if no record is valid."""
    largest: list[LargeConversation]
    tokens: dict[str, TokenStats] = field(default_factory=dict, metadata=ADDED)
    """By model, which is `unknown` where a message names none."""
    earliest: datetime | None = field(default=None, metadata=ADDED)
    """The first of the times of conversations and messages, in UTC. None if none has a time."""
    latest: datetime | None = field(default=None, metadata=ADDED)

    @property
    def conversations(self) -> int:
        return self.selected

    @property
    def messages(self) -> int:
        return sum(self.messages_by_role.values())
