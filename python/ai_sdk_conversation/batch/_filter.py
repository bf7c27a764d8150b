"""Which records of an archive to take."""

import operator
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time

from .. import _core
from .._shared.names import texts_of
from .._shared.times import to_micros

_FOREVER = 2**63 - 1


@dataclass(frozen=True, slots=True, kw_only=True)
class Filter:
    """Selects the conversations for which all that is set holds. `dedupe` and then `limit` come last."""

    grep: str | None = None
    """A regular expression that a text, a call's arguments or an output must match."""
    ignore_case: bool = False
    tool: str | Iterable[str] | None = None
    """It has a call of this tool, or of one of these."""
    failed: bool = False
    """A call failed, or a message did. With `tool`, a call of that tool."""
    ids: str | Iterable[str] | None = None
    since: datetime | date | str | None = None
    """It has a time that is at or after this, and before `until`. A date, or a time with no zone, is in UTC."""
    until: datetime | date | str | None = None
    sample: float | None = None
    """The share to keep, from 0 to 1. The same records are kept on every run."""
    dedupe: bool = False
    """Keep only the first of those that say the same."""
    limit: int | None = None
    """Stop reading once this many are selected."""

    def __post_init__(self) -> None:
        # An iterator could be read only once, and would not pickle.
        for name in "tool", "ids":
            if not isinstance(given := getattr(self, name), str | None):
                object.__setattr__(self, name, texts_of(given, name))
        if not isinstance(self.grep, str | None):
            raise TypeError(f"grep must be the text of a pattern, not {type(self.grep).__name__}")
        if self.sample is not None and not 0 <= self.sample <= 1:
            raise ValueError("sample must be a share from 0 to 1, such as 0.01")
        if self.limit is not None and not 0 <= operator.index(self.limit) <= _FOREVER:
            raise ValueError("limit must be from 0 up")
        compiled(self)


def compiled(where: Filter) -> _core._Filter | None:
    """The tests that need only the record at hand. None if there are none."""
    period = None
    if where.since is not None or where.until is not None:
        period = _micros(where.since, "since", -_FOREVER), _micros(where.until, "until", _FOREVER)
        if period[0] >= period[1]:
            raise ValueError("until must be later than since: it is the first moment that is left out")
    tools, ids = (None if names is None else texts_of(names, "") for names in (where.tool, where.ids))
    if not where.failed and all(test is None for test in (where.grep, tools, ids, period, where.sample)):
        return None
    return _core._Filter(
        grep=where.grep,
        ignore_case=bool(where.ignore_case),
        tools=tools,
        failed=bool(where.failed),
        ids=ids,
        period=period,
        sample=where.sample,
    )


def _micros(moment: datetime | date | str | None, name: str, default: int) -> int:
    if moment is None:
        return default
    if isinstance(moment, str):
        try:
            moment = datetime.fromisoformat(moment)
        except ValueError:
            raise ValueError(f"{name} must be such as 2026-05-18 or 2026-05-18T12:00+02:00, not {moment!r}") from None
    if not isinstance(moment, date):
        raise TypeError(f"{name} must be a datetime, a date or a str, not {type(moment).__name__}")
    if not isinstance(moment, datetime):
        moment = datetime.combine(moment, time())
    return to_micros(moment.replace(tzinfo=UTC) if moment.utcoffset() is None else moment)
