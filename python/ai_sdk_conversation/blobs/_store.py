"""Content-addressed storage for bytes."""

import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from .. import ConversationException
from .._atomic import Access, atomic_write, make_folder, make_subfolder
from .._shared.locking import locked_folder

DIGEST = "[0-9a-f]{64}"


class BlobException(ConversationException):
    """A blob cannot be had. The code is `missing_blob`, `damaged_blob` or `invalid_blob_uri`."""


class BlobStore(Protocol):
    """Where `externalize` puts bytes. A digest is the SHA-256 of the bytes, in lower-case hex."""

    def put(self, data: bytes) -> str:
        """Store the bytes durably, and return their digest."""

    def get(self, digest: str) -> bytes:
        """Return the bytes. Raise BlobException if they are missing, or do not have this digest."""


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


class FolderBlobStore:
    """Blobs as files in a folder, which is made when the first is stored. Processes may share it.

    Blobs are private to their owner, unless the folder has been opened to a group or has an ACL.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._root = Path(path).absolute()

    def __repr__(self) -> str:
        return f"FolderBlobStore({str(self._root)!r})"

    def put(self, data: bytes) -> str:
        """Store the bytes atomically and durably, and return their digest. A damaged copy is replaced."""
        digest = digest_of(data)
        path = self._path(digest)
        if not path.parent.is_dir():
            make_folder(self._root)
            make_subfolder(path.parent)
        with locked_folder(path.parent):
            if path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data:
                # A sweep goes by this time. Another user's file may have to be written anew to get it.
                with suppress(PermissionError):
                    os.utime(path)
                    return digest
            if path.is_symlink():
                path.unlink(missing_ok=True)
            with atomic_write(path, mode=Access.within(path.parent)) as file:
                file.write(data)
        return digest

    def get(self, digest: str) -> bytes:
        """Return the bytes. Raises BlobException if they are missing or altered."""
        path = self._path(digest)
        data = None
        with suppress(FileNotFoundError):  # a sweep may come between
            data = path.read_bytes() if path.is_file() else None
        if data is None:
            raise BlobException(f"blob {digest} is missing from {self._root}", "missing_blob")
        if digest_of(data) != digest:
            raise BlobException(f"blob {digest} in {self._root} has been altered", "damaged_blob")
        return data

    @property
    def _folder(self) -> Path:
        return self._root / "v1"

    def _path(self, digest: str) -> Path:
        if not re.fullmatch(DIGEST, digest):
            raise BlobException("expected a digest of 64 lower-case hex digits", "invalid_blob_uri")
        return self._folder / digest[:2] / digest
