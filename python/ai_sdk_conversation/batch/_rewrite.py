"""Writing the records of some shards to one file, on this machine."""

import os
from collections import Counter
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import TypeAlias

from .. import Conversation, ConversationException, _core
from .._shared.names import ALLOW_LOSS, OWN
from .._shared.native import FORMAT_NAMES
from .._shared.sources import READABLE, WithSource, expand, suffixes
from . import _output, _reading
from ._arrow import write_parquet
from ._reading import Reading, Settings, Write
from ._reports import OnError, Record
from ._tally import Tally

Function: TypeAlias = Callable[[Conversation], Conversation | None]

_SAMPLE = 100


def rewrite(
    reading: Reading,
    function: Function | None,
    target: _output.Target,
    rejects: _output.Rejects | None,
    on_error: OnError | None = None,
) -> Tally:
    tally, workers = reading.tally, _reading.threads(reading.settings.workers)
    with ExitStack() as stack:
        # The rejects are closed first, so that no target appears without them.
        file = stack.enter_context(_output.open_file(target, workers))
        keep = stack.enter_context(_output.open_file(rejects, workers)).write if rejects else None
        on_error = on_error if keep else _reading.reject
        changing = _Changing(reading, function, on_error, keep)
        if target.container == "parquet":
            rows = changing.rows() if function else _reading.rows(reading, on_error, keep)
            write_parquet(stack.enter_context(closing(rows)), file)
            tally.written = tally.written if function else tally.selected
            return tally
        writer = _output.Writer(file.write, target)
        if function is not None or target.indent is not None:
            for _ in changing.steps(lambda new, *_: tally.add_losses(Counter(kind for *_, kind in writer.add(new)))):
                pass
        else:
            start = partial(_core._write, to=target.format, remedy=target.remedy)
            for written in stack.enter_context(closing(reading.checked(start, on_error, keep))):
                tally.add_losses(written.losses)
                writer.add_written(written)
        tally.written = writer.finish()
    return tally


@dataclass(frozen=True)
class _Changing:
    """Takes each conversation through the calling thread."""

    reading: Reading
    function: Function | None
    on_error: OnError | None
    rejects: Write | None

    def steps(self, put: Callable[[Conversation, Record, int], object]) -> Generator[None, None, None]:
        """Yields after each chunk. `put` gets each result, with its record and the number of that in the run."""
        reading, keeps = self.reading, self.rejects is not None
        with closing(reading.steps(partial(_core._load, keeps_text=keeps), keeps_rejects=keeps)) as steps:
            for step in steps:
                if self.rejects and step.overflow:
                    self.rejects(step.overflow)
                for found in _reading.in_order(step):
                    record = reading.record(step.shard, found)
                    if record.error is None and (new := _applied(self.function, record)) is not None:
                        try:
                            put(new, record, reading.records_before + found.number)
                            reading.tally.written += 1
                        except ConversationException as error:
                            reading.tally.by_format[found.format] -= 1
                            record = replace(record, conversation=None, error=error)
                    if record.error is not None:
                        reading.refuse(record, found.text, self.on_error, self.rejects)
                yield

    def rows(self) -> Generator[_core._Rows, None, None]:
        rows = _core._Rows()

        def put(new: Conversation, record: Record, number: int) -> None:
            rows.add(new, record.source, self.reading.before.lines + record.line, number)

        with closing(self.steps(put)) as steps:
            for _ in steps:
                yield rows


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


def refuse_to_lose_records(rejects: str, settings: Settings, to: str) -> None:
    """Raises ValueError if the file for the rejects holds good records, and so is not an earlier run's rejects."""
    if _output.is_stream(rejects) or not os.path.isfile(rejects):
        return
    # A run that reads another format may itself have rejected snapshots, so then the name decides.
    for format in {settings.format, OWN} if suffixes(rejects)[0] in READABLE else {settings.format}:
        reading = Reading(expand([rejects]), Settings(format, settings.workers, settings.max_bytes))
        with closing(_reading.scan(reading)) as records:
            codes = Counter(_fault(record, to) for record in islice(records, _SAMPLE))
        if codes[None] and 2 * codes[None] >= codes.total() - codes["too_large"]:
            raise ValueError(f"{rejects} holds valid conversations: keep the rejects in another file")


def _fault(record: Record, to: str) -> str | None:
    """The code by which a run that writes this format could have rejected a record."""
    try:
        if record.conversation is not None and to in FORMAT_NAMES:
            _core._export_text(record.conversation, to, ALLOW_LOSS, None)
    except ConversationException as error:
        return error.code
    return record.error.code if record.error else None
