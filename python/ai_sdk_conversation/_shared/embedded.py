r"""Finding encoded bytes inside a text, whether it is prose, Markdown, HTML or JSON. Here the spans are underlined:

    ![chart](data:image/png;base64,AAAA) and {"type": "audio", "data": "BBBB"} and iVBORw0KGgoCCCC...
             --------------------------                                 ----       ------------------

JSON is not parsed, since it may be cut short, stand among other text, or be escaped several times over.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import unquote

from . import shapes
from .wrapping import SLASH, Run, declared_run, run_at

_TOKEN = r"[\w.+*-]{1,100}+"
_PARAMETERS = r"""(?:=\\*+"[^"\n]{0,200}+"|(?<=[\w'])'(?=[\w'%])|(?!(?i:data:))[^,\n"'])*+"""
_HEADER = rf"(?i:data:)(?P<header>[ ]?(?:{_TOKEN}(?:{SLASH}{_TOKEN})?)?(?:[ ]?;{_PARAMETERS})?),"
_HEADER_IN_URL = r"(?i:data%3A(?P<quoted>[\w.%/+-]{0,200}?%3Bbase64)%2C)"
_SIGNED = rf"(?:{'|'.join(shapes.BASE64_SIGNATURES)})(?=[A-Za-z0-9+/\\_%&#;-]{{16}})"
# The lookahead lets the search skip to a possible first letter.
_START = re.compile(rf"(?=[dDiRUJ/])(?:{_HEADER}|{_HEADER_IN_URL}|{_SIGNED})")
# A word also begins after an escape, a terminal's colour code or the sign of a diff.
_BEFORE_WORD = re.compile(r"(?:\A|[^A-Za-z0-9+/_-]|\\[nrt]|\[[0-9;]*+[mK])[+-]?\Z")
_LOOK_BACK = 40
_IS_BASE64 = re.compile(r";\s*base64\s*(?:;|$)", re.IGNORECASE)
_KINDS = r"(?i:application|audio|font|image|model|text|video)"
_PLAIN_HEADER = re.compile(rf"""(?:{_KINDS}{SLASH}[A-Za-z][\w.+-]*+)?(?:; ?(?:\\*+"[^"]*+"|[^\s;,"])*+)*+""")
_WHOLE_URI = re.compile(rf"(?i:data:)(?![^,]*(?i:base64)){_PLAIN_HEADER.pattern},(?![$%]?[{{s]\w*+}}?\Z)[!-\[\]-~]++")

# A body that is not base64 ends at white space, unless it is an SVG document or fills an attribute.
_LT, _GT = "(?:<|%3C)", "(?:>|%3E)"
_SVG_TAG = rf"{_LT}svg(?:(?!{_LT}|{_GT}).)*+"
_EMPTY = rf"(?:(?<=/)|(?<=%2F)){_GT}"
_NO_SVG = rf"[^<%]++|(?!{_LT}{SLASH}?svg)."
_SVG_END = rf"{_LT}{SLASH}svg{_GT}"
_INNER_SVG = rf"{_SVG_TAG}(?>{_EMPTY}|(?:{_NO_SVG})*+{_SVG_END})"
_SVG = re.compile(
    rf"(?>{_LT}(?:\?|%3F)xml.{{0,500}}?(?={_LT}svg))?{_SVG_TAG}(?>{_EMPTY}|(?:{_NO_SVG}|{_INNER_SVG})*+{_SVG_END})",
    re.DOTALL | re.IGNORECASE,
)
_BEFORE_ATTRIBUTE = re.compile(r"""(?:src=|href=|url\()\\*+(["'])\Z""")
_ATTRIBUTE = {quote: re.compile(rf"(?:[^{quote}\\\n]|\\++(?![{quote}n]))*+(?=\\*+{quote})") for quote in "\"'"}
_URI_TEXT = r"(?:[A-Za-z0-9_~/@&=+#-]++|%[0-9a-fA-F]{2}|\\++/)"
_MARKS = r"[.,;:!?'*$]"
_UNQUOTED = re.compile(rf"(?:{_MARKS}*+(?:{_URI_TEXT}|\((?:{_URI_TEXT}|{_MARKS})*+\)))*+")

_NOT_OPENING = r"""\{(?!(?:\s|\\++n)*+\\*+["'])"""
_JSON_TOKEN = re.compile(
    rf"""[{{}}]|["'](?P<key>\w{{1,40}}+)\\*+["']\s*+:\s*+"""
    rf"""(?:b?\\*+(?:"(?P<double>(?:[^"{{]++|{_NOT_OPENING})*+)|'(?P<single>(?:[^'{{]++|{_NOT_OPENING})*+)))?"""
)
# MCP's objects, as Python and JavaScript print them.
_PRINTED = re.compile(
    r"""(?:type(?:=|: )\\*+["'](?:image|audio)\\*+["'],?\s++data|(?:mimeType|mime_type|meta)=\S{1,100}+ blob)"""
    r"""(?:=|: )\\*+["'](?=(?P<value>[^"']*+))"""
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
    gap: str = ""
    """What stands between the lines of wrapped base64."""

    @property
    def is_base64(self) -> bool:
        return self.header is None or bool(_IS_BASE64.search(self.header))


def whole_uri(text: str, *, is_uri: bool) -> Span | None:
    """The span of a text that is one `data:` URI and nothing else. `is_uri` says that it cannot be anything more."""
    is_whole = text.lstrip()[:5].lower() == "data:" if is_uri else _WHOLE_URI.fullmatch(text)
    if is_whole and (comma := text.find(",")) > 0:
        return Span(0, comma + 1, len(text), text[text.index(":") + 1 : comma])
    return None


def spans_in(text: str, *, is_declared: bool = False) -> Iterator[Span]:
    """In order, and none inside another. `is_declared` says that the text should be base64."""
    spans = [*_by_start(text), *_by_shape(text)]
    for printed in _PRINTED.finditer(text):
        spans += _bare(_declared_in(text, *printed.span("value")))
    if is_declared:
        spans += _bare(declared_run(text, 0, len(text)))
    end = 0
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if span.start >= end and span.body < span.end:
            yield span
            end = span.end


def _bare(run: Run | None) -> list[Span]:
    return [Span(run.start, run.start, run.end, gap=run.gap)] if run else []


def _declared_in(text: str, start: int, stop: int) -> Run | None:
    """The base64 of a quoted value. In one that is never closed, the text's later lines may be anything."""
    run = declared_run(text, start, stop if stop < len(text) else stop + 1)
    return run or (declared_run(text, start, stop) if stop == len(text) else None)


def _by_start(text: str) -> Iterator[Span]:
    """URIs, and base64 that begins as a known kind of file does."""
    at = 0
    while found := _START.search(text, at):
        start, at = found.span()
        header = unquote(found["quoted"]) if found["quoted"] else found["header"]
        if header is None:
            if _before(_BEFORE_WORD, text, start) and (run := run_at(text, start)):
                yield from _bare(run)
                at = run.end
        elif _IS_BASE64.search(header):
            if run := run_at(text, at):
                yield Span(start, run.start, run.end, header, run.gap)
                at = run.end
        elif _before(_BEFORE_WORD, text, start) and _PLAIN_HEADER.fullmatch(header):
            body = _SVG.match(text, at)
            if not body and (attribute := _before(_BEFORE_ATTRIBUTE, text, start)):
                body = _ATTRIBUTE[attribute[1]].match(text, at)
            if body := body or _UNQUOTED.match(text, at):
                yield Span(start, at, body.end(), header)
                at = body.end()
        else:
            at = found.start("header")


def _before(pattern: re.Pattern[str], text: str, at: int) -> re.Match[str] | None:
    return pattern.search(text, max(at - _LOOK_BACK, 0), at)


@dataclass(slots=True)
class _Object:
    parent: str | None = None
    members: dict[str, str | None] = field(default_factory=dict)
    candidates: list[tuple[str, Span]] = field(default_factory=list)

    def spans(self, text: str) -> Iterator[Span]:
        for key, span in self.candidates:
            if shapes.is_data_object(key, self.members):
                yield from _bare(_declared_in(text, span.start, span.end)) or [span]
            elif shapes.is_foreign_base64(key, self.members, self.parent):
                yield from _bare(_declared_in(text, span.start, span.end))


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
