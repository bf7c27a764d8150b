"""The bytes that a place holds, however they are spelled."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from urllib.parse import unquote_to_bytes

from . import shapes
from .base64 import decode_any_base64, decode_canonical_base64
from .content import STORED, STRIPPED
from .embedded import Span, spans_in, whole_uri
from .native import Sieve
from .places import Place, Role
from .wrapping import unescaped

BYTES = Sieve(keys=shapes.KEYS, needles=("data:", *shapes.HINTS, *shapes.BASE64_SIGNATURES))
"""Picks each string that may hold bytes."""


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
    """Whether the string holds nothing else but white space."""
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
    if is_ours:
        yield Payload(_leniently_decoded(text), text, is_data_object=True)
    elif place.role is not Role.PROSE and (span := whole_uri(text, is_uri=place.role is Role.FILE_URI)):
        yield _payload(text, span)
    else:
        for span in spans_in(text, is_declared=is_declared):
            if not text.startswith((STORED, STRIPPED), span.start):
                yield _payload(text, span)


def _payload(text: str, span: Span) -> Payload:
    body = text[span.body : span.end]
    is_whole = 2 * (span.end - span.start) > len(text) and not (text[: span.start] + text[span.end :]).strip()
    if not span.is_base64:
        data = unquote_to_bytes(body.encode("utf-8", "surrogatepass"))
    elif (exact := decode_canonical_base64(body)) is None:
        data = _leniently_decoded(body.replace(span.gap, ""))
    elif span.header is None or text[span.start : span.body] == f"data:{span.header},":
        return Payload(exact, None, span.header, span, is_whole)
    else:
        data = exact
    return Payload(data, text[span.start : span.end], span.header, span, is_whole)


def _leniently_decoded(text: str) -> bytes:
    """The bytes of base64 in any spelling, even with escapes. Other text stands for itself."""
    try:
        return decode_any_base64(unescaped(text))
    except ValueError:
        return text.encode("utf-8", "surrogatepass")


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
