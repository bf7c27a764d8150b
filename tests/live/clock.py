"""An event loop on which time passes only while everything waits, so leases and backoff take none."""

import asyncio
import selectors
from datetime import UTC, datetime, timedelta
from unittest import mock

from ai_sdk_conversation.live import _lease
from tests.live.support import on_a_loop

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
    """As `on_a_loop`, for a test that uses no threads."""
    return mock.patch.object(_lease, "_now", _wall_clock)(on_a_loop(test, _Loop, HANG_SECONDS))
