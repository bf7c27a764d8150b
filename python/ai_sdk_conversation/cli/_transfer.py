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
from pathlib import Path

from .. import batch, stores
from .._shared import addresses
from .._shared.names import OWN
from .._shared.sources import Shard, expand, refuse_to_overwrite
from . import _stores
from ._terminal import complain

Convert = Callable[[list[str | Shard], str], batch.TransformReport]


def transfer(arguments: argparse.Namespace, convert: Convert) -> tuple[batch.TransformReport, int]:
    """Also returns how many threads could not be read or saved."""
    target, is_to_store = arguments.output, addresses.can_be_store(arguments.output)
    from_stores = list(filter(addresses.is_store, arguments.sources))
    _check_options(arguments, from_stores, is_to_store)
    _refuse_to_destroy(arguments, from_stores, is_to_store)
    times: dict[str, datetime] = {}
    faults = 0
    with tempfile.TemporaryDirectory(prefix="aiconv-") as folder:
        sources: list[str | Shard] = []
        for number, name in enumerate(arguments.sources):
            if name not in from_stores:
                sources.append(name)
                for shard in expand([name]):
                    # Of two records with one id the first is saved, so its time counts.
                    for id, moment in _stores.read_times(shard.path).items() if shard.path else ():
                        times.setdefault(id, moment)
                continue
            path = os.path.join(folder, f"{number}.jsonl")
            with _stores.opened(name, arguments.scope) as store, open(path, "wb") as file:
                faults += _said(stores.backup(store, file, times))
                _stores.mention_other_scopes(name, arguments.scope)
            sources.append(Shard(addresses.shown(name), path, size := os.path.getsize(path), (0, size)))
        if not is_to_store:
            report = convert(sources, target)
            if os.path.isfile(target) and target != "-" and not target.lower().endswith(".parquet"):
                _stores.write_times(target, times)
                complain(f"the times of the last changes are in {target}{_stores.TIMES}: keep it beside the backup")
            else:
                complain("the times of the last changes are not kept; for a backup, write a .jsonl file")
            return report, faults
        report = convert(sources, staged := os.path.join(folder, "staged.jsonl"))
        with _stores.opened(target, arguments.scope, must_exist=False) as store:
            refused = _said(stores.restore(staged, store, times, overwrite=arguments.overwrite))
    return replace(report, written=report.written - refused), faults + refused


def _said(faults: list[str]) -> int:
    for fault in faults:
        complain(fault)
    return len(faults)


def _check_options(arguments: argparse.Namespace, from_stores: list[str], is_to_store: bool) -> None:
    if arguments.scheduler:
        raise ValueError("a cluster reads and writes files, not stores")
    if from_stores and arguments.format != OWN:
        raise ValueError("a store holds snapshots, so --from does not apply to it")
    if is_to_store and (arguments.to != OWN or arguments.container or arguments.indent is not None):
        raise ValueError("a store holds snapshots, so --to, --container and --indent do not apply to it")


def _refuse_to_destroy(arguments: argparse.Namespace, from_stores: list[str], is_to_store: bool) -> None:
    """The engine sees only our temporary files, so it cannot tell that an output is an input or lies in a store."""

    def place(name: str) -> str:
        return addresses.local_path(name) or name

    target = place(arguments.output)
    times = [] if is_to_store or target == "-" else [target + _stores.TIMES]
    outputs = [path for path in (target, arguments.rejects, *times) if path is not None]
    files = expand(name for name in arguments.sources if name not in from_stores)
    refuse_to_overwrite([*files, *(Shard(addresses.shown(name), place(name), 0) for name in from_stores)], *outputs)
    pairs = [(output, place(name)) for name in arguments.sources for output in outputs]
    if is_to_store:
        pairs += [(path, target) for path in (*outputs[1:], *(file.path for file in files)) if path]
    for path, store in pairs:
        if "-" not in (path, store) and _is_part_of(path, store):
            raise ValueError(f"{addresses.shown(path)} is both read and written: write to another place")


def _is_part_of(path: str, store: str) -> bool:
    real, real_store = Path(os.path.realpath(path)), Path(os.path.realpath(store))
    return real == real_store or (addresses.is_snapshot_name(real) and real_store in real.parents)
