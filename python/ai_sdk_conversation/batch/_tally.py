"""The partial result of a run, and the reports that are made of it."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

from .. import _core
from .._shared.names import MOST_KEPT, ranked
from .._shared.sources import Shard
from .._shared.times import from_micros
from ._reports import LargeConversation, OnError, Record, Report, Stats, TokenStats, ToolStats, TransformReport

_OTHER_LOSSES = "$: losses of other kinds"


@dataclass
class Tally:
    """The result of some shards. It pickles, and merges with the result of the shards that follow."""

    records: int = 0
    by_format: Counter[str] = field(default_factory=Counter)
    skipped: int = 0
    unsplit: int = 0
    written: int = 0
    line_breaks: int = 0
    """In the last shard."""
    by_code: Counter[str] = field(default_factory=Counter)
    errors: list[Record] = field(default_factory=list)
    losses: Counter[str] = field(default_factory=Counter)
    redactions: Counter[str] = field(default_factory=Counter)
    matching_ids: int = 0
    counts: _core._Counts = field(default_factory=_core._Counts)

    @property
    def selected(self) -> int:
        return self.by_format.total() - self.skipped

    def add(self, step: "_core._Step[Any]") -> None:
        """Adds all but its bad records and its partial result."""
        self.records += step.records
        self.by_format.update(step.valid)
        self.skipped += step.skipped
        self.unsplit += step.unsplit
        self.line_breaks = step.line_breaks or 0
        if redactions := step.redactions:
            self.redactions.update(redactions)
        self.matching_ids += step.names_left

    def add_error(self, record: Record, on_error: OnError | None) -> None:
        assert record.error is not None
        self.by_code[record.error.code] += 1
        (on_error or self.keep)(record)

    def keep(self, record: Record) -> None:
        if len(self.errors) < MOST_KEPT:
            self.errors.append(record)

    def add_losses(self, counts: Mapping[str, int]) -> None:
        """The names of users' fields are part of a kind, so there can be any number of kinds."""
        for kind, count in counts.items():
            self.losses[kind if kind in self.losses or len(self.losses) < MOST_KEPT else _OTHER_LOSSES] += count

    def merge(self, later: "Tally", files_before: int, lines_before: int) -> None:
        """Takes all but the records of its errors."""
        self.records += later.records
        self.by_format += later.by_format
        self.skipped += later.skipped
        self.by_code += later.by_code
        self.unsplit += later.unsplit
        self.written += later.written
        self.add_losses(later.losses)
        self.redactions += later.redactions
        self.matching_ids += later.matching_ids
        self.counts.merge(later.counts, files_before, lines_before)

    def _common(self) -> dict[str, Any]:
        return {
            "valid": self.by_format.total(),
            "skipped": self.skipped,
            "by_code": ranked(self.by_code),
            "errors": self.errors,
            "by_format": ranked(self.by_format),
            "unsplit": self.unsplit,
        }

    def report(self) -> Report:
        return Report(**self._common())

    def transform_report(self) -> TransformReport:
        return TransformReport(
            **self._common(),
            written=self.written,
            losses=ranked(self.losses),
            redactions=ranked(self.redactions),
            matching_ids=self.matching_ids,
        )

    def stats(self, files: Sequence[Shard]) -> Stats:
        counts = json.loads(self.counts.json())
        roles, statuses, parts = (
            Counter({name: count for name, count in zip(names, counts[key], strict=True) if name})
            for key, names in zip(("roles", "statuses", "known_parts"), _core._Counts.names(), strict=True)
        )
        tools = sorted(counts["tools"], key=lambda pair: (-pair[1]["calls"], pair[0]))
        tokens = sorted(counts["tokens"], key=lambda pair: (-pair[1]["responses"], pair[0]))
        earliest, latest = counts["span"]["earliest"], counts["span"]["latest"]
        return Stats(
            **self._common(),
            messages_by_role=ranked(roles),
            messages_by_status=ranked(statuses),
            parts_by_type=ranked(parts + Counter(dict(counts["unknown_parts"]))),
            tools={name: ToolStats(**each) for name, each in tools},
            tokens={model: TokenStats(**each) for model, each in tokens},
            earliest=from_micros(earliest) if earliest <= latest else None,
            latest=from_micros(latest) if earliest <= latest else None,
            unanswered_calls=counts["unanswered_calls"],
            pending_approvals=counts["pending_approvals"],
            inline_bytes=counts["inline_bytes"],
            total_size=sum(size * count for size, count in counts["sizes"]),
            size_percentiles=_percentiles(dict(counts["sizes"])),
            largest=[LargeConversation(**each | {"source": files[each["source"]].name}) for each in counts["largest"]],
        )


def _percentiles(counts: Mapping[int, int]) -> dict[int, int]:
    sizes = sorted(counts)
    ranks = list(accumulate(counts[size] for size in sizes))
    return {
        percent: next(size for size, rank in zip(sizes, ranks, strict=True) if rank * 100 >= percent * ranks[-1])
        for percent in (0, 50, 90, 99, 100)
        if sizes
    }
