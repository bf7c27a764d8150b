"""Searching a scope's threads for plain text."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from .. import Conversation
from .._shared.native import Match, Search
from .._shared.text import joined, without_surrogates
from ._errors import DamagedException, LayoutException
from ._summary import ConversationSummary

MAX_LENGTH = 2000


@dataclass(frozen=True, slots=True)
class SearchHit:
    """A thread that has the text."""

    summary: ConversationSummary
    message_id: str | None
    """The first message that has it. None if only the title does."""
    snippet: str
    """The match and the words around it, as plain text."""
    span: tuple[int, int]
    """Where the match is in the snippet."""


def compiled(text: str) -> Search | None:
    """None for a blank text, which finds nothing."""
    if not isinstance(text, str):
        raise TypeError(f"expected a str, found {type(text).__name__}")
    if len(text) > MAX_LENGTH:
        raise ValueError(f"a search may have at most {MAX_LENGTH:,} characters")
    text = without_surrogates(joined(text))
    # Keyboards differ in whether an accent is part of its letter.
    spellings = dict.fromkeys([text, unicodedata.normalize("NFC", text), unicodedata.normalize("NFD", text)])
    return Search(list(spellings)) if text.strip() else None


def hit_in(summary: ConversationSummary, search: Search, match: Match | None) -> SearchHit | None:
    """`match` is what the thread's messages have."""
    if not (match := match or search.in_title(without_surrogates(summary.title or ""))):
        return None
    before, matched = match.before, match.matched
    return SearchHit(summary, match.message_id, before + matched + match.after, (len(before), len(before + matched)))


def hits_by_loading(
    summaries: Iterable[ConversationSummary], load: Callable[[str], Conversation | None], search: Search
) -> Iterator[SearchHit]:
    for summary in summaries:
        try:
            conversation = load(summary.id)
        except (DamagedException, LayoutException):
            continue
        if conversation is not None and (hit := hit_in(summary, search, search.in_conversation(conversation))):
            yield hit
