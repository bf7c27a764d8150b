"""Telling the URIs that `externalize` wrote from those that a tool or a user did.

A *mark* is the extension field `x-blobs` of the conversation, message or part whose bytes left. It is one string: its
version, then a hash of each URI. So it travels with its owner, and does not care where in the owner a URI is.

Version 0.1.0 wrote no marks, so a URI without one may be its work. A *seal* settles that: it is a second, tiny blob
which says that a blob was first stored with a mark, and that no URI without one may name it.
"""

import hashlib
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from .. import UnknownPart
from .._shared.edits import Set
from .._shared.places import Owner
from .._shared.stand_ins import BLOB_MARK
from ._store import DIGEST, BlobException, BlobStore, digest_of

FILE_EXTRA = "x-blob-data"
"""Where the extension fields of a file's data wait while it has none."""
_VERSION = "1"
_FORM = re.compile(rf"{_VERSION}(?: [0-9a-f]{{24}})++")
_SEAL = b"aiconv-blob seal 1 "
SEAL_SIZE = len(_SEAL) + 64


def extension_fields(owner: Owner) -> Mapping[str, Any]:
    return owner.raw if isinstance(owner, UnknownPart) else owner.extra


@dataclass(frozen=True)
class Mark:
    """The URIs of one owner that may be inlined."""

    hashes: frozenset[str] = frozenset()

    @classmethod
    def of(cls, owner: Owner) -> "Mark | None":
        """None if the field holds something else."""
        if BLOB_MARK not in (fields := extension_fields(owner)):
            return cls()
        text = fields[BLOB_MARK]
        return cls(frozenset(text.split()[1:])) if isinstance(text, str) and _FORM.fullmatch(text) else None

    def __contains__(self, uri: str) -> bool:
        return _hash(uri) in self.hashes

    def adding(self, uris: Iterable[str]) -> Set:
        return Set((BLOB_MARK,), " ".join([_VERSION, *sorted(self.hashes.union(map(_hash, uris)))]))


def _hash(uri: str) -> str:
    return hashlib.sha256(uri.encode()).hexdigest()[:24]


def is_seal(data: bytes) -> bool:
    return data.startswith(_SEAL)


def sealed_by(data: bytes) -> str | None:
    """The digest of the blob whose seal this is."""
    seal = re.fullmatch(_SEAL + f"({DIGEST})".encode(), data)
    return seal[1].decode() if seal else None


@dataclass(frozen=True)
class SealingStore:
    """A blob store, for the length of one call."""

    store: BlobStore
    _stored: set[str] = field(default_factory=set)

    def put(self, data: bytes) -> str:
        """Stores a blob. One that the store had without a seal gets none, as older snapshots may name it."""
        if (digest := digest_of(data)) not in self._stored:
            # A seal that is there is stored again, which keeps a sweep from taking it.
            if self._is_sealed(digest) or not self._has(digest):
                self.store.put(_SEAL + digest.encode())
            self.store.put(data)
            self._stored.add(digest)
        return digest

    def get_unsealed(self, digest: str) -> bytes | None:
        """The blob, if a URI without a mark may have it."""
        data = None if self._is_sealed(digest) else self._get(digest)
        return None if data is None or is_seal(data) else data

    def _is_sealed(self, digest: str) -> bool:
        return self._has(digest_of(_SEAL + digest.encode()))

    def _has(self, digest: str) -> bool:
        try:
            return self._get(digest) is not None
        except BlobException:
            return True

    def _get(self, digest: str) -> bytes | None:
        """None if it is missing, however the store says so. A damaged one raises."""
        try:
            return self.store.get(digest)
        except (KeyError, FileNotFoundError):
            return None
        except BlobException as error:
            if error.code == "damaged_blob":
                raise
            return None
