"""Running shards as Dask tasks, over a file system that the workers share with us."""

import os
import shutil
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from .._atomic import Access, Limit, sync_folder
from .._shared.sources import Shard, suffixes, total_size
from . import _output, _rewrite
from ._reading import Reading, Rejected, threads
from ._reports import OnError, Record
from ._sharding import tasks_of
from ._tally import Tally

_SUFFIXES = {"lines": ".jsonl", "parquet": ".parquet", "markdown": ".md"}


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
    futures = client.map(partial(_afresh, work), *zip(*tasks, strict=True), pure=False) if tasks else []
    done, total, file, lines = 0, total_size(whole.shards), -1, 0
    try:
        for future, (reading, *_) in zip(futures, tasks, strict=True):
            shard: Shard = reading.shards[0]
            file, lines = (file + 1, 0) if shard.is_first else (file, lines)
            try:
                tally: Tally = future.result()
            except Rejected as rejected:
                raise Rejected(rejected.record._moved_down(lines)) from None
            future.release()
            whole.tally.merge(tally, file, lines)
            report = partial(_report, on_error or whole.tally.keep, lines)
            if on_error and tally.by_code.total() > len(tally.errors):
                again(replace(reading), report)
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


def _afresh(work: Callable[..., Tally], reading: Reading, *arguments: object) -> Tally:
    # A task that is run again gets the same arguments, so it must not add to their tally.
    return work(replace(reading), *arguments)


def _make_folder(path: str, limit: Limit) -> None:
    os.mkdir(path, limit.folder_mode)
    if not limit.allows(path):
        os.chmod(path, 0o700)


def count(
    client: Any, shard_bytes: int | None, whole: Reading, work: Callable[..., Tally], on_error: OnError | None
) -> Tally:
    return _gather(client, whole, work, [(task,) for task in tasks_of(client, whole, shard_bytes)], on_error, work)


def rewrite(
    client: Any,
    shard_bytes: int | None,
    whole: Reading,
    function: _rewrite.Function | None,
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
    readings = tasks_of(client, whole, shard_bytes, needs_numbers=target.container == "parquet")
    suffix = _SUFFIXES.get(target.container, ".json") + suffixes(target.path)[1]
    width = max(5, len(str(len(readings))))
    names = [f"part-{number:0{width}}{suffix}" for number in range(len(readings))]
    staging = os.path.join(os.path.dirname(folder), f".aiconv-{os.urandom(8).hex()}.tmp")
    paths = [os.path.join(staging, name) for name in names]
    tasks = [
        (reading, function, replace(target, path=path), rejects and _output.Rejects(f"{path}.rejects", target.limit))
        for reading, path in zip(readings, paths, strict=True)
    ]

    def again(shard: Reading, report: OnError) -> None:
        nowhere = _output.Rejects(os.devnull, target.limit)
        _rewrite.rewrite(shard, function, replace(target, path=os.devnull), nowhere, report)

    try:
        _make_folder(staging, target.limit)
    except OSError as error:
        raise OSError(error.errno, error.strerror, target.path) from None
    try:
        with _output.open_file(rejects, threads(None)) if rejects else nullcontext() as file:
            tally = _gather(client, whole, _rewrite.rewrite, tasks, on_error, again)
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
