"""The part of `aiconv convert` that writes files from files."""

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

from .. import Conversation, batch
from .._files import MAX_BYTES
from .._shared.addresses import is_store, refuse_to_replace_store
from .._shared.drafts import drafted, would_replace
from .._shared.names import OWN
from .._shared.sources import Shard, WithSource, refuse_to_overwrite, suffixes
from .._shared.stamps import TimesFiles, stamped, times_file, unstamped
from .._shared.text import quoted
from . import _batch, _filter

Step: TypeAlias = Callable[[Conversation], Conversation]


class KeptTarget(Exception):
    """Some of the data could not be read, so the file that may hold its only good copy was not replaced."""

    def __str__(self) -> str:
        return f"{self.args[0]} was left as it is, since it may hold what cannot be read now: write to a new name"


def changes_records(arguments: argparse.Namespace) -> bool:
    """Whether any is left out or altered."""
    return bool(_has_steps(arguments) or arguments.redact or arguments.redact_pattern or _filter.filter_of(arguments))


def _has_steps(arguments: argparse.Namespace) -> bool:
    return bool(arguments.recover or arguments.strip_bytes or arguments.externalize is not None)


def is_parquet(arguments: argparse.Namespace) -> bool:
    return bool(
        arguments.container == "parquet" if arguments.container else suffixes(arguments.output)[0] == ".parquet"
    )


def rewrite(
    arguments: argparse.Namespace,
    files: Sequence[Shard],
    target: str,
    *,
    is_partial: bool = False,
    is_for_store: bool = False,
    max_bytes: int = MAX_BYTES,
) -> batch.TransformReport:
    """Write the records to `target`. A result that is empty, or lacks what could not be read, replaces no file."""
    refuse_to_overwrite(files, target, arguments.rejects)
    refuse_to_replace_store(target)
    sources: Sequence[Any] = files
    change = _change(arguments, files, is_for_store)
    function: Any = change and WithSource(change)
    with (
        _batch.options(arguments, errors_to=sys.stderr) as options,
        drafted(target) if os.path.isfile(target) and not arguments.scheduler else nullcontext(target) as draft,
    ):
        options.setdefault("max_bytes", max_bytes)
        report = batch.transform(
            function,
            *sources,
            redact=arguments.redact,
            redact_patterns=arguments.redact_pattern,
            to=arguments.to,
            allow_loss=arguments.allow_loss,
            target=draft,
            rejects=arguments.rejects,
            indent=arguments.indent,
            container="lines" if is_for_store else arguments.container,
            **options,
        )
        if (is_partial or "damaged_stream" in report.by_code) and would_replace(draft, target):
            raise KeptTarget(target)
        if report.selected and not report.written:
            raise ValueError(f"the backup has no scope {' / '.join(map(quoted, arguments.scope))}")
        if not (report.written or arguments.allow_empty) and would_replace(draft, target):
            raise ValueError(f"{target} was left as it is, since the result is empty; to empty it, pass --allow-empty")
    return report


@dataclass(frozen=True)
class _Change:
    """What happens to each record. The steps see a backup's thread without its stamp. It pickles, for a cluster."""

    steps: Sequence[Step]
    times: TimesFiles
    writes_stamps: bool
    view: tuple[str, ...]
    is_for_store: bool
    is_gated: bool
    """Whether an earlier record can keep a later one out."""

    def __call__(self, record: Conversation, source: str) -> Conversation | None:
        thread = unstamped(record).within(self.view)
        if thread is None and self.is_gated:
            raise ValueError(
                f"{source} holds other scopes, which --dedupe and --limit would count: take --scope out first"
            )
        if thread is None:
            return None
        if thread.view and thread.view[: len(self.view)] != self.view and not self.is_for_store:
            raise ValueError(f"{source} is the backup of another scope than --scope names")
        conversation = thread.conversation
        for step in self.steps:
            conversation = step(conversation)
        if not self.writes_stamps:
            return conversation
        return stamped(self.times.dated(thread._replace(conversation=conversation), source))


def _change(arguments: argparse.Namespace, files: Sequence[Shard], is_for_store: bool) -> _Change | None:
    """None if the records can be copied as they are. For a store they are read, so that a bad stamp shows early."""
    steps = _steps(arguments)
    view = tuple(arguments.scope or ())
    must_change = bool(steps or (view and not all(map(is_store, arguments.sources))))
    if is_parquet(arguments) and not must_change:  # its rows have no place for a scope
        return None
    writes_stamps = arguments.to == OWN
    has_times = writes_stamps and any(times_file(file.name) for file in files if file.path)
    return (
        _Change(steps, TimesFiles(), writes_stamps, view, is_for_store, arguments.dedupe or arguments.limit is not None)
        if must_change or has_times or is_for_store
        else None
    )


def _steps(arguments: argparse.Namespace) -> list[Step]:
    if not _has_steps(arguments):
        return []
    from .. import blobs, history

    steps: list[Step] = [history.recover] if arguments.recover else []
    if arguments.strip_bytes:
        steps.append(blobs.strip)
    if arguments.externalize is not None:
        steps.append(partial(blobs.externalize, store=blobs.FolderBlobStore(arguments.externalize)))
    return steps
