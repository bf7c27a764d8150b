"""Values as Bit's reader demands them: closed enums, whole numbers, and its own spelling of times."""

import re
from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from typing import Any

from ..._shared.content import Json, object_or_empty, strings
from .. import _content as content
from .._reading import is_id
from .._writing import Losses

KEY = "x-bit"
NO_TIME = "0001-01-01T00:00:00+00:00"
SURROGATE = re.compile(r"[\ud800-\udfff]")

MESSAGE_STATUSES = ("draft", "pending", "streaming", "complete", "cancelled", "failed")
FEEDBACK = ("none", "positive", "negative")
APPROVALS = ("undecided", "approved", "rejected", "approvedAlways")
TOOL_STATUSES = ("streaming", "pending", "awaitingApproval", "rejected", "running", "completed", "failed", "cancelled")
RUN_STATUSES = ("idle", "planning", "running", "waitingForInput", "completed", "failed", "cancelled")
STEP_STATUSES = ("pending", "running", "blocked", "completed", "failed", "skipped")
_ERROR_KINDS = (
    "unknown",
    "network",
    "authentication",
    "authorization",
    "rateLimit",
    "contextLength",
    "contentFilter",
    "invalidRequest",
    "provider",
    "tool",
    "timeout",
    "cancelled",
)
_TOKENS = ("inputTokens", "outputTokens", "cachedInputTokens", "cacheWriteTokens", "reasoningTokens")
_TIME = re.compile(r"\d{4}-\d\d-\d\d[Tt ]\d\d:\d\d:\d\d(?:\.(\d+))?(?:[Zz]|[+-]\d\d:\d\d)", re.ASCII)
_SPAN = re.compile(r"-?(\d{1,7}\.)?([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{7})?", re.ASCII)
_MAX_DEPTH = 56
"""Bit's reader stops at 64, and a value lies up to eight levels down in its file."""


def choice(value: object, names: tuple[str, ...], default: str) -> str:
    """An enum as Bit reads it: in any case, or by its number."""
    if type(value) is int and 0 <= value < len(names):
        return names[value]
    return next((name for name in names if isinstance(value, str) and name.lower() == value.lower()), default)


def time(value: object) -> str | None:
    """An RFC 3339 time as Bit writes it, or None if it is not one."""
    if not isinstance(value, str) or not (match := _TIME.fullmatch(value)):
        return None
    try:
        moment = datetime.fromisoformat(value.upper()).replace(microsecond=0)
        utc = moment.astimezone(UTC)
    except (ValueError, OverflowError):
        return None
    text = (moment if abs(moment.utcoffset() or timedelta()) <= timedelta(hours=14) else utc).isoformat()
    fraction = (match[1] or "")[:7].rstrip("0")
    return f"{text[:19]}.{fraction}{text[19:]}" if fraction else text


def times(source: Json, *keys: str) -> Json:
    return content.present(**{key: time(source.get(key)) for key in keys})


def known_times(source: Json, *keys: str) -> Json:
    return {key: time for key, time in times(source, *keys).items() if time != NO_TIME}


def name(value: object, fallback: str = "unnamed") -> str:
    """An id or a name. Bit throws on a blank one."""
    return value if is_id(value) else fallback


def texts(source: Json, *keys: str) -> Json:
    return strings(**{key: source.get(key) for key in keys})


def text_list(value: object) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def whole(value: object, bits: int = 32) -> int | None:
    return value if type(value) is int and -(2 ** (bits - 1)) <= value < 2 ** (bits - 1) else None


def usage(value: object) -> Json:
    given = object_or_empty(value)
    cost = given.get("cost")
    counts = {key: whole(given.get(key), 64) for key in _TOKENS}
    is_decimal = isinstance(cost, int | float) and not isinstance(cost, bool) and abs(cost) < 1e28
    return content.present(**counts, cost=cost if is_decimal else None) | texts(given, "currency")


def error(value: object, kind: str = "unknown") -> Json | None:
    given = {"message": value} if isinstance(value, str) else object_or_empty(value)
    if not isinstance(given.get("message"), str):
        return None
    after = given.get("retryAfter")
    return texts(given, "message", "code", "detail") | content.present(
        kind=choice(given.get("kind"), _ERROR_KINDS, kind),
        isRetryable=given.get("isRetryable") is True,
        retryAfter=after if isinstance(after, str) and _SPAN.fullmatch(after) else None,
    )


def shallow(value: Any, path: str, losses: Losses) -> Any:
    """A tree that Bit can read. One that is too deep becomes its JSON text."""
    level = [value]
    for _ in range(_MAX_DEPTH):
        containers = (
            each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list)
        )
        if not (level := [item for items in containers for item in items]):
            return value
    losses.add(path, "a tree this deep, so it is written as text")
    return content.compact(value)


def report_dropped(given: object, written: Collection[str], path: str, losses: Losses) -> None:
    """Reports the members of an object that did not make it into the Bit object written for it."""
    for key, value in object_or_empty(given).items():
        if key not in written and value not in (None, []):
            losses.field(path, key)
