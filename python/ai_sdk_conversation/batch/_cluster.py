"""Running shards as Dask tasks, over a file system that the workers share with us."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from .._atomic import Access, Limit, sync_folder
from .._shared.sources import Shard, suffixes, total_size
from . import _engine, _output
from ._engine import Function, Reading, Rejected
from ._reports import OnError, Record, Tally

_SUFFIXES = {"lines": ".jsonl", "parquet": ".parquet"}


def _readings(whole: Reading, shard_bytes: int) -> list[Reading]:
    if shard_bytes < 1:
        raise ValueError("shard_bytes must be at least 1")
    if pipes := [shard.name for shard in whole.shards if shard.size is None]:
        raise ValueError(f"{pipes[0]}: a cluster reads files, not standard input or pipes")
    # Dask runs tasks side by side, so each has one thread unless the user says otherwise.
    settings = replace(whole.settings, workers=whole.settings.workers or 1)
    shards = (piece for shard in whole.shards for piece in shard.split(shard_bytes, settings.max_bytes))
    return [Reading([shard], settings) for shard in shards]


def _gather(
    client: Any,
    whole: Reading,
    work: Callable[..., Tally],
    tasks: list[tuple[Any, ...]],
    on_error: OnError | None,
    again: Callable[[Reading, OnError], object],
) -> Tally:
    """Merges the tallies in input order, which is what gives each shard's lines their numbers.

    A tally lists only its first bad records. To give `on_error` them all, such a shard is read `again` here.
    """
    futures = client.map(work, *zip(*tasks, strict=True), pure=False) if tasks else []
    done, total, lines = 0, total_size(whole.shards), 0
    try:
        for future, (reading, *_) in zip(futures, tasks, strict=True):
            shard: Shard = reading.shards[0]
            lines = 0 if shard.is_first else lines
            try:
                tally: Tally = future.result()
            except Rejected as rejected:
                raise Rejected(rejected.record._moved_down(lines)) from None
            future.release()
            whole.tally.merge(tally, lines)
            report = partial(_report, on_error or whole.tally.keep, lines)
            if on_error and tally.by_code.total() > len(tally.errors):
                again(Reading(reading.shards, reading.settings), report)
            else:
                for record in tally.errors:
                    report(record)
            lines += tally.line_breaks
            done += shard.size or 0
            if whole.progress:
                whole.progress(done, total)
    except BaseException:
        client.cancel(futures)
        raise
    return whole.tally


def _report(on_error: OnError, lines_before: int, record: Record) -> None:
    on_error(record._moved_down(lines_before))


def _count(reading: Reading, task: str) -> Tally:
    # A task that is run again gets the same arguments, so it must not add to their tally.
    return _engine.count(Reading(reading.shards, reading.settings), task)


def _rewrite(
    reading: Reading,
    function: Function | None,
    target: _output.Target,
    rejects: _output.Rejects | None,
    lines_before: int,
) -> Tally:
    return _engine.rewrite(Reading(reading.shards, reading.settings), function, target, rejects, None, lines_before)


def _line_breaks(reading: Reading) -> int:
    if reading.shards[0].span is None:
        return 0
    return _engine.count(Reading(reading.shards, reading.settings), "validate", lambda _: None).line_breaks


def _lines_before(client: Any, readings: list[Reading]) -> Iterator[int]:
    """Takes a pass of its own. A report is renumbered as it is merged, but a Parquet file cannot be."""
    lines = 0
    for reading, breaks in zip(readings, client.gather(client.map(_line_breaks, readings, pure=False)), strict=True):
        lines = 0 if reading.shards[0].is_first else lines
        yield lines
        lines += breaks


def _make_folder(path: str, limit: Limit) -> None:
    os.mkdir(path, limit.folder_mode)
    if not limit.allows(path):
        os.chmod(path, 0o700)


def count(client: Any, shard_bytes: int, whole: Reading, task: str, on_error: OnError | None) -> Tally:
    tasks = [(reading, task) for reading in _readings(whole, shard_bytes)]
    return _gather(client, whole, _count, tasks, on_error, lambda shard, report: _engine.count(shard, task, report))


def rewrite(
    client: Any,
    shard_bytes: int,
    whole: Reading,
    function: Function | None,
    target: _output.Target,
    rejects: _output.Rejects | None,
    on_error: OnError | None,
) -> Tally:
    """Writes a folder of one file a shard. Workers write elsewhere, and it appears when all are done."""
    folder = os.path.realpath(target.path)
    is_taken = os.path.lexists(folder) and (not os.path.isdir(folder) or os.listdir(folder))
    if is_taken or _output.is_stream(target.path):
        raise ValueError(f"{target.path}: on a cluster the target is a folder, which must be new or empty")
    if rejects and os.path.dirname(os.path.realpath(rejects.path)) == folder:
        raise ValueError(f"{rejects.path}: keep the rejects outside the target folder")
    readings = _readings(whole, shard_bytes)
    suffix = _SUFFIXES.get(target.container, ".json") + suffixes(target.path)[1]
    width = max(5, len(str(len(readings))))
    names = [f"part-{number:0{width}}{suffix}" for number in range(len(readings))]
    staging = os.path.join(os.path.dirname(folder), f".aiconv-{os.urandom(8).hex()}.tmp")
    paths = [os.path.join(staging, name) for name in names]
    before = _lines_before(client, readings) if target.container == "parquet" else [0] * len(readings)
    tasks = [
        (
            reading,
            function,
            replace(target, path=path),
            rejects and _output.Rejects(f"{path}.rejects", target.limit),
            lines,
        )
        for reading, path, lines in zip(readings, paths, before, strict=True)
    ]

    def again(shard: Reading, report: OnError) -> None:
        nowhere = _output.Rejects(os.devnull, target.limit)
        _engine.rewrite(shard, function, replace(target, path=os.devnull), nowhere, report)

    try:
        _make_folder(staging, target.limit)
    except OSError as error:
        raise OSError(error.errno, error.strerror, target.path) from None
    try:
        with _output.open_file(rejects) if rejects else nullcontext() as file:
            tally = _gather(client, whole, _rewrite, tasks, on_error, again)
            if file:
                for path in paths:
                    with open(f"{path}.rejects", "rb") as piece:
                        shutil.copyfileobj(piece, file)
        # A killed worker leaves its unfinished file behind, so only the parts move on.
        finished = os.path.join(staging, "finished")
        _make_folder(finished, target.limit)
        for name, path in zip(names, paths, strict=True):
            os.rename(path, os.path.join(finished, name))
        sync_folder(finished)
        if os.path.isdir(folder):
            Access.of(folder).give_to_folder(finished)
            os.rmdir(folder)
        os.rename(finished, folder)
        sync_folder(os.path.dirname(folder))
    finally:
        # A cancelled task may still be running. Once the folder has moved, it can add nothing to it.
        with suppress(OSError):
            os.rename(staging, f"{staging}.old")
            staging += ".old"
        shutil.rmtree(staging, ignore_errors=True)
    return tally
