"""Running shards on this machine."""

import copy
import os
from collections import Counter
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from itertools import islice
from typing import NoReturn, TypeAlias

from .. import Conversation, ConversationException, _core
from .._shared.names import ALLOW_LOSS, AUTO, FORMATS, OWN, require_one_of
from .._shared.sources import READABLE, Shard, WithSource, expand, suffixes, total_size
from . import _output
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
        require_one_of((*FORMATS, AUTO), self.format, "format")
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

    def steps(
        self, task: str, *, keeps_rejects: bool = False, export: tuple[str, str | None] | None = None
    ) -> Generator[_core._ChunkResult, None, None]:
        format, workers, max_bytes = self.settings.format, self.settings.workers or _cores(), self.settings.max_bytes
        done, total = 0, total_size(self.shards)
        with closing(_core._RunningJob(self.shards, task, workers, max_bytes, keeps_rejects, format, export)) as run:
            for step in run:
                self.tally.by_format.update(step.valid)
                self.tally.add_losses(step.losses)
                self.tally.unsplit += step.unsplit
                self.tally.line_breaks = step.line_breaks or 0
                yield step
                done += step.progress
                if self.progress:
                    self.progress(min(done, total or done), total)
            if task == "stats":
                counts = run.counts()
                for size, shard, line, id in counts.pop("largest"):
                    self.tally.largest.append(LargeConversation(size, id, self.shards[shard].name, line))
                self.tally.counts = {name: Counter(each) for name, each in counts.items()}

    def record(self, step: _core._ChunkResult, found: _core._FoundRecord) -> Record:
        name, value = self.shards[step.shard].name, found.value
        if isinstance(value, Conversation):
            return Record(name, found.line, value, None, found.format)
        return Record(name, found.line, None, value)


def scan(reading: Reading) -> Generator[Record, None, None]:
    with closing(reading.steps("load")) as steps:
        for step in steps:
            for found in step.records:
                yield reading.record(step, found)


def refuse_to_lose_records(rejects: str, settings: Settings, to: str) -> None:
    """Raises ValueError if the file for the rejects holds good records, and so is not an earlier run's rejects."""
    if _output.is_stream(rejects) or not os.path.isfile(rejects):
        return
    # A run that reads another format may itself have rejected snapshots, so then the name decides.
    for format in {settings.format, OWN} if suffixes(rejects)[0] in READABLE else {settings.format}:
        with closing(scan(Reading(expand([rejects]), replace(settings, format=format)))) as records:
            codes = Counter(_fault(record, to) for record in islice(records, _SAMPLE))
        if codes[None] and 2 * codes[None] >= codes.total() - codes["too_large"]:
            raise ValueError(f"{rejects} holds valid conversations: keep the rejects in another file")


def _fault(record: Record, to: str) -> str | None:
    """The code by which a run that writes this format could have rejected a record."""
    try:
        if record.conversation is not None and to != OWN:
            _core._export_text(record.conversation, to, ALLOW_LOSS, None)
    except ConversationException as error:
        return error.code
    return record.error.code if record.error else None


def checked_steps(
    reading: Reading,
    task: str,
    on_error: OnError | None,
    rejects: _output.Write | None = None,
    export: tuple[str, str | None] | None = None,
    take: Callable[[Record], Record] = lambda record: record,
) -> Generator[_core._ChunkResult, None, None]:
    """The steps of a task, with their records dealt with. `take` gets each loaded one, and may make it a bad one."""
    with closing(reading.steps(task, keeps_rejects=rejects is not None, export=export)) as steps:
        for step in steps:
            texts, kept, start = step.rejects, [], 0
            for found in step.records:
                record = reading.record(step, found)
                if record.error is None and (record := take(record)).error is not None:
                    reading.tally.by_format[found.format] -= 1
                if record.error is None:
                    kept.append(texts[start : found.span[0]])
                    start = found.span[1]
                elif rejects and record.error.code == "unreadable":
                    reject(record)  # what cannot be read cannot be kept among the rejects either
                else:
                    reading.tally.add_error(record, on_error)
            if rejects and texts:
                rejects(b"".join([*kept, texts[start:]]))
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
    task = (
        "rows"
        if target.container == "parquet"
        else "load"
        if function is not None or target.indent is not None
        else "copy"
    )
    with ExitStack() as stack:
        # The rejects are closed first, so that no target appears without them.
        file = stack.enter_context(_output.open_file(target))
        keep = stack.enter_context(_output.open_file(rejects)).write if rejects else None
        writer = _output.Writer(file.write, target)

        def take(record: Record) -> Record:
            if (result := _applied(function, record)) is not None:
                try:
                    tally.add_losses(Counter(kind for *_, kind in writer.add(result)))
                except ConversationException as error:
                    return replace(record, conversation=None, error=error)
            return record

        on_error = on_error if keep else reject
        steps = stack.enter_context(closing(checked_steps(reading, task, on_error, keep, target.export, take)))
        if task == "rows":
            from ._arrow import write_parquet

            write_parquet(steps, file, lines_before)
            tally.written = tally.by_format.total()
            return tally
        for step in steps:
            writer.add_lines(step.lines)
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
