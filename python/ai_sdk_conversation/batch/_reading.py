"""One pass over some shards, on this machine."""

import copy
import heapq
import os
import sys
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple, NoReturn, TypeAlias, TypeVar

from .. import Conversation, _core
from .._shared.names import AUTO, FORMATS, require_one_of
from .._shared.redaction import Redaction
from .._shared.sources import Shard, total_size
from ._filter import Filter, compiled
from ._reports import OnError, Record
from ._tally import Tally

P = TypeVar("P")
Progress: TypeAlias = Callable[[int, int | None], object]
Write: TypeAlias = Callable[[bytes], object]
Start: TypeAlias = "Callable[[Plan], _core._Run[P]]"
"""Starts an operation, whose partial results are of the type P."""

MAX_WORKERS = 1024


@dataclass(frozen=True)
class Settings:
    format: str
    workers: int | None
    max_bytes: int
    where: Filter | None = None
    redaction: Redaction | None = None

    def __post_init__(self) -> None:
        require_one_of((*FORMATS, AUTO), self.format, "format")
        if self.workers is not None and not 1 <= self.workers <= MAX_WORKERS:
            raise ValueError(f"workers must be from 1 to {MAX_WORKERS}")
        if not 0 <= self.max_bytes <= sys.maxsize:
            raise ValueError(f"max_bytes must be from 0 to {sys.maxsize}")
        if not isinstance(self.where, Filter | None):
            raise TypeError(f"where must be a batch.Filter, not {type(self.where).__name__}")


def threads(workers: int | None) -> int:
    return workers or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)


class Before(NamedTuple):
    """What a cluster's shard needs to know of those before it."""

    records: int = 0
    lines: int = 0
    """In its own file."""
    selected: int = 0
    seen: bytes = b""
    """The digests that it shares with them, joined."""


class Plan(NamedTuple):
    """What the core is asked."""

    shards: Sequence[Shard]
    workers: int
    format: str
    max_bytes: int
    keeps_rejects: bool
    filter: _core._Filter | None
    seen: bytes | None
    """None keeps duplicates."""
    limit: int | None
    redactor: _core._Redactor | None


class Rejected(Exception):
    """Ends a run at a bad record. On a cluster its line has yet to be counted from the start of the file."""

    def __init__(self, record: Record) -> None:
        super().__init__(record)
        self.record = record

    def error(self) -> Exception:
        """The record's own exception, with the file and line in its message."""
        error = copy.copy(self.record.error)
        assert error is not None
        if error.code == "unreadable":
            return OSError(str(self.record))
        error.args = (str(self.record),)
        return error


def reject(record: Record) -> NoReturn:
    raise Rejected(record)


@dataclass
class Reading:
    """It keeps the tally of its shards, and reports its progress."""

    shards: Sequence[Shard]
    settings: Settings
    progress: Progress | None = None
    before: Before = field(default_factory=Before)
    tally: Tally = field(default_factory=Tally, init=False)

    def _plan(self, keeps_rejects: bool) -> Plan:
        settings, where = self.settings, self.settings.where or Filter()
        return Plan(
            shards=self.shards,
            workers=threads(settings.workers),
            format=settings.format,
            max_bytes=settings.max_bytes,
            keeps_rejects=keeps_rejects,
            filter=compiled(where),
            seen=self.before.seen if where.dedupe else None,
            limit=None if where.limit is None else where.limit - self.before.selected,
            redactor=settings.redaction.compiled() if settings.redaction else None,
        )

    def steps(self, start: "Start[P]", *, keeps_rejects: bool = False) -> Generator["_core._Step[P]", None, None]:
        """Each is added to the tally once the caller has dealt with it."""
        done, total = 0, total_size(self.shards)
        with closing(start(self._plan(keeps_rejects))) as run:
            for step in run:
                yield step
                self.tally.add(step)
                done += step.progress
                if self.progress:
                    self.progress(min(done, total or done), total)

    def checked(
        self, start: "Start[P]", on_error: OnError | None, rejects: Write | None = None
    ) -> Generator[P, None, None]:
        """The partial results, with the bad records dealt with."""
        with closing(self.steps(start, keeps_rejects=rejects is not None)) as steps:
            for step in steps:
                if rejects and step.overflow:
                    rejects(step.overflow)
                for fault in step.faults:
                    self.refuse(self.record(step.shard, fault), fault.text, on_error, rejects)
                yield step.partial

    def refuse(self, record: Record, text: bytes, on_error: OnError | None, rejects: Write | None) -> None:
        assert record.error is not None
        if rejects and record.error.code == "unreadable":
            reject(record)  # what cannot be read cannot be kept among the rejects either
        self.tally.add_error(record, on_error)
        if rejects:
            rejects(text)

    def record(self, shard: int, found: _core._FoundRecord) -> Record:
        name, value = self.shards[shard].name, found.value
        if isinstance(value, Conversation):
            return Record(name, found.line, value, None, found.format)
        return Record(name, found.line, None, value)

    @property
    def records_before(self) -> int:
        """How many records of the run precede the step at hand."""
        return self.before.records + self.tally.records


def in_order(step: "_core._Step[list[_core._FoundRecord]]") -> Iterable[_core._FoundRecord]:
    """The records that a step has loaded, and its bad ones."""
    return heapq.merge(step.faults, step.partial, key=attrgetter("number")) if step.faults else step.partial


def scan(reading: Reading) -> Generator[Record, None, None]:
    with closing(reading.steps(_core._load)) as steps:
        for step in steps:
            for found in in_order(step):
                yield reading.record(step.shard, found)


def validate(reading: Reading, on_error: OnError | None = None) -> Tally:
    for _ in reading.checked(_core._validate, on_error):
        pass
    return reading.tally


def count(reading: Reading, on_error: OnError | None = None) -> Tally:
    for counts in reading.checked(_core._count, on_error):
        reading.tally.counts.merge(counts)
    return reading.tally


def rows(
    reading: Reading, on_error: OnError | None, rejects: Write | None = None
) -> Generator[_core._Rows, None, None]:
    with closing(reading.checked(_core._tabulate, on_error, rejects)) as chunks:
        for chunk in chunks:
            chunk.shift(reading.records_before, reading.before.lines)
            yield chunk
