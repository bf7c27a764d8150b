"""What a batch gives back."""

import copy
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Any, Self, TypeAlias

from .. import Conversation, ConversationException, ConversationSyntaxException, _core
from .._shared.names import MOST_KEPT, OWN, ranked
from .._shared.pickling import ADDED, pickled_by_name

_OTHER_LOSSES = "$: losses of other kinds"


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

    @property
    def invalid(self) -> int:
        return sum(self.by_code.values())

    @property
    def records(self) -> int:
        return self.valid + self.invalid


@pickled_by_name
@dataclass(frozen=True, slots=True, kw_only=True)
class TransformReport(Report):
    """The valid records were written, unless the function dropped them."""

    written: int
    losses: dict[str, int]
    """What the format that was written could not hold, counted by place and reason."""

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


@dataclass(frozen=True, slots=True)
class LargeConversation:
    size: int
    id: str
    source: str
    line: int


@pickled_by_name
@dataclass(frozen=True, slots=True, kw_only=True)
class Stats(Report):
    """What the valid records hold. A size is `len(dumps(conversation))`, however it was stored."""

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

    @property
    def conversations(self) -> int:
        return self.valid

    @property
    def messages(self) -> int:
        return sum(self.messages_by_role.values())


@dataclass
class Tally:
    """The result of some shards. It pickles, and merges with the result of the shards that follow."""

    by_format: Counter[str] = field(default_factory=Counter)
    unsplit: int = 0
    written: int = 0
    line_breaks: int = 0
    """In the last shard."""
    by_code: Counter[str] = field(default_factory=Counter)
    errors: list[Record] = field(default_factory=list)
    losses: Counter[str] = field(default_factory=Counter)
    counts: dict[str, Counter[Any]] = field(default_factory=dict)
    largest: list[LargeConversation] = field(default_factory=list)

    def add_error(self, record: Record, on_error: OnError | None) -> None:
        assert record.error is not None
        self.by_code[record.error.code] += 1
        (on_error or self.keep)(record)

    def keep(self, record: Record) -> None:
        if len(self.errors) < MOST_KEPT:
            self.errors.append(record)

    def add_losses(self, counts: Mapping[str, int]) -> None:
        """The names of users' fields are part of a kind, so there can be any number of kinds."""
        for kind, count in counts.items():
            self.losses[kind if kind in self.losses or len(self.losses) < MOST_KEPT else _OTHER_LOSSES] += count

    def merge(self, later: "Tally", lines_before: int) -> None:
        """Adds all but the records of its errors."""
        self.by_format += later.by_format
        self.by_code += later.by_code
        self.unsplit += later.unsplit
        self.written += later.written
        self.add_losses(later.losses)
        for name, counts in later.counts.items():
            self.counts.setdefault(name, Counter()).update(counts)
        self.largest += (replace(large, line=large.line + lines_before) for large in later.largest)
        self.largest = sorted(self.largest, key=lambda large: -large.size)[: _core._LARGEST]

    def _common(self) -> dict[str, Any]:
        return {
            "valid": self.by_format.total(),
            "by_code": ranked(self.by_code),
            "errors": self.errors,
            "by_format": ranked(self.by_format),
            "unsplit": self.unsplit,
        }

    def report(self) -> Report:
        return Report(**self._common())

    def transform_report(self) -> TransformReport:
        return TransformReport(**self._common(), written=self.written, losses=ranked(self.losses))

    def stats(self) -> Stats:
        def counted(name: str) -> Counter[Any]:
            return self.counts.get(name, Counter())

        totals, errors, unknown = counted("totals"), counted("errors"), counted("unknown")
        return Stats(
            **self._common(),
            messages_by_role=ranked(counted("roles")),
            messages_by_status=ranked(counted("statuses")),
            parts_by_type=ranked(counted("parts")),
            tools={
                name: ToolStats(calls, errors[name], unknown[name]) for name, calls in ranked(counted("calls")).items()
            },
            unanswered_calls=totals["unanswered_calls"],
            pending_approvals=totals["pending_approvals"],
            inline_bytes=totals["inline_bytes"],
            total_size=sum(size * count for size, count in counted("sizes").items()),
            size_percentiles=_percentiles(counted("sizes")),
            largest=self.largest,
        )


def _percentiles(counts: Counter[int]) -> dict[int, int]:
    sizes = sorted(counts)
    ranks = list(accumulate(counts[size] for size in sizes))
    return {
        percent: next(size for size, rank in zip(sizes, ranks, strict=True) if rank * 100 >= percent * ranks[-1])
        for percent in (0, 50, 90, 99, 100)
        if sizes
    }
