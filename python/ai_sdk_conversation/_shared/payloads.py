"""The bytes that a place holds, however they are spelled."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from urllib.parse import unquote, unquote_to_bytes

from . import shapes
from .base64 import decode_any_base64, decode_canonical_base64
from .content import STORED, STRIPPED
from .embedded import Span, could_be_base64, spans_in, whole_uri
from .native import Sieve
from .places import Place, Role

BYTES = Sieve(keys=shapes.KEYS, needles=("data:", *shapes.HINTS, *shapes.BASE64_SIGNATURES))
"""Picks each string that may hold bytes."""

_ESCAPE = re.compile(r"\\++(?:u00([0-9a-fA-F]{2})|([rn])|(?=/))?")


@dataclass(frozen=True, slots=True)
class Payload:
    """Bytes in a string."""

    data: bytes
    spelled: str | None = None
    """Its text, unless that is just standard base64 after an optional `data:<header>,`."""
    header: str | None = None
    """That of a `data:` URI."""
    span: Span | None = None
    """Where it is, unless the string is declared to be base64."""
    is_whole: bool = True
    """Whether the string holds nothing else."""
    is_data_object: bool = False
    """Whether the string is the `base64` of the wire format's own data object."""


def payloads_at(place: Place) -> Iterator[Payload]:
    """In order. Each is decoded only when it is asked for."""
    string, key = place.string, place.key
    is_ours = is_declared = False
    if key in shapes.KEYS:
        siblings, parent = string.siblings(), place.path[-2] if place.path[1:] else None
        is_ours = shapes.is_data_object(key, siblings)
        is_declared = is_ours or shapes.is_foreign_base64(key, siblings, parent)
    if is_declared and (data := string.decoded()) is not None:
        yield Payload(data, is_data_object=is_ours)
        return
    text = string.text()
    if is_ours or (is_declared and could_be_base64(text)):
        yield Payload(_leniently_decoded(text), text, is_data_object=is_ours)
    elif place.role is not Role.PROSE and (span := whole_uri(text, is_uri=place.role is Role.FILE_URI)):
        yield _payload(text, span)
    else:
        spans = (span for span in spans_in(text) if not text.startswith((STORED, STRIPPED), span.start))
        yield from (_payload(text, span) for span in spans)


def _payload(text: str, span: Span) -> Payload:
    body, is_whole = text[span.body : span.end], span.end - span.start == len(text)
    if not span.is_base64:
        data = unquote_to_bytes(body.encode("utf-8", "surrogatepass"))
    elif (exact := decode_canonical_base64(body)) is None:
        data = _leniently_decoded(body)
    elif span.header is None or text.startswith("data:", span.start):
        return Payload(exact, None, span.header, span, is_whole)
    else:
        data = exact
    return Payload(data, text[span.start : span.end], span.header, span, is_whole)


def _leniently_decoded(text: str) -> bytes:
    """The bytes of base64 in any spelling, with the escapes of JSON or of a URL too. Other text stands for itself."""
    try:
        return decode_any_base64(unquote(_ESCAPE.sub(_unescaped, text)))
    except ValueError:
        return text.encode("utf-8", "surrogatepass")


def _unescaped(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16)) if escape[1] else ""


def replaced(place: Place, replacements: Iterable[tuple[Span | None, str]]) -> str:
    """The place's text with other text for each span. They are in order, and None is the whole."""
    pieces: list[str] = []
    text, at = "", 0
    for span, replacement in replacements:
        if span is None:
            return replacement
        text = text or place.string.text()
        pieces += text[at : span.start], replacement
        at = span.end
    return "".join(pieces) + text[at:]
