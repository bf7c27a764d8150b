"""Cutting a run into tasks for a cluster, each of which knows enough of those before it.

Duplicates, a limit and the numbers in Parquet depend on earlier records. A first pass finds those out:

    shard   digests   records      is told
    1       a b       2
    2       b c c     3            2 records before, 2 selected, b seen
"""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from .. import _core
from .._shared.sources import total_size
from ._filter import Filter
from ._reading import Before, Reading

_SMALLEST, _LARGEST = 2**20, 128 * 2**20
_SHARDS_A_THREAD = 4


def tasks_of(client: Any, whole: Reading, shard_bytes: int | None, *, needs_numbers: bool = False) -> list[Reading]:
    """A reading of one shard for each task, in input order. Those past a limit are left out."""
    if pipes := [shard.name for shard in whole.shards if shard.size is None]:
        raise ValueError(f"{pipes[0]}: a cluster reads files, not standard input or pipes")
    if shard_bytes is None:
        threads = max(1, sum(client.nthreads().values()))
        even = -(-(total_size(whole.shards) or 0) // (threads * _SHARDS_A_THREAD))
        shard_bytes = min(max(even, _SMALLEST), _LARGEST)
    if shard_bytes < 1:
        raise ValueError("shard_bytes must be at least 1")
    # Dask runs tasks side by side, so each has one thread unless the user says otherwise.
    settings = replace(whole.settings, workers=whole.settings.workers or 1)
    shards = (piece for shard in whole.shards for piece in shard.split(shard_bytes, settings.max_bytes))
    tasks, where = [Reading([shard], settings) for shard in shards], settings.where or Filter()
    is_ordered = needs_numbers or where.dedupe or where.limit is not None
    return list(_placed(client, tasks, where)) if is_ordered and len(tasks) > 1 else tasks


class _Survey(NamedTuple):
    records: int
    line_breaks: int
    selected: int
    digests: bytes


def _survey(task: Reading) -> _Survey:
    where = task.settings.where
    # A shard may have to go past the limit, where the first that it selects turn out to be duplicates.
    where = replace(where, limit=None) if where and where.dedupe else where
    reading = Reading(task.shards, replace(task.settings, where=where, redaction=None))
    with closing(reading.steps(partial(_core._validate, lists_digests=True))) as steps:
        digests = b"".join(step.partial for step in steps)
    return _Survey(reading.tally.records, reading.tally.line_breaks, reading.tally.selected, digests)


def _placed(client: Any, tasks: list[Reading], where: Filter) -> Iterator[Reading]:
    futures = client.map(_survey, tasks, pure=False)
    before, seen, size = Before(), set[bytes](), _core._DIGEST_SIZE
    try:
        for task, future in zip(tasks, futures, strict=True):
            survey: _Survey = future.result()
            future.release()
            digests = {survey.digests[at : at + size] for at in range(0, len(survey.digests), size)}
            known, lines = digests & seen, 0 if task.shards[0].is_first else before.lines
            yield replace(task, before=before._replace(lines=lines, seen=b"".join(known)))
            seen |= digests
            selected = before.selected + survey.selected - len(known)
            before = Before(before.records + survey.records, lines + survey.line_breaks, selected)
            if where.limit is not None and selected >= where.limit:
                break
    finally:
        client.cancel(futures)
