"""`aiconv convert` where a source or the target is a store.

Threads pass through temporary JSON Lines, so every option works as it does on files, and a bad record is found before
the first thread is saved.
"""

import argparse
import os
import tempfile
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime

from .. import batch
from ..batch._foreign import OWN
from ..batch._sources import Shard, expand, refuse_to_overwrite
from ..stores._open import local_path
from . import _stores
from ._terminal import complain

Convert = Callable[[list[str | Shard], str], batch.TransformReport]


def transfer(arguments: argparse.Namespace, convert: Convert) -> tuple[batch.TransformReport, int]:
    """Also returns how many threads could not be read or saved."""
    target, is_to_store = arguments.output, _stores.is_target(arguments.output)
    from_stores = list(filter(_stores.is_source, arguments.sources))
    _check_options(arguments, from_stores, is_to_store)
    times: dict[str, datetime] = {}
    faults = 0
    with tempfile.TemporaryDirectory(prefix="aiconv-") as folder:
        sources: list[str | Shard] = []
        for number, name in enumerate(arguments.sources):
            if name not in from_stores:
                sources.append(name)
                for shard in expand([name]):
                    times |= _stores.read_times(shard.path) if shard.path else {}
                continue
            path = os.path.join(folder, f"{number}.jsonl")
            with _stores.opened(name, arguments.scope) as store, open(path, "wb") as file:
                faults += _stores.export(store, file, times)
                _stores.mention_other_scopes(store, name)
            sources.append(Shard(_stores.shown(name), path, size := os.path.getsize(path), (0, size)))
        if not is_to_store:
            report = convert(sources, target)
            if os.path.isfile(target) and target != "-" and not target.lower().endswith(".parquet"):
                _stores.write_times(target, times)
                complain(f"the times of the last changes are in {target}{_stores.TIMES}: keep it beside the backup")
            return report, faults
        report = convert(sources, staged := os.path.join(folder, "staged.jsonl"))
        with _stores.opened(target, arguments.scope, must_exist=False) as store:
            refused = _stores.restore(store, staged, times, overwrite=arguments.overwrite)
    return replace(report, written=report.written - refused), faults + refused


def _check_options(arguments: argparse.Namespace, from_stores: list[str], is_to_store: bool) -> None:
    if arguments.scheduler:
        raise ValueError("a cluster reads and writes files, not stores")
    if from_stores and arguments.format != OWN:
        raise ValueError("a store holds snapshots, so --from does not apply to it")
    if is_to_store and (arguments.to != OWN or arguments.container or arguments.indent is not None):
        raise ValueError("a store holds snapshots, so --to, --container and --indent do not apply to it")
    places = [local_path(name) or name for name in (arguments.output, *arguments.sources) if name != "-"]
    if arguments.output != "-" and os.path.realpath(places[0]) in map(os.path.realpath, places[1:]):
        raise ValueError(f"{_stores.shown(arguments.output)} is also an input: write to another place")
    files = [Shard(name, path, 0) for name in from_stores if (path := local_path(name))]
    refuse_to_overwrite(files, arguments.output, arguments.rejects)
