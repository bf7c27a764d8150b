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
from contextlib import suppress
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
    ToolCallPart,
)
from .._shared.base64 import decode_any_base64
from .._shared.content import STORED, STRIPPED
from .._shared.native import decode_base64, json_of, objects_with, patched, path_of
from ._store import DIGEST, BlobException, BlobStore, digest_of

Record: TypeAlias = Conversation | ConversationMessage
Members: TypeAlias = dict[str, tuple[int, int, int]]
Patch: TypeAlias = tuple[int, int, bytes]
Path: TypeAlias = tuple[str | int, ...]

_URI = re.compile(
    rf"{STORED}sha256:(?P<digest>{DIGEST})\?size=\d+(?:&kind=(?P<kind>bytes|base64)(?P<text>&text)?|(?P<extra>&extra))?"
)
_FILES = (ImagePart, FilePart, ReasoningFilePart)
_EXTRA = "x-blob-data"
_MARK = "x-blob"
# The fields that repeat a call's arguments as JSON text, which may have spaces or be cut short.
_COPIES = ((ApprovalPart, "argumentsFingerprint"), (ToolCallPart, "rawInput"))
_COPIED_KIND = re.compile(r'"kind"\s*:\s*"(?:bytes|base64)"')
_COPIED_BASE64 = re.compile(r'("base64"\s*:\s*")((?:[^"\\]++|\\.)*+)')


def each_record(conversation: Conversation, patches: Callable[[Record], Iterator[Patch]]) -> Conversation:
    """Patches the conversation's own fields and each message. What has no patch is shared as it is."""
    messages, is_changed = [], False
    for number, message in enumerate(conversation.messages):
        try:
            found = list(patches(message))
            messages.append(patched(message, found) if found else message)
        except ConversationException as error:
            raise _moved(error, f"$.messages[{number}]") from None
        is_changed |= bool(found)
    if found := list(patches(conversation)):
        conversation = patched(conversation, found)
    return conversation.replace(messages=messages) if is_changed else conversation


def member(key: str, value: object) -> bytes:
    return b"%s:%s" % (json_of(key), json_of(value))


def _moved(error: ConversationException, parent: str) -> ConversationException:
    return error.at(parent + error.path[1:], error.reason, error.code)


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

    def __post_init__(self) -> None:
        if not self.over >= 0:
            raise ValueError("over must be zero or more")

    def patches(self, record: Record) -> Iterator[Patch]:
        yield from self._data_patches(record)
        if self.store is None:
            yield from self._copy_patches(record)

    def _data_patches(self, record: Record) -> Iterator[Patch]:
        if not (objects := objects_with(record, "base64")):
            return
        text, parts = json_of(record), _parts(record)
        for path, members in objects:
            kind, at = _value(text, members, "kind"), members["base64"][1]
            if kind not in (b'"bytes"', b'"base64"') or text[at : at + 1] != b'"':
                continue
            owner = _part_at(parts, path, "data")
            if isinstance(owner, RedactedReasoningPart) and not self.redacted_reasoning:
                continue
            data, spelled = decode_base64(record, at), None
            if data is None:
                spelled = _value(text, members, "base64")
                data = _leniently_decoded(json.loads(spelled))
            if len(data) <= self.over:
                continue
            if isinstance(owner, _FILES):
                if len(members) > 2 and _EXTRA in owner.extra:
                    raise _collision(*path[:-1], _EXTRA)
                yield from _file_patches(members, self._uri(data))
            elif isinstance(owner, RedactedReasoningPart):
                if _MARK in members:
                    raise _collision(*path, _MARK)
                yield *members["base64"][1:], b'"",' + member(_MARK, self._uri(data))
            elif spelled and self.store is not None:
                yield from _tree_patches(members, f"{self._uri(spelled)}&kind={json.loads(kind)}&text")
            else:
                yield from _tree_patches(members, f"{self._uri(data)}&kind={json.loads(kind)}")

    def _uri(self, data: bytes) -> str:
        scheme, digest = (STRIPPED, digest_of(data)) if self.store is None else (STORED, self.store.put(data))
        return f"{scheme}sha256:{digest}?size={len(data)}"

    def _copy_patches(self, record: Record) -> Iterator[Patch]:
        """What this leaves of a fingerprint matches no call."""
        for cls, key in _COPIES:
            if not (objects := objects_with(record, key)):
                continue
            text, parts = json_of(record), _parts(record)
            for path, members in objects:
                old = json.loads(_value(text, members, key)) if isinstance(_part_at(parts, path), cls) else None
                if isinstance(old, str) and _COPIED_KIND.search(old):
                    yield *members[key][1:], json_of(_COPIED_BASE64.sub(self._stripped_copy, old))

    def _stripped_copy(self, match: re.Match[str]) -> str:
        opening, text = match.groups()
        with suppress(ValueError):
            text = json.loads(f'"{text}"')
        data = _leniently_decoded(text)
        return match[0] if len(data) <= self.over or text.startswith(STRIPPED) else opening + self._uri(data)


def _collision(*steps: str | int) -> ConversationException:
    return ConversationException.at(path_of(steps), "this name is needed to put the bytes back", "reserved_name")


def _leniently_decoded(text: str) -> bytes:
    """The bytes of base64 in any spelling, URL-escaped padding too. Other text stands for itself."""
    try:
        return decode_any_base64(text.replace("%3D", "=").replace("%3d", "="))
    except ValueError:
        return text.encode("utf-8", "surrogatepass")


def _file_patches(members: Members, uri: str) -> Iterator[Patch]:
    brace = min(members.values())[0] - 1
    key, end = brace - len('"data":'), members["base64"][2] + 1
    if len(members) == 2:
        yield key, end, member("uri", uri)
    else:
        yield key, brace, json_of(_EXTRA) + b":"
        yield members["kind"][0] - 1, end, b"}," + member("uri", uri + "&extra")


def _tree_form(is_crowded: bool) -> tuple[bytes, str]:
    """The kind, and the URI's key. The Dart SDK reads the kind `url`, but an object may be using that key itself."""
    return (json_of(_MARK), "base64") if is_crowded else (b'"url"', "url")


def _tree_patches(members: Members, uri: str) -> Iterator[Patch]:
    """Two members for two, so the tree does not grow."""
    kind, key = _tree_form("url" in members)
    yield *members["kind"][1:], kind
    yield members["base64"][0], members["base64"][2], member(key, uri)


@dataclass(frozen=True)
class Restoration:
    store: BlobStore

    def patches(self, record: Record) -> Iterator[Patch]:
        if STORED.encode() not in (text := json_of(record)):
            return
        parts = _parts(record)
        for key in ("uri", "url", "base64", _MARK):
            for path, members in objects_with(record, key):
                if _value(text, members, key).startswith(b'"' + STORED.encode()):
                    try:
                        yield from self._restore(text, parts, path, members, key)
                    except BlobException as error:
                        raise _moved(error, path_of((*path, key))) from None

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
            if _value(text, members, "base64") == b'""':
                # An extension field always has a field after it.
                yield from ((start, end + 1, b""), (*members["base64"][1:], self._fetch(uri)[1]))
        elif (_value(text, members, "kind"), key) == _tree_form("base64" in members):
            found, data = self._fetch(uri)
            yield *members["kind"][1:], json_of(found["kind"] or "bytes")
            yield start, end, b'"base64":' + data

    def _fetch(self, uri: bytes) -> tuple[re.Match[str], bytes]:
        """The parsed URI, and the JSON string that it stands for."""
        if not (found := _URI.fullmatch(json.loads(uri))):
            raise BlobException(f"expected {STORED}sha256: with a digest and a size", "invalid_blob_uri")
        data = self.store.get(found["digest"])
        if not found["text"]:
            return found, b'"%s"' % base64.b64encode(data)
        # The URI chose this blob, so it must not get to put anything but a string there.
        with suppress(ValueError):
            if data.startswith(b'"'):
                return found, json_of(json.loads(data))
        raise BlobException("the URI calls for text, and the blob is not that", "invalid_blob_uri")
