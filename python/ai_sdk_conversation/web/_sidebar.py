"""The list of threads: pinned ones, damaged ones, the rest by recency, or the hits of a search."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple
from urllib.parse import urlencode

from .._shared.times import from_micros, to_micros
from ..stores import (
    AsyncStore,
    ConversationStore,
    ConversationSummary,
    DamagedException,
    FolderStore,
    SearchHit,
    StoreException,
    group_by_recency,
)
from ._previews import plain, preview_of
from ._requests import View
from ._views import id_of, token_of

_MAX_PINNED = 200
_MAX_REMEMBERED = 5000
_LOOK_BACK = 12
"""How many messages are read for a thread whose last has no text."""


class Line(NamedTuple):
    token: str
    url: str
    title: str
    size: int | None
    before: str
    match: str = ""
    after: str = ""


class Listing(NamedTuple):
    groups: Sequence[tuple[str, Sequence[Line]]] = ()
    more: str | None = None
    """The cursor of the next page."""
    problem: str | None = None


def _cursor(summary: ConversationSummary) -> str:
    return f"{to_micros(summary.updated_at)}.{token_of(summary.id)}"


def summary_at(cursor: str) -> ConversationSummary:
    """Raises ValueError or OverflowError."""
    micros, _, token = cursor.partition(".")
    return ConversationSummary(id_of(token), None, from_micros(int(micros)), None, 0)


def _is_pinned(summary: ConversationSummary) -> bool:
    return summary.metadata.get("pinned") is True


def _line(summary: ConversationSummary, text: str) -> Line:
    title = (summary.title or "Untitled")[:200]
    return Line(token_of(summary.id), View(summary.id).url, title, summary.message_count, text)


class Sidebar:
    def __init__(self, store: ConversationStore) -> None:
        self._store = AsyncStore(store)
        # The other stores list their damaged threads with the rest.
        self._has_faults = isinstance(store, FolderStore)
        self._previews: dict[tuple[str, datetime, int], str] = {}

    async def threads(self, limit: int, after: ConversationSummary | None) -> Listing:
        found = await self._store.list(limit=limit + 1, after=after)
        groups = group_by_recency((each for each in found[:limit] if not _is_pinned(each)), now=datetime.now())
        if after is None and (pinned := await self._store.list(limit=_MAX_PINNED, where={"pinned": True})):
            groups.insert(0, ("Pinned", list(pinned)))
        lines = [(label, [_line(each, await self._preview(each)) for each in group]) for label, group in groups]
        if after is None and self._has_faults and (damaged := await self._damaged()):
            lines.insert(0, ("Damaged", damaged))
        return Listing(lines, _cursor(found[limit - 1]) if len(found) > limit else None)

    async def hits(self, text: str, limit: int, after: ConversationSummary | None) -> Listing:
        def line(hit: SearchHit) -> Line:
            (start, end), plain = hit.span, _line(hit.summary, "")
            query = urlencode({"q": text} | ({"at": token_of(hit.message_id)} if hit.message_id else {}))
            texts = {"before": hit.snippet[:start], "match": hit.snippet[start:end], "after": hit.snippet[end:]}
            return plain._replace(url=f"{plain.url}?{query}", **texts)  # type: ignore[arg-type]

        last = SearchHit(after, None, "", (0, 0)) if after else None
        try:
            found = await self._store.search(text, limit=limit + 1, after=last)
        except ValueError as error:
            return Listing(problem=str(error).capitalize())
        groups = [("Results", list(map(line, found[:limit])))] if found else []
        return Listing(groups, _cursor(found[limit - 1].summary) if len(found) > limit else None)

    async def _damaged(self) -> list[Line]:
        ids = {fault.id for fault in await self._store.faults() if isinstance(fault, DamagedException) and fault.id}
        return [Line(token_of(id), View(id).url, id[:200], None, "It cannot be read") for id in sorted(ids)]

    async def _preview(self, summary: ConversationSummary) -> str:
        if (text := plain(summary.preview or "")) or not summary.message_count:
            return text
        if (key := (summary.id, summary.updated_at, summary.message_count)) in self._previews:
            return self._previews[key]
        with suppress(StoreException):
            text = self._previews[key] = preview_of(await self._store.messages(summary.id, last=_LOOK_BACK))
        if len(self._previews) > _MAX_REMEMBERED:
            del self._previews[next(iter(self._previews))]
        return text
