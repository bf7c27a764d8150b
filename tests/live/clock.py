"""An event loop on which time passes only while everything waits, so leases and backoff take none."""

import asyncio
import functools
import selectors
from datetime import UTC, datetime, timedelta
from unittest import mock

from ai_sdk_conversation.live import _lease

START = datetime(2030, 5, 18, 12, tzinfo=UTC)
HANG_SECONDS = 3000


class _Skipping(selectors.DefaultSelector):
    now = 0.0

    def select(self, timeout=None):
        self.now += timeout or 0
        return super().select(0)


class _Loop(asyncio.SelectorEventLoop):
    def __init__(self):
        super().__init__(selector := _Skipping())
        self.time = lambda: selector.now


def now():
    return asyncio.get_running_loop().time()


def _wall_clock():
    return START + timedelta(seconds=now())


def in_no_time(test):
    """Runs an async test, which must use no threads. Anything that the loop would only log fails it."""

    @functools.wraps(test)
    def run(*arguments, **keywords):
        problems = []

        async def main():
            asyncio.get_running_loop().set_exception_handler(lambda _, context: problems.append(context))
            async with asyncio.timeout(HANG_SECONDS):
                await test(*arguments, **keywords)

        with (
            mock.patch.object(_lease, "_now", _wall_clock),
            asyncio.Runner(loop_factory=_Loop) as runner,
        ):
            runner.run(main())
        assert problems == []

    return run
