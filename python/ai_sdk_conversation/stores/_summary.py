"""What a list shows of a conversation."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby

from .. import Conversation, FilePart, FrozenDict, ImagePart, Part, TextPart, UnknownPart
from .._shared.pickling import ADDED, pickled_by_name
from .._shared.text import cleaned, start_of
from .._shared.titles import title_of

_PREVIEW_UNITS = 140


@pickled_by_name
@dataclass(frozen=True, slots=True)
class ConversationSummary:
    """One line of a list. In its title and preview, NUL and lone surrogates are U+FFFD."""

    id: str
    title: str | None
    """The metadata's `title`, or else the start of the first user text."""
    updated_at: datetime
    preview: str | None
    """The start of the last message's text. None if there is no message."""
    message_count: int
    metadata: FrozenDict = field(default_factory=FrozenDict, compare=False, metadata=ADDED)
    """The conversation's own, for pins, folders and the like. An app's own store may leave it out, so `==` does too."""

    @staticmethod
    def of(conversation: Conversation, updated_at: datetime) -> "ConversationSummary":
        """Return the summary that the built-in stores would list, for an app's own store."""
        return summarise(conversation, updated_at)


def summarise(conversation: Conversation, updated_at: datetime) -> ConversationSummary:
    messages = conversation.messages
    preview = None
    if messages:
        start, is_cut = start_of("\n\n".join(filter(None, map(_shown, messages[-1].parts))), _PREVIEW_UNITS)
        preview = cleaned(start) + "..." * is_cut
    return ConversationSummary(
        conversation.id, title_of(conversation), updated_at, preview, len(messages), conversation.metadata
    )


def _shown(part: Part) -> str | None:
    match part:
        case TextPart():
            return part.text
        case FilePart(name=str(name)):
            return f"[file: {name}]"
        case ImagePart(extra={"alt": str(alt)}) if alt:
            return f"[image: {alt}]"
        case UnknownPart(raw={"text": str(text)}):
            return text
    return None


def group_by_recency(
    summaries: Iterable[ConversationSummary], *, now: datetime
) -> list[tuple[str, list[ConversationSummary]]]:
    """Return (label, summaries) pairs, newest first: Today, Yesterday, Previous 7 days, Previous 30 days, then months.

    Days are calendar days in the time zone of `now`. Give it a `ZoneInfo`, or none for the machine's own zone: a
    fixed offset knows nothing of daylight saving.
    """

    def label(summary: ConversationSummary) -> str:
        try:
            then = summary.updated_at.astimezone(now.tzinfo)
        except (OverflowError, ValueError, OSError):  # at the very end of the calendar
            then = summary.updated_at
        days = (now.date() - then.date()).days
        recent = ((1, "Today"), (2, "Yesterday"), (7, "Previous 7 days"), (30, "Previous 30 days"))
        return next((name for limit, name in recent if days < limit), f"{then:%B} {then.year}")

    # Sorted by the instant: two times in one zone compare by their wall clocks.
    ordered = sorted(summaries, key=lambda summary: (-summary.updated_at.timestamp(), summary.id))
    return [(name, list(group)) for name, group in groupby(ordered, label)]
