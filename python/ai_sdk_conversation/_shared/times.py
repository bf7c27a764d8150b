"""Instants as they are stored: microseconds in a column, and RFC 3339 in metadata."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta

from .. import Conversation

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def to_micros(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


def from_micros(micros: int) -> datetime:
    return _EPOCH + micros * _MICROSECOND


def instant(text: str) -> datetime:
    """Raises ValueError, TypeError or OverflowError for anything but a time with a zone."""
    if (moment := datetime.fromisoformat(text)).tzinfo is None:
        raise ValueError("no time zone")
    return moment.astimezone(UTC)


def own_time(conversation: Conversation) -> datetime | None:
    """The metadata's `updatedAt`, if it is a time."""
    with suppress(TypeError, ValueError, OverflowError):
        return instant(conversation.metadata.get("updatedAt", ""))
    return None
