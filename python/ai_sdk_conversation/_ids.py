"""Ids that sort by when they were made."""

import os
import time

_STEPS = 1 << 12  # of a millisecond
_latest = 0


def new_id() -> str:
    """Return a unique id that sorts after the earlier ones: a UUID of version 7, as text."""
    global _latest
    # A lock could be inherited by a fork. Threads that race here differ in their random bits.
    _latest = now = max(time.time_ns() * _STEPS // 1_000_000, _latest + 1)
    millisecond, step = divmod(now, _STEPS)
    random = 0b10 << 62 | int.from_bytes(os.urandom(8)) >> 2
    digits = f"{millisecond:012x}7{step:03x}{random:016x}"
    return f"{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"
