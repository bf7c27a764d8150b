"""Putting bytes back in a conversation, a message or a part, exactly as they were spelled."""

import base64
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeAlias
from urllib.parse import unquote

from .. import RedactedReasoningPart
from .._shared.content import STORED
from .._shared.edits import Edit, Remove, Rename, Set, edited
from .._shared.embedded import Span
from .._shared.native import path_of
from .._shared.outputs import OUTPUT_MARK
from .._shared.payloads import replaced
from .._shared.places import Owner, OwnerT, Place, Role
from .._shared.stand_ins import BLOB_MARK, REDACTED_URI, stand_ins_at
from ._marks import FILE_EXTRA, Mark, SealingStore, extension_fields
from ._removal import log
from ._store import BlobException

Uri: TypeAlias = re.Match[str]


def inlined(owner: OwnerT, places: Sequence[Place], store: SealingStore, unmarked: bool) -> OwnerT:
    restoration = _Restoration(owner, Mark.of(owner) or Mark(), store, unmarked)
    edits: list[Edit] = [Remove((BLOB_MARK,))] if restoration.mark.hashes else []
    for place in places:
        try:
            edits += restoration.edits(place)
        except BlobException as error:
            raise error.at(path_of(place.path), error.reason, error.code) from None
    return edited(owner, edits)


@dataclass(frozen=True)
class _Restoration:
    owner: Owner
    mark: Mark
    store: SealingStore
    unmarked: bool
    """Whether every URI counts as marked."""

    def edits(self, place: Place) -> Iterator[Edit]:
        texts: list[tuple[Span | None, str]] = []
        for uri in stand_ins_at(place):
            if uri["scheme"] != STORED:
                continue
            if not uri["spelling"]:
                yield from self._data_edits(place, uri) if uri[0] == uri.string else ()
            elif (text := self._text(place, uri)) is not None:
                texts.append((Span(uri.start(), uri.start(), uri.end()), text))
        if texts:
            yield place.rewritten(replaced(place, texts))

    def _data_edits(self, place: Place, uri: Uri) -> Iterator[Edit]:
        """The edits that make a data object again, if the URI stands where one would have left it."""
        if place.key not in ("uri", "url", "base64", REDACTED_URI):
            return
        siblings = place.string.siblings()
        if place.key in ("url", "base64"):
            form = ("x-blob", "base64") if "base64" in siblings else ("url", "url")
            if (siblings.get("kind"), place.key) == form and (text := self._text(place, uri)) is not None:
                yield Set(place.beside("kind"), uri["kind"] or "bytes")
                yield from (Rename(place.path, "base64"), Set(place.path, text))
        elif place.role is Role.FILE_URI and (text := self._text(place, uri)) is not None:
            yield Remove(place.path)
            if uri["extra"] and isinstance(extension_fields(self.owner).get(FILE_EXTRA), dict):
                yield Rename((FILE_EXTRA,), "data")
                yield from (Set((FILE_EXTRA, "kind"), "bytes"), Set((FILE_EXTRA, "base64"), text))
            else:
                yield Set(("data",), {"kind": "bytes", "base64": text})
        elif (
            isinstance(self.owner, RedactedReasoningPart)
            and (place.path, siblings.get("base64")) == (("data", REDACTED_URI), "")
            and (text := self._text(place, uri)) is not None
        ):
            yield from (Remove(place.path), Set(place.beside("base64"), text))

    def _text(self, place: Place, uri: Uri) -> str | None:
        """The text that a URI stands for, or None if the URI is only data."""
        is_trusted = self.unmarked or uri[0] in self.mark
        data = self.store.store.get(uri["digest"]) if is_trusted else self._older_blob(place, uri)
        text = None if data is None else _spelled(uri, data)
        if text is None and is_trusted:
            raise BlobException("the URI calls for text, and the blob is not that", "invalid_blob_uri")
        if text is None:
            log.warning("%r has a blob URI that no mark or older blob answers for, so it is left", self.owner.id)
        return text

    def _older_blob(self, place: Place, uri: Uri) -> bytes | None:
        """The blob of a URI that version 0.1.0 may have written."""
        is_from_tool = place.path[0] == "output" and OUTPUT_MARK in extension_fields(self.owner)
        has_its_form = bool(uri["kind"]) == (place.key in ("url", "base64")) and not (uri["nonce"] or uri["spelling"])
        if is_from_tool or not has_its_form:
            return None
        return self.store.get_unsealed(uri["digest"])


def _spelled(uri: Uri, data: bytes) -> str | None:
    if uri["text"] or uri["spelling"] == "text":
        # The URI chose this blob, so it must not get to put anything but a string there.
        with suppress(ValueError):
            return str(json.loads(data)) if data.startswith(b'"') else None
        return None
    text = base64.b64encode(data).decode()
    with suppress(ValueError):
        return text if uri["header"] is None else f"data:{unquote(uri['header'], errors='surrogatepass')},{text}"
    return None
