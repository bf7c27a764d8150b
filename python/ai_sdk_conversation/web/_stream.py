"""Server-sent events that keep an open page in step with a session."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Callable
from contextlib import suppress

from starlette.concurrency import run_in_threadpool

from .. import Conversation
from .._shared.calls import OfCall, is_pending
from .._shared.native import changed_messages, places_of_call
from .._shared.titles import title_of
from ..live import ChatSession, Delta, MessageAdded, SaveFailed, Subscription
from ._requests import View
from ._views import PAGE
from ._window import Window

_FRAME_SECONDS = 0.05
_MOST_AT_ONCE = 20 * PAGE
"""With more messages to show anew than this, the page is loaded again."""


class _News:
    """What has happened since the last frame."""

    def __init__(self) -> None:
        self.any = asyncio.Event()
        self.any.set()
        self.is_text_only = False
        self.failure: Exception | None = None
        """Of a checkpoint of the latest reply."""

    async def listen(self, events: Subscription) -> None:
        async for event in events:
            self.is_text_only &= isinstance(event, Delta)
            if isinstance(event, SaveFailed | MessageAdded):
                self.failure = event.error if isinstance(event, SaveFailed) else None
            self.any.set()


def _touched(old: Conversation, new: Conversation) -> set[int]:
    """The messages that have changed, and those that show a call which one of them bears on."""
    changed = [number for number, _ in changed_messages(old, new)]
    dropped = range(len(new.messages), len(old.messages))
    versions = (each.messages[n] for each in (old, new) for n in (*changed, *dropped) if n < len(each.messages))
    calls = {part.call_id for message in versions for part in message.parts if isinstance(part, OfCall)}
    return {*changed, *(number for call in calls for number, _ in places_of_call(new, call))}


def _asking(conversation: Conversation, shown: range) -> set[int]:
    """The messages whose buttons come and go with a reply."""
    parts = (part for message in conversation.messages[shown.start : shown.stop] for part in message.parts)
    calls = {part.call_id for part in parts if isinstance(part, OfCall)}
    places = (places_of_call(conversation, call) for call in calls)
    waiting = (each for each in places if any(is_pending(conversation.messages[n].parts[at]) for n, at in each))
    return {number for each in waiting for number, _ in each}


async def frames(
    chat: ChatSession, start: int | None, end: int | None, is_closing: Callable[[], bool]
) -> AsyncIterator[str]:
    """Each frame has those of the messages from `start` to `end` whose HTML has changed.

    The first has them all, so a reconnection misses nothing. With no `end` the page follows the thread's.
    """
    news = _News()
    listening = asyncio.create_task(news.listen(chat.subscribe()))
    start = max(len(chat.conversation.messages) - PAGE, 0) if start is None else start
    sent: dict[int, int] = {}
    before: Conversation | None = None
    try:
        while not (is_closing() or listening.done()):
            with suppress(TimeoutError):
                await asyncio.wait_for(news.any.wait(), 0.5)
            if not news.any.is_set():
                continue
            news.any.clear()
            conversation, is_replying, began = chat.conversation, chat.is_replying, time.monotonic()
            failure = chat.save_error or (news.failure if is_replying else None)
            error = failure and f"This reply could not be saved, and the server keeps trying: {failure}"
            count, is_text_only, news.is_text_only = len(conversation.messages), news.is_text_only, True
            shown = range(start, count if end is None else min(end, count))
            if before is None:
                due = set(shown[-_MOST_AT_ONCE:])
            elif is_text_only:
                due = {count - 1}
            else:
                due = _touched(before, conversation) | _asking(conversation, shown) | set(shown[-PAGE:])
            numbers, before = sorted(number for number in due if number in shown), conversation
            if len(numbers) > _MOST_AT_ONCE or (start and not shown):
                yield f"event: moved\ndata: ?n={numbers[0] if numbers else max(count - 1, 0)}\n\n"
                return
            first = numbers[0] if numbers else shown.stop
            window = Window(View(chat.id), conversation, first, shown.stop, is_live=True, can_decide=not is_replying)
            rendered = await run_in_threadpool(window.html, numbers)
            changed = [(number, html) for number, html in rendered if sent.get(number) != hash(html)]
            sent = {number: mark for number, mark in sent.items() if number < count}
            sent |= {number: hash(html) for number, html in changed}
            frame = {"messages": changed, "count": count, "replying": is_replying, "error": error}
            frame |= {"title": title_of(conversation), "pinned": conversation.metadata.get("pinned") is True}
            yield f"data: {json.dumps(frame)}\n\n"
            # A long reply takes longer to render, and is then sent less often.
            await asyncio.sleep(max(_FRAME_SECONDS, 4 * (time.monotonic() - began)))
        if not is_closing():
            yield "event: gone\ndata: {}\n\n"
    finally:
        listening.cancel()
