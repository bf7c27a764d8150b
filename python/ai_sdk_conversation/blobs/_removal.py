"""Taking the bytes out of a conversation, a message or a part, and leaving URIs that say how to put them back."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from typing import Any
from urllib.parse import quote

from .. import ConversationValidationException, ReasoningPart
from .._shared.content import STORED, STRIPPED
from .._shared.edits import Edit, Remove, Rename, Set, edited, with_member
from .._shared.native import json_of
from .._shared.payloads import Payload, payloads_at, replaced
from .._shared.places import OwnerT, Place, Role, places_in
from .._shared.stand_ins import REDACTED_URI, STAND_INS, stand_ins_at
from .._shared.text import encoded
from ._marks import FILE_EXTRA, Mark, SealingStore, extension_fields, is_seal
from ._store import digest_of

log = logging.getLogger("ai_sdk_conversation.blobs")

_LONGEST_HEADER = 200
_OWN_DATA = (Role.FILE_DATA, Role.REDACTED)


@dataclass(frozen=True)
class Selection:
    """Which bytes leave."""

    over: int
    redacted_reasoning: bool

    def __post_init__(self) -> None:
        if not self.over >= 0:
            raise ValueError("over must be zero or more")


def stripped(owner: OwnerT, places: Sequence[Place], selection: Selection) -> OwnerT:
    """The owner without its bytes, whatever room it has for their URIs."""
    removal = _Removal(selection, None)
    edits = removal.of_strings(places)
    if isinstance(owner, ReasoningPart) and any(edit.path == ("text",) for edit in edits):
        edits.append(Remove(("signature",)))  # its provider would refuse the changed text
    if not (own := removal.of_own_data(places)):
        return edited(owner, edits)
    return _with_roomy_data(owner, own, edits) or _with_cramped_data(edited(owner, edits), own)


def externalized(owner: OwnerT, places: Sequence[Place], selection: Selection, store: SealingStore) -> OwnerT:
    """The owner with its bytes in the store, and a mark. If it has no room for that, it keeps its bytes."""
    mark = Mark.of(owner)
    present = (uri[0] for place in places_in(owner, STAND_INS) for uri in stand_ins_at(place))
    removal = _Removal(selection, store, taken={uri for uri in present if not mark or uri not in mark})
    # Prose is for people to read and search, and reasoning is signed.
    edits = removal.of_strings([place for place in places if place.role is not Role.PROSE])
    own = removal.of_own_data(places)
    if not removal.written:
        return owner
    if mark is not None:
        edits.append(mark.adding(removal.written))
        with suppress(ConversationValidationException):
            if new := _with_roomy_data(owner, own, edits) if own else edited(owner, edits):
                return new
    log.warning("%r keeps its bytes, as its extension fields have no room for those of externalize", owner.id)
    return owner


@dataclass(frozen=True)
class _OwnData:
    """The `data` of a file or of redacted reasoning, which is to leave."""

    place: Place
    uri: str

    @property
    def is_file(self) -> bool:
        return self.place.role is Role.FILE_DATA


def _has_extra(place: Place) -> bool:
    return len(place.string.siblings()) > 2


def _with_roomy_data(owner: OwnerT, own: _OwnData, edits: list[Edit]) -> OwnerT | None:
    """Makes the edits and removes the data. None if a field that this needs is taken, or would not fit."""
    more: list[Edit]
    if not own.is_file:
        if REDACTED_URI in own.place.string.siblings():
            return None
        more = [Set(("data", "base64"), ""), Set(("data", REDACTED_URI), own.uri)]
    elif not _has_extra(own.place):
        more = [Remove(("data",)), Set(("uri",), own.uri)]
    elif FILE_EXTRA in extension_fields(owner):
        return None
    else:
        more = [Rename(("data",), FILE_EXTRA), Remove(("data", "kind")), Remove(("data", "base64"))]
        more.append(Set(("uri",), own.uri))
    with suppress(ConversationValidationException):
        return edited(owner, edits + more)
    return None


def _with_cramped_data(part: Any, own: _OwnData) -> Any:
    """Removes the data without adding a field. A file's URI then holds the data's extension fields."""
    if not own.is_file:
        return edited(part, [Set(("data", "base64"), "")])
    emptied = json_of(with_member(part.data, "base64", ""))
    return edited(part, [Remove(("data",)), Set(("uri",), f"{own.uri}={quote(emptied)}")])


@dataclass(frozen=True)
class _Removal:
    """The edits for one owner."""

    selection: Selection
    store: SealingStore | None
    """None drops the bytes."""
    taken: set[str] = field(default_factory=set)
    """The URIs that the owner holds as data, from which ours must differ."""
    written: list[str] = field(default_factory=list)
    _latest: dict[tuple[str, str], str] = field(default_factory=dict)
    """By digest and query, so that a URI that is taken is passed over only once."""
    _nonces: Iterator[int] = field(default_factory=lambda: count(1))

    def of_own_data(self, places: Sequence[Place]) -> _OwnData | None:
        for place in places:
            for payload in self._payloads_at(place) if place.role in _OWN_DATA else ():
                has_extra = place.role is Role.FILE_DATA and _has_extra(place)
                return _OwnData(place, self._uri(payload.data, "&extra" if has_extra else ""))
        return None

    def of_strings(self, places: Sequence[Place]) -> list[Edit]:
        return [edit for place in places if place.role not in _OWN_DATA for edit in self._edits(place)]

    def _payloads_at(self, place: Place) -> Iterator[Payload]:
        if place.role is Role.REDACTED and not self.selection.redacted_reasoning:
            return
        for payload in payloads_at(place):
            # Storing a file that reads as a seal would let its author hide a blob of older snapshots.
            if len(payload.data) > self.selection.over and not (self.store and is_seal(payload.data)):
                yield payload

    def _edits(self, place: Place) -> Iterator[Edit]:
        uris = []
        for payload in self._payloads_at(place):
            if payload.is_data_object:
                yield from self._data_object_edits(place, payload)
            else:
                uris.append((payload.span, self._string_uri(place, payload)))
        if uris:
            yield place.rewritten(replaced(place, uris))

    def _data_object_edits(self, place: Place, payload: Payload) -> Iterator[Edit]:
        """Two members for two, so the tree does not grow. The Dart SDK reads the kind `url`."""
        siblings = place.string.siblings()
        query = f"&kind={siblings['kind']}"
        if payload.spelled is None or self.store is None:
            yield Set(place.path, self._uri(payload.data, query))
        else:
            yield Set(place.path, self._uri(json_of(payload.spelled), query + "&text"))
        yield Set(place.beside("kind"), "x-blob" if "url" in siblings else "url")
        if "url" not in siblings:
            yield Rename(place.path, "url")

    def _string_uri(self, place: Place, payload: Payload) -> str:
        # A fingerprint must not come to match arguments whose bytes are away, or the tool would run without them.
        query = "&copy" if place.role is Role.COPY else ""
        spelled = payload.spelled
        if payload.header is not None and len(payload.header) <= _LONGEST_HEADER:
            query += f"&type={quote(encoded(payload.header))}"
        elif payload.span and payload.header is not None:
            spelled = place.string.text()[payload.span.start : payload.span.end]
        if spelled is None or self.store is None:
            uri = self._uri(payload.data, query + "&as=base64")
        else:
            uri = self._uri(json_of(spelled), query + "&as=text")
        if place.string.is_key:  # two spellings of the same bytes must stay two keys
            self.taken.add(uri)
        return uri

    def _uri(self, data: bytes, query: str) -> str:
        scheme, digest = (STRIPPED, digest_of(data)) if self.store is None else (STORED, self.store.put(data))
        address = f"{scheme}sha256:{digest}?size={len(data)}"
        uri = self._latest.get((digest, query), address + query)
        while uri in self.taken:
            uri = f"{address}&n={next(self._nonces)}{query}"
        self._latest[digest, query] = uri
        self.written.append(uri)
        return uri
