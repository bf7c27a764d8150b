"""`aiconv convert` where a source or the target is a store.

A plain backup, restore or move is one call of `stores`. The options that change records work on files, so with those
the threads pass through a private temporary folder.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from .. import batch, stores
from .._files import MAX_BYTES
from .._shared import addresses
from .._shared.names import AUTO, OWN
from .._shared.sources import Shard, expand, refuse_to_overwrite
from ._rewrite import KeptTarget, changes_records, is_parquet, rewrite
from ._stores import opened
from ._terminal import complain


class Outcome(NamedTuple):
    report: batch.TransformReport
    faults: int
    """How many threads could not be read or saved."""


def transfer(arguments: argparse.Namespace) -> Outcome:
    is_to_store = addresses.can_be_store(arguments.output)
    from_stores = list(filter(addresses.is_store, arguments.sources))
    _check_options(arguments, from_stores, is_to_store)
    _refuse_to_destroy(arguments, from_stores, is_to_store)
    if _is_plain(arguments) and from_stores and len(arguments.sources) == 1:
        with opened(from_stores[0], arguments.scope) as source:
            return _restore(arguments, source) if is_to_store else _backup(arguments, source, arguments.output)
    # A store takes a thread of any size, so its backup may hold one.
    limit = sys.maxsize if arguments.format in (OWN, AUTO) else MAX_BYTES
    with ExitStack() as stack:

        def temporary() -> str:
            return os.path.join(stack.enter_context(tempfile.TemporaryDirectory(prefix="aiconv-")), "threads.jsonl")

        files, unread = [], 0
        for name in arguments.sources:
            if name in from_stores:
                with opened(name, arguments.scope) as source:
                    unread += _backup(arguments, source, path := temporary()).faults
                files.append(Shard(addresses.shown(name), path, size := os.path.getsize(path), (0, size)))
            else:
                files += expand([name])
        if not is_to_store:
            return Outcome(rewrite(arguments, files, arguments.output, is_partial=unread > 0, max_bytes=limit), unread)
        # Files that need no change are only checked here, so that a bad record is found before a store is made.
        is_direct = _is_plain(arguments) and all(file.size is not None and not file.inside for file in files)
        staged = os.devnull if is_direct else temporary()
        report = rewrite(arguments, files, staged, is_for_store=True, max_bytes=limit)
        if is_direct and report.by_format.keys() - {OWN}:
            is_direct, staged = False, temporary()
            report = rewrite(arguments, files, staged, is_for_store=True, max_bytes=limit)
        saved = _restore(arguments, [str(file.path) for file in files] if is_direct else staged)
    return Outcome(replace(report, written=saved.report.written), unread + saved.faults)


def _is_plain(arguments: argparse.Namespace) -> bool:
    """Whether no option asks for more than `stores.backup` and `stores.restore` do."""
    given = arguments.rejects, arguments.container, arguments.indent, arguments.max_bytes
    is_snapshots = arguments.format in (OWN, AUTO) and arguments.to == OWN and not is_parquet(arguments)
    return is_snapshots and not changes_records(arguments) and all(option is None for option in given)


def _backup(arguments: argparse.Namespace, source: stores.ScopedStore, target: str) -> Outcome:
    had_target = os.path.isfile(target)
    report, faults = _attempt(lambda: stores.backup(source, target, allow_empty=arguments.allow_empty))
    if faults and had_target and not report.written:
        raise KeptTarget(target)
    return _outcome(report, faults)


def _restore(arguments: argparse.Namespace, source: str | list[str] | stores.ScopedStore) -> Outcome:
    with opened(arguments.output, arguments.scope, must_exist=False) as store:
        report, faults = _attempt(lambda: stores.restore(source, store, overwrite=arguments.overwrite))
    if any(isinstance(fault.error, stores.ConflictException) for fault in faults):
        complain("to replace what the store already has, pass --overwrite")
    return _outcome(report, faults)


def _attempt(
    copy: Callable[[], stores.TransferReport],
) -> tuple[stores.TransferReport, tuple[stores.TransferFault, ...]]:
    """Runs a backup or a restore, and names what it left out."""
    try:
        return copy(), ()
    except stores.IncompleteException as incomplete:
        for fault in incomplete.faults:
            complain(str(fault))
        return incomplete.report, incomplete.faults


def _outcome(report: stores.TransferReport, faults: tuple[stores.TransferFault, ...]) -> Outcome:
    written = report.written
    return Outcome(batch.TransformReport(valid=written, written=written, by_code={}, errors=[], losses={}), len(faults))


def _check_options(arguments: argparse.Namespace, from_stores: list[str], is_to_store: bool) -> None:
    if arguments.scheduler:
        raise ValueError("a cluster reads and writes files, not stores")
    if from_stores and arguments.format not in (OWN, AUTO):
        raise ValueError("a store holds snapshots, so --from does not apply to it")
    if is_to_store and (arguments.to != OWN or arguments.container or arguments.indent is not None):
        raise ValueError("a store holds snapshots, so --to, --container and --indent do not apply to it")


def _refuse_to_destroy(arguments: argparse.Namespace, from_stores: list[str], is_to_store: bool) -> None:
    """The engine never sees a store, so it cannot tell that an output is an input or lies in a store."""

    def place(name: str) -> str:
        return addresses.local_path(name) or name

    target = place(arguments.output)
    outputs = [path for path in (target, arguments.rejects) if path is not None]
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
