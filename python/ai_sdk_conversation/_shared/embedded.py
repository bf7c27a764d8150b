r"""Finding encoded bytes inside a text, whether it is prose, Markdown, HTML or JSON. Here the spans are underlined:

    ![chart](data:image/png;base64,AAAA) and {"type": "audio", "data": "BBBB"} and iVBORw0KGgoCCCC...
             --------------------------                                 ----       ------------------

JSON is not parsed, since it may be cut short, stand among other text, or be escaped several times over.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from . import shapes

_DIGITS = r"(?:[A-Za-z0-9+/_-]++|\\++(?:/|u002[bBfF])|%2[bBfF])++"
_PADDING = r"(?:=|%3[dD]|\\++u003[dD])"
_BREAK = r"(?:[\r\n]|\\++[rn]|%0[aAdD])"
# Base64 may be wrapped. What follows a gap belongs to it only if it cannot be a word of the text around it.
_GAP = rf"(?:{_BREAK}|[ \t]|%20)++(?=[A-Za-z0-9+/\\_-]{{24}})"
_LONG_LINES = rf"(?:{_GAP}{_DIGITS})++"
_LAST_LINE = rf"{_BREAK}++{_DIGITS}"
_BASE64 = rf"{_DIGITS}(?:{_LONG_LINES}(?:{_LAST_LINE}(?![ ,.:;!?]))?|{_LAST_LINE}(?={_PADDING}))?{_PADDING}{{0,2}}"
_BASE64_RUN = re.compile(rf"(?:{_GAP})?{_BASE64}")
_WHOLE_BASE64 = re.compile(rf"(?:{_DIGITS}|{_BREAK})++(?:{_PADDING}|{_BREAK})*+")
_UNAMBIGUOUS = 24

_TOKEN = r"[\w.+*-]{1,100}+"
_PARAMETERS = r"""(?:=\\*+"[^"\n]{0,200}+"|(?!(?i:data:))[^,\n"'])*+"""
_HEADER = rf"(?i:data:)(?P<header>[ ]?(?P<type>{_TOKEN}(?P<subtype>\\*/{_TOKEN})?)?(?:[ ]?;{_PARAMETERS})?),"
_NEW_WORD = r"(?:(?<![A-Za-z0-9+/])|(?<=\\[nrt]))"
_SIGNED = rf"(?<![_-])(?=(?:{'|'.join(shapes.BASE64_SIGNATURES)})[A-Za-z0-9+/\\_-]{{16}}){_BASE64}"
# The lookahead lets the search skip to a possible first letter.
_START = re.compile(rf"(?=[dDiRUJ/])(?:{_HEADER}|{_NEW_WORD}{_SIGNED})")
_WHOLE_HEADER = re.compile(rf"\s*+(?i:data:)(?P<header>(?:{_TOKEN}/{_TOKEN})?(?:\s*;[^,]*+)?),")
_IS_BASE64 = re.compile(r";\s*base64\s*(?:;|$)", re.IGNORECASE)
_AFTER_QUOTE = {
    '"': re.compile(r'(?:[^"\\]++|\\.)*+', re.DOTALL),
    '\\"': re.compile(r'(?:[^"\\]++|\\++(?!"))*+'),
    "'": re.compile(r"[^'\n]*+"),
}
_UNQUOTED = re.compile(r"""(?:[^\s"<>()\\]++|\([^\s"()]*+\))*+""")

_NOT_OPENING = r"""\{(?!(?:\s|\\++n)*+\\*+["'])"""
_JSON_TOKEN = re.compile(
    rf"""[{{}}]|["'](?P<key>\w{{1,40}}+)\\*+["']\s*+:\s*+"""
    rf"""(?:\\*+(?:"(?P<double>(?:[^"{{]++|{_NOT_OPENING})*+)|'(?P<single>(?:[^'{{]++|{_NOT_OPENING})*+)))?"""
)
_ANY_KEY = re.compile(rf"""["'](?:{"|".join(shapes.KEYS)})\\*+["']""")


@dataclass(frozen=True, slots=True)
class Span:
    """A `data:` URI, or bare base64."""

    start: int
    body: int
    """Where the encoded bytes begin."""
    end: int
    header: str | None = None
    """What a URI has between its scheme and its comma."""

    @property
    def is_base64(self) -> bool:
        return self.header is None or bool(_IS_BASE64.search(self.header))


def could_be_base64(text: str) -> bool:
    """Whether a text that is declared as base64 looks like it. A short one must be padded, unlike most words."""
    return bool(_WHOLE_BASE64.fullmatch(text)) and (len(text) >= _UNAMBIGUOUS or len(text) % 4 == 0)


def whole_uri(text: str, *, is_uri: bool) -> Span | None:
    """The span of a text that is one `data:` URI and nothing else. `is_uri` says that it cannot be anything more."""
    if is_uri and text.lstrip()[:5].lower() == "data:" and (comma := text.find(",")) > 0:
        return Span(0, comma + 1, len(text), text[text.index(":") + 1 : comma])
    if not (found := _WHOLE_HEADER.match(text)):
        return None
    span = Span(0, found.end(), len(text), found["header"])
    return span if not span.is_base64 or _WHOLE_BASE64.fullmatch(text, span.body) else None


def spans_in(text: str) -> Iterator[Span]:
    """In order, and none inside another."""
    end = 0
    for span in sorted((*_by_start(text), *_by_shape(text)), key=lambda span: (span.start, -span.end)):
        if span.start >= end and span.body < span.end:
            yield span
            end = span.end


def _by_start(text: str) -> Iterator[Span]:
    """URIs, and base64 that begins as a known kind of file does."""
    at, last_svg = 0, text.rfind("</svg>")
    while found := _START.search(text, at):
        start, at = found.span()
        if (header := found["header"]) is None:
            yield Span(start, start, at)
            continue
        if _IS_BASE64.search(header):
            end = run.end() if (run := _BASE64_RUN.match(text, at)) else at
        elif not _is_uri(found):
            at = found.start("header")
            continue
        elif at < last_svg and text.startswith(("<svg", "<?xml"), at):
            end = text.index("</svg>", at) + len("</svg>")
        else:
            before = text[max(start - 2, 0) : start]
            body = (_AFTER_QUOTE.get(before) or _AFTER_QUOTE.get(before[-1:]) or _UNQUOTED).match(text, at)
            end = body.end() if body else at
        yield Span(start, at, end, header)
        at = end


def _is_uri(found: re.Match[str]) -> bool:
    """Whether a header without `base64` begins a URI, unlike those of `metadata:a/b,c` and `data: 1/2, 3/4`."""
    before = found.string[max(found.start() - 2, 0) : found.start()]
    if before[-1:].isalnum() and not before.startswith("\\"):
        return False
    kinds = ("application", "audio", "font", "image", "model", "text", "video")
    if found["subtype"]:
        return found["header"].lower().startswith(kinds)
    return not found["type"] and not found["header"].startswith(" ")


@dataclass(slots=True)
class _Object:
    parent: str | None = None
    members: dict[str, str | None] = field(default_factory=dict)
    candidates: list[tuple[str, Span]] = field(default_factory=list)

    def spans(self, text: str) -> Iterator[Span]:
        for key, span in self.candidates:
            if shapes.is_data_object(key, self.members) or (
                shapes.is_foreign_base64(key, self.members, self.parent)
                and (span.end == len(text) or could_be_base64(text[span.start : span.end]))
                and _WHOLE_BASE64.fullmatch(text, span.start, span.end)
            ):
                yield span


def _by_shape(text: str) -> Iterator[Span]:
    """The base64 in objects of a known shape, in JSON or in the `repr` of a dict."""
    if not _ANY_KEY.search(text):
        return
    objects, key = [_Object()], None
    for token in _JSON_TOKEN.finditer(text):
        if key_here := token["key"]:
            key, value = key_here, None
            if token.lastgroup in ("double", "single"):
                start, value = token.start(token.lastgroup), token[token.lastgroup].rstrip("\\")
                if key in shapes.KEYS:
                    objects[-1].candidates.append((key, Span(start, start, start + len(value))))
            objects[-1].members[key] = value
        elif token[0] == "{":
            objects.append(_Object(key))
        elif len(objects) > 1:
            yield from objects.pop().spans(text)
    for unclosed in objects:
        yield from unclosed.spans(text)
