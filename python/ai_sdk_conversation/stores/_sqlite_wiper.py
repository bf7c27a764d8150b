"""Getting removed text out of SQLite's files.

`secure_delete` zeroes the text, but in WAL mode the zeroed pages go to the log. The old ones stay, in the file and
earlier in the log, until a checkpoint copies the log into the file and truncates it. That has to wait for every reader
who can still see them.
"""

import sqlite3
import threading
import time
from contextlib import suppress

from ._sqlite_connection import SLICE_MILLISECONDS, Connection

WAIT_SECONDS = 5.0
RETRY_SECONDS = 0.25
LATER_SECONDS = 60.0


class Wiper:
    """Truncates the log, through the store's writing connection. It never raises: the change is committed already."""

    def __init__(self, writer: Connection) -> None:
        self._writer = writer
        self._timer: threading.Timer | None = None
        self._is_held_up = False

    def now(self) -> None:
        """Wait for readers, unless one has outlasted an earlier wait. What is left is retried in the background."""
        deadline = time.monotonic() + WAIT_SECONDS
        while not self._attempt(wait=not self._is_held_up) and not self._is_held_up:
            self._is_held_up = time.monotonic() > deadline
            time.sleep(0.02)  # other writers get in only between the attempts

    def later(self) -> None:
        with self._writer.lock:
            if not (self._timer and self._timer.is_alive()):
                self._schedule(LATER_SECONDS)

    def close(self) -> None:
        with self._writer.lock:
            if self._timer:
                self._attempt(wait=True)
                self._cancel()

    def _attempt(self, *, wait: bool) -> bool:
        with self._writer.lock:
            try:
                self._writer.rows(f"PRAGMA busy_timeout = {SLICE_MILLISECONDS if wait else 0}")
                try:
                    ((is_busy, _, _),) = self._writer.rows("PRAGMA main.wal_checkpoint(TRUNCATE)")
                finally:
                    self._writer.rows(f"PRAGMA busy_timeout = {SLICE_MILLISECONDS}")
            except sqlite3.Error:  # such as a full disk, which no short wait cures
                self._is_held_up = is_busy = True
            if is_busy:
                self._schedule(RETRY_SECONDS)
            else:
                self._is_held_up = False
                self._cancel()
            return not is_busy

    def _schedule(self, seconds: float) -> None:
        self._cancel()
        timer = threading.Timer(seconds, self._when_due)
        timer.name, timer.daemon, self._timer = "aiconv-wiper", True, timer
        # At the interpreter's exit no thread can start, and `close` makes the last attempt.
        with suppress(RuntimeError):
            timer.start()

    def _when_due(self) -> None:
        with self._writer.lock:
            if self._timer is threading.current_thread():
                self._attempt(wait=False)

    def _cancel(self) -> None:
        if self._timer and self._timer.is_alive():
            self._timer.cancel()
        self._timer = None
