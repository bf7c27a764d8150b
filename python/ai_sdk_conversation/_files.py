"""Snapshots in files."""

from __future__ import annotations

import io
import os

from ._core import Conversation, dumps, loads
from ._core import _too_large as too_large

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import IO

MAX_BYTES = 2**30  # as in the signature of `loads`
_CHUNK = 1 << 20


def load(source: str | os.PathLike[str] | IO[bytes], *, max_bytes: int = MAX_BYTES) -> Conversation:
    """Read a conversation from a path or a binary file.

    Raises a ConversationException if it is not a valid snapshot, or is longer than `max_bytes`.
    """
    if isinstance(source, str | os.PathLike):
        with open(source, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            if size > max_bytes:
                raise too_large(max_bytes)
            return loads(_read(file, size + 1, max_bytes), max_bytes=max_bytes)
    _require_binary_file(source, "read")
    return loads(_read(source, _CHUNK, max_bytes), max_bytes=max_bytes)


def dump(conversation: Conversation, target: str | os.PathLike[str] | IO[bytes], *, indent: int | None = None) -> None:
    """Write a conversation to a path or a binary file.

    Writing to a path is atomic and durable: after a crash it holds the old snapshot or the new one.
    """
    if not isinstance(conversation, Conversation):
        raise TypeError(f"expected a Conversation, found {type(conversation).__name__}")
    data = dumps(conversation, indent=indent)
    if isinstance(target, str | os.PathLike):
        from ._atomic import atomic_write

        with atomic_write(target) as file:
            file.write(data)
        return
    _require_binary_file(target, "write")
    written = target.write(data)
    # An unbuffered file may take only a part at a time.
    while isinstance(target, io.RawIOBase) and written != len(data):
        more = None if written is None else target.write(memoryview(data)[written:])
        if more is None:
            raise BlockingIOError("the file is non-blocking, and did not take the whole snapshot")
        written += more


def _require_binary_file(file: object, method: str) -> None:
    if isinstance(file, io.TextIOBase):
        raise TypeError(f"expected a binary file, found a text file: open it with mode '{method[0]}b'")
    if not hasattr(file, method):
        raise TypeError(f"expected a path or a binary file, found {type(file).__name__}")


def _read(file: IO[bytes], first: int, max_bytes: int) -> bytes:
    """Read to the end, or to just past `max_bytes`. If `first` bytes cover it, nothing is copied."""
    head = file.read(min(first, max(max_bytes, 0) + 1))
    buffer = io.BytesIO(head)
    buffer.seek(0, io.SEEK_END)
    while buffer.tell() <= max_bytes and (chunk := file.read(min(_CHUNK, max_bytes + 1 - buffer.tell()))):
        buffer.write(chunk)
    return buffer.getvalue()
