"""Server-sent events that keep an open page in step with a session."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Callable
from contextlib import suppress

from starlette.concurrency import run_in_threadpool

from .._shared.titles import title_of
from ..live import ChatSession, Delta, MessageAdded, SaveFailed, Subscription
from ._views import PAGE
from ._window import Window

_FRAME_SECONDS = 0.05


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


async def frames(chat: ChatSession, is_closing: Callable[[], bool]) -> AsyncIterator[str]:
    """Each frame has the messages whose HTML has changed. The first has them all, so a reconnection misses nothing."""
    news = _News()
    listening = asyncio.create_task(news.listen(chat.subscribe()))
    sent: dict[int, str] = {}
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
            end = len(conversation.messages)
            start, news.is_text_only = end - (1 if news.is_text_only else PAGE), True
            window = Window(chat.id, conversation, start, end, can_decide=not is_replying)
            changed = [pair for pair in await run_in_threadpool(window.html) if sent.get(pair[0]) != pair[1]]
            sent = {number: html for number, html in (*sent.items(), *changed) if number >= end - PAGE}
            frame = {"messages": changed, "count": end, "replying": is_replying, "error": error}
            yield f"data: {json.dumps(frame | {'title': title_of(conversation)})}\n\n"
            # A long reply takes longer to render, and is then sent less often.
            await asyncio.sleep(max(_FRAME_SECONDS, 4 * (time.monotonic() - began)))
        if not is_closing():
            yield "event: gone\ndata: {}\n\n"
    finally:
        listening.cancel()
