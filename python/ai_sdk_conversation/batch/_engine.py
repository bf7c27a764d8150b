"""Running shards on this machine."""

import copy
import os
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from itertools import islice
from typing import NoReturn, TypeAlias

from .. import Conversation, _core
from .._shared.names import OWN
from .._shared.sources import READABLE, Shard, WithSource, expand, suffixes, total_size
from . import _foreign, _output
from ._reports import LargeConversation, OnError, Record, Tally

Progress: TypeAlias = Callable[[int, int | None], object]
Function: TypeAlias = Callable[[Conversation], Conversation | None]


MAX_WORKERS = 1024
_SAMPLE = 100


@dataclass(frozen=True)
class Settings:
    format: str
    workers: int | None
    max_bytes: int

    def __post_init__(self) -> None:
        _foreign.require_format(self.format, "format")
        if self.workers is not None and not 1 <= self.workers <= MAX_WORKERS:
            raise ValueError(f"workers must be from 1 to {MAX_WORKERS}")
        if self.max_bytes < 0:
            raise ValueError("max_bytes may not be negative")


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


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


class Reading:
    """One pass over some shards, which keeps their tally and reports its progress."""

    def __init__(self, shards: Sequence[Shard], settings: Settings, progress: Progress | None = None) -> None:
        self.shards = shards
        self.settings = settings
        self.progress = progress
        self.tally = Tally()

    def steps(self, task: str, *, keeps_rejects: bool = False) -> Generator[_core._ChunkResult, None, None]:
        workers = self.settings.workers or _cores()
        done, total = 0, total_size(self.shards)
        read = _foreign.reader(self.settings.format)
        with closing(
            _core._RunningJob(self.shards, task, workers, self.settings.max_bytes, keeps_rejects, read)
        ) as run:
            for step in run:
                self.tally.valid += step.valid
                self.tally.line_breaks = step.line_breaks or 0
                yield step
                done += step.progress
                if self.progress:
                    self.progress(done, total)
            if task == "stats":
                counts = run.counts()
                for size, shard, line, id in counts.pop("largest"):
                    self.tally.largest.append(LargeConversation(size, id, self.shards[shard].name, line))
                self.tally.counts = {name: Counter(each) for name, each in counts.items()}

    def records(self, step: _core._ChunkResult) -> Iterator[Record]:
        name = self.shards[step.shard].name
        for line, found in step.records:
            yield Record(name, line, found) if isinstance(found, Conversation) else Record(name, line, None, found)


def scan(reading: Reading) -> Generator[Record, None, None]:
    with closing(reading.steps("load")) as steps:
        for step in steps:
            yield from reading.records(step)


def refuse_to_lose_records(rejects: str, settings: Settings) -> None:
    """Raises ValueError if the file for the rejects holds good records, and so is not an earlier run's rejects."""
    if _output.is_stream(rejects) or not os.path.isfile(rejects):
        return
    # A run that reads another format may itself have rejected snapshots, so then the name decides.
    for format in {settings.format, OWN} if suffixes(rejects)[0] in READABLE else {settings.format}:
        with closing(scan(Reading(expand([rejects]), replace(settings, format=format)))) as records:
            codes = Counter(record.error and record.error.code for record in islice(records, _SAMPLE))
        if codes[None] and 2 * codes[None] >= codes.total() - codes["too_large"]:
            raise ValueError(f"{rejects} holds valid conversations: keep the rejects in another file")


def checked_steps(
    reading: Reading, task: str, on_error: OnError | None, rejects: _output.Write | None = None
) -> Generator[_core._ChunkResult, None, None]:
    """The steps of a task, with their bad records dealt with."""
    with closing(reading.steps(task, keeps_rejects=rejects is not None)) as steps:
        for step in steps:
            for line, found in step.records:
                if not isinstance(found, Conversation):
                    record = Record(reading.shards[step.shard].name, line, None, found)
                    # What cannot be read cannot be kept among the rejects either.
                    if rejects and found.code == "unreadable":
                        reject(record)
                    reading.tally.add_error(record, on_error)
            if rejects and step.rejects:
                rejects(step.rejects)
            yield step


def count(reading: Reading, task: str, on_error: OnError | None = None) -> Tally:
    for _ in checked_steps(reading, task, on_error):
        pass
    return reading.tally


def rewrite(
    reading: Reading,
    function: Function | None,
    target: _output.Target,
    rejects: _output.Rejects | None,
    on_error: OnError | None = None,
    lines_before: int = 0,
) -> Tally:
    """`lines_before` is what the `line` column of Parquet needs added, for a shard that begins inside a file."""
    tally = reading.tally
    task = "rows" if target.container == "parquet" else "copy" if function is None and target.is_canonical else "load"
    with ExitStack() as stack:
        # The rejects are closed first, so that no target appears without them.
        file = stack.enter_context(_output.open_file(target))
        keep = stack.enter_context(_output.open_file(rejects)).write if rejects else None
        steps = stack.enter_context(closing(checked_steps(reading, task, on_error if keep else reject, keep)))
        if task == "rows":
            from ._arrow import write_parquet

            write_parquet(steps, file, lines_before)
            tally.written = tally.valid
            return tally
        writer = _output.Writer(file.write, target, tally.add_loss)
        for step in steps:
            writer.add_lines(step.lines)
            for record in reading.records(step):
                if record.conversation is not None and (result := _applied(function, record)) is not None:
                    writer.add(result)
        tally.written = writer.finish()
    return tally


def _applied(function: Function | None, record: Record) -> Conversation | None:
    assert record.conversation is not None
    try:
        if isinstance(function, WithSource):
            result = function.function(record.conversation, record.source)
        else:
            result = function(record.conversation) if function else record.conversation
        if result is not None and not isinstance(result, Conversation):
            raise TypeError(f"the function must return a Conversation or None, not {type(result).__name__}")
    except Exception as error:
        error.add_note(f"while transforming conversation {record.conversation.id[:60]!r} of {record.source}")
        raise
    return result
