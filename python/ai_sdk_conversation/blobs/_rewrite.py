"""Taking inline bytes out of a record's JSON, and putting them back exactly.

A URI stands in for the bytes. Its query says what else is needed to restore the data object:

- `kind`: the kind that it had, for one inside a tree.
- `text`: its base64 was spelled unusually, so the blob is that JSON string itself.
- `extra`: it had extension fields, which wait in the part's `x-blob-data`.
"""

import base64
import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from .. import (
    ApprovalPart,
    Conversation,
    ConversationException,
    ConversationMessage,
    FilePart,
    ImagePart,
    Part,
    ReasoningFilePart,
    RedactedReasoningPart,
    _core,
)
from .._edit import Patch, member
from ._store import DIGEST, BlobException, BlobStore, digest_of

Record: TypeAlias = Conversation | ConversationMessage
Members: TypeAlias = dict[str, tuple[int, int, int]]
Path: TypeAlias = tuple[str | int, ...]

STORED = "aiconv-blob:"
STRIPPED = "aiconv-stripped:"
_URI = re.compile(
    rf"{STORED}sha256:(?P<digest>{DIGEST})\?size=\d+(?:&kind=(?P<kind>bytes|base64)(?P<text>&text)?|(?P<extra>&extra))?"
)
_FILES = (ImagePart, FilePart, ReasoningFilePart)
_EXTRA = "x-blob-data"
_MARK = "x-blob"
# In a fingerprint, which is JSON inside a JSON string.
_FINGERPRINTED = re.compile(r'(?<=[{,]"base64":")(?:[^"\\]|\\.)*+')


def each_record(conversation: Conversation, patches: Callable[[Record], Iterator[Patch]]) -> Conversation:
    """Patches the conversation's own fields and each message. What has no patch is shared as it is."""
    messages, is_changed = [], False
    for number, message in enumerate(conversation.messages):
        try:
            found = list(patches(message))
            messages.append(_core._patched(message, found) if found else message)
        except ConversationException as error:
            raise _moved(error, f"$.messages[{number}]") from None
        is_changed |= bool(found)
    if found := list(patches(conversation)):
        conversation = _core._patched(conversation, found)
    return conversation.replace(messages=messages) if is_changed else conversation


def _moved(error: ConversationException, parent: str) -> ConversationException:
    reason = str(error).removeprefix(f"{error.path}: ")
    path = parent + error.path[1:]
    return type(error)(f"{path}: {reason}", error.code, path)


def _part_at(parts: Sequence[Part], path: Path, *rest: str) -> Part | None:
    """The part that `path` leads to, if it goes on from there by exactly `rest`."""
    match path:
        case ("parts", int(index), *below) if parts and tuple(below) == rest:
            return parts[index]
    return None


def _parts(record: Record) -> Sequence[Part]:
    return record.parts if isinstance(record, ConversationMessage) else ()


def _value(text: bytes, members: Members, key: str) -> bytes:
    return text[members[key][1] : members[key][2]] if key in members else b""


@dataclass(frozen=True)
class Removal:
    store: BlobStore | None
    """None drops the bytes."""
    over: int
    redacted_reasoning: bool

    def patches(self, record: Record) -> Iterator[Patch]:
        objects, parts = _core._objects(record, "base64"), _parts(record)
        text = _core._json(record) if objects else b""
        for path, members in objects:
            kind, at = _value(text, members, "kind"), members["base64"][1]
            if kind not in (b'"bytes"', b'"base64"') or text[at : at + 1] != b'"':
                continue
            owner = _part_at(parts, path, "data")
            if isinstance(owner, RedactedReasoningPart) and not self.redacted_reasoning:
                continue
            data, query = _core._decode_base64(record, at), ""
            if data is None:
                spelled = _value(text, members, "base64")
                data, query = (spelled, "&text") if self.store else (_leniently_decoded(json.loads(spelled)), "")
            if len(data) <= self.over:
                continue
            if isinstance(owner, _FILES):
                yield from _file_patches(members, self._uri(data))
            elif isinstance(owner, RedactedReasoningPart):
                if _MARK in members:
                    raise _moved(_collision(_MARK), _core._path(path))
                yield *members["base64"][1:], b'"",' + member(_MARK, self._uri(data))
            else:
                yield from _tree_patches(members, f"{self._uri(data)}&kind={json.loads(kind)}{query}")
        if self.store is None and any(isinstance(part, ApprovalPart) for part in parts):
            yield from self._fingerprint_patches(record, parts)

    def _uri(self, data: bytes) -> str:
        scheme, digest = (STORED, self.store.put(data)) if self.store else (STRIPPED, digest_of(data))
        return f"{scheme}sha256:{digest}?size={len(data)}"

    def _fingerprint_patches(self, record: Record, parts: Sequence[Part]) -> Iterator[Patch]:
        """A fingerprint repeats its call's arguments in clear. What is left of it matches no call."""

        def marker(match: re.Match[str]) -> str:
            data = _leniently_decoded(match[0].replace("\\n", "").replace("\\r", ""))
            return self._uri(data) if len(data) > self.over and not match[0].startswith(STRIPPED) else match[0]

        for path, members in _core._objects(record, "argumentsFingerprint"):
            if isinstance(part := _part_at(parts, path), ApprovalPart) and (old := part.arguments_fingerprint):
                new = _FINGERPRINTED.sub(marker, old)
                if new != old and ('"kind":"bytes"' in old or '"kind":"base64"' in old):
                    yield *members["argumentsFingerprint"][1:], _core._json(new)


def _collision(key: str) -> ConversationException:
    return ConversationException(f"$: the extension field {key} is in the way", "reserved_name")


def _leniently_decoded(text: str) -> bytes:
    try:
        return base64.urlsafe_b64decode(text.replace("%3D", "").replace("%3d", "") + "==")
    except ValueError:
        return text.encode("utf-8", "surrogatepass")


def _file_patches(members: Members, uri: str) -> Iterator[Patch]:
    brace = min(members.values())[0] - 1
    key, end = brace - len('"data":'), members["base64"][2] + 1
    if len(members) == 2:
        yield key, end, member("uri", uri)
    else:
        yield key, brace, _core._json(_EXTRA) + b":"
        yield members["kind"][0] - 1, end, b"}," + member("uri", uri + "&extra")


def _tree_patches(members: Members, uri: str) -> Iterator[Patch]:
    """Two members for two, so the tree does not grow. `url` is a kind that the Dart SDK reads."""
    kind, key = (_MARK, "base64") if "url" in members else ("url", "url")
    yield *members["kind"][1:], _core._json(kind)
    yield members["base64"][0], members["base64"][2], member(key, uri)


@dataclass(frozen=True)
class Restoration:
    store: BlobStore

    def patches(self, record: Record) -> Iterator[Patch]:
        text, parts = _core._json(record), _parts(record)
        if STORED.encode() not in text:
            return
        for key in ("uri", "url", "base64", _MARK):
            for path, members in _core._objects(record, key):
                if _value(text, members, key).startswith(b'"' + STORED.encode()):
                    try:
                        yield from self._restore(text, parts, path, members, key)
                    except BlobException as error:
                        raise _moved(error, _core._path((*path, key))) from None

    def _restore(self, text: bytes, parts: Sequence[Part], path: Path, members: Members, key: str) -> Iterator[Patch]:
        start, _, end = members[key]
        uri = _value(text, members, key)
        if key == "uri" and isinstance(_part_at(parts, path), _FILES):
            found, data = self._fetch(uri)
            fields = b'"kind":"bytes","base64":%s}' % data
            if found["extra"] and _value(text, members, _EXTRA).startswith(b'{"'):
                name, brace, close = members[_EXTRA]
                yield from ((name, brace, b'"data":'), (close - 1, close, b"," + fields), (start - 1, end, b""))
            else:
                yield start, end, b'"data":{' + fields
        elif key == _MARK and isinstance(_part_at(parts, path, "data"), RedactedReasoningPart):
            # An extension field always has a field after it.
            yield from ((start, end + 1, b""), (*members["base64"][1:], self._fetch(uri)[1]))
        elif (key, _value(text, members, "kind")) in (("url", b'"url"'), ("base64", _core._json(_MARK))):
            found, data = self._fetch(uri)
            yield *members["kind"][1:], _core._json(found["kind"] or "bytes")
            yield start, end, b'"base64":' + data

    def _fetch(self, uri: bytes) -> tuple[re.Match[str], bytes]:
        """The parsed URI, and the JSON string that it stands for."""
        if not (found := _URI.fullmatch(json.loads(uri))):
            raise BlobException(f"expected {STORED}sha256: with a digest and a size", "invalid_blob_uri")
        data = self.store.get(found["digest"])
        if not found["text"]:
            return found, b'"%s"' % base64.b64encode(data)
        # The URI chose this blob, so it must not get to put anything but a string there.
        if not re.fullmatch(rb'"(?:[^"\\]|\\.)*+"', data):
            raise BlobException("the URI calls for text, and the blob is not that", "invalid_blob_uri")
        return found, data
