"""Check, search, count, clean and query archives of snapshots, on all cores or on a Dask cluster.

A source is a file, a folder, a glob pattern, or "-" for standard input. A file holds one snapshot, JSON Lines or a
JSON array of snapshots, and may be compressed with gzip or zstd. Records come in input order.

The options that the functions share:

- `where`: a Filter that selects among the valid records.
- `format`: what the records are: "snapshot", the name of one of `formats`, or "auto" to have each one say.
- `workers`: how many threads to use. The default is one for each core.
- `max_bytes`: a longer record is a bad record, and is skipped without being held whole.
- `progress`: called now and then with the stored bytes read so far, and their total or None.
- `on_error`: called with each bad Record, which the report then does not keep. It keeps the first thousand.
- `client`: a `dask.distributed.Client` to run on. Plain JSON Lines are then split into shards of `shard_bytes`.
"""

import os
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import replace
from typing import Any

from .. import Conversation, _core
from .._files import MAX_BYTES
from .._public import publish
from .._shared.addresses import refuse_to_replace_store
from .._shared.losses import OnLoss, report_losses
from .._shared.names import ALLOW_LOSS, GIVE_ON_LOSS, MARKDOWN
from .._shared.redaction import Redaction
from .._shared.sources import Path, expand, refuse_to_overwrite, suffixes
from . import _cluster, _output, _reading, _rewrite
from ._arrow import ArrowParts
from ._filter import Filter
from ._reading import Progress, Reading, Rejected, Settings
from ._reports import LargeConversation, OnError, Record, Report, Stats, TokenStats, ToolStats, TransformReport
from ._rewrite import Function
from ._tally import Tally

__all__ = [
    "ArrowParts",
    "Filter",
    "LargeConversation",
    "Record",
    "Report",
    "Stats",
    "TokenStats",
    "ToolStats",
    "TransformReport",
    "scan",
    "stats",
    "to_arrow",
    "transform",
    "validate",
    "write",
]
publish(globals())


def scan(
    *sources: Path,
    where: Filter | None = None,
    format: str = "snapshot",
    workers: int | None = None,
    max_bytes: int = MAX_BYTES,
    progress: Progress | None = None,
) -> Generator[Record, None, None]:
    """Yield a Record for each record, good or bad. Closing or dropping the generator stops the workers."""
    return _reading.scan(Reading(expand(sources), Settings(format, workers, max_bytes, where), progress))


def validate(
    *sources: Path,
    where: Filter | None = None,
    format: str = "snapshot",
    workers: int | None = None,
    max_bytes: int = MAX_BYTES,
    progress: Progress | None = None,
    on_error: OnError | None = None,
    client: Any = None,
    shard_bytes: int | None = None,
) -> Report:
    """Check every record."""
    reading = Reading(expand(sources), Settings(format, workers, max_bytes, where), progress)
    return _count(reading, _reading.validate, on_error, client, shard_bytes).report()


def stats(
    *sources: Path,
    where: Filter | None = None,
    format: str = "snapshot",
    workers: int | None = None,
    max_bytes: int = MAX_BYTES,
    progress: Progress | None = None,
    on_error: OnError | None = None,
    client: Any = None,
    shard_bytes: int | None = None,
) -> Stats:
    """Check every record, and count what the selected ones hold."""
    reading = Reading(expand(sources), Settings(format, workers, max_bytes, where), progress)
    return _count(reading, _reading.count, on_error, client, shard_bytes).stats(reading.shards)


def _count(
    reading: Reading, work: Callable[..., Tally], on_error: OnError | None, client: Any, shard_bytes: int | None
) -> Tally:
    return work(reading, on_error) if client is None else _cluster.count(client, shard_bytes, reading, work, on_error)


def write(
    conversations: Iterable[Conversation],
    target: Path,
    *,
    container: str | None = None,
    indent: int | None = None,
    format: str = "snapshot",
    on_loss: OnLoss | None = None,
) -> int:
    """Write conversations to a file, whole or not at all, and return how many there were.

    The name decides the container and the compression. `.jsonl` is JSON Lines; `.json` is a snapshot if there is
    exactly one and otherwise an array; `.md` is Markdown; `.gz` or `.zst` may follow. `container` may be "lines",
    "array" or "snapshot". `on_loss` is as in `formats`.
    """
    output = _output.Target.of(target, container, indent, format, GIVE_ON_LOSS if on_loss is None else None)
    if output.container == "parquet":
        raise ValueError("Parquet names the source of each row: write JSON Lines, and pass that to transform()")
    with _output.open_file(output, _reading.threads(None)) as file:
        writer = _output.Writer(file.write, output)
        for conversation in conversations:
            report_losses(writer.add(conversation), on_loss)
        return writer.finish()


def transform(
    function: Function | None,
    *sources: Path,
    target: Path,
    rejects: Path | None = None,
    where: Filter | None = None,
    redact: Iterable[str] = (),
    redact_patterns: Iterable[str] = (),
    container: str | None = None,
    indent: int | None = None,
    to: str = "snapshot",
    allow_loss: bool = False,
    format: str = "snapshot",
    workers: int | None = None,
    max_bytes: int = MAX_BYTES,
    progress: Progress | None = None,
    on_error: OnError | None = None,
    client: Any = None,
    shard_bytes: int | None = None,
) -> TransformReport:
    """Write `function(conversation)` for each record to `target`, as `write` does. None drops a conversation.

    With None for the function the records are copied. `redact` and `redact_patterns` are the kinds and patterns of
    `history.redact`, which the workers apply after `where` and before the function. The target may also be Parquet.
    A bad record raises its exception and nothing is written, unless `rejects` names a file that keeps it verbatim.
    `to` is the format to write. A record with a text, a call, a result or a file that it cannot hold is a bad
    one, unless `allow_loss` is set. On a cluster the target is a new folder, with a file for each shard.
    No new file is open to anyone who could not read every source.
    """
    settings = Settings(format, workers, max_bytes, where, Redaction.of(redact, redact_patterns))
    reading = Reading(expand(sources), settings, progress)
    if client is not None and container is None and to != MARKDOWN and not suffixes(target)[0]:
        container = "lines"
    output = _output.Target.of(target, container, indent, to, None if allow_loss else ALLOW_LOSS)
    refuse_to_overwrite(reading.shards, target, rejects)
    output = replace(output, limit=_output.limit_for(output.path, reading.shards))
    kept = None
    if rejects is not None:
        refuse_to_replace_store(name := os.fsdecode(rejects))
        _rewrite.refuse_to_lose_records(name, settings, to)
        kept = _output.Rejects(name, _output.limit_for(name, reading.shards))
    try:
        if client is None:
            tally = _rewrite.rewrite(reading, function, output, kept, on_error)
        else:
            tally = _cluster.rewrite(client, shard_bytes, reading, function, output, kept, on_error)
    except Rejected as rejected:
        raise rejected.error() from None
    return tally.transform_report()


def to_arrow(
    *sources: Path,
    where: Filter | None = None,
    format: str = "snapshot",
    workers: int | None = None,
    max_bytes: int = MAX_BYTES,
    progress: Progress | None = None,
    on_error: OnError | None = None,
) -> ArrowParts:
    """Return a row for each part, as a stream that pyarrow, Polars and DuckDB read.

    A bad record fails the stream, unless `on_error` takes it. In a text column a lone surrogate becomes U+FFFD.
    """
    shards, settings = expand(sources), Settings(format, workers, max_bytes, where)

    def steps() -> Iterator[_core._Rows]:
        try:
            yield from _reading.rows(Reading(shards, settings, progress), on_error or _reading.reject)
        except Rejected as rejected:
            raise rejected.error() from None

    return ArrowParts(steps)
