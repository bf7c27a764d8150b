r"""Where base64 ends in a text. It goes on past white space only as lines of one width, and then a shorter one:

    iVBORw0KGgoAAAANSUhEUgAA\nAAEAAAABCAYAAAAfFcSJAAAA\nDUlEQVR42g==\nDone
    ----------------------------------------------------------------

Words, paths and hashes are made of the same digits. A line that could be either is text, since text must not be lost.
"""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import unquote

from . import shapes

# JSON, URLs and HTML each have their own escapes.
SLASH = r"(?:\\*+/|\\++u002[fF]|%2[fF]|&(?i:#x0*2f|#0*47|sol);)"
_DIGITS = rf"(?:[A-Za-z0-9+/_-]++|{SLASH}|\\++u002[bB]|%2[bB]|&(?i:#x0*2b|#0*43|plus);)"
_PADDING = r"(?:=|%3[dD]|\\++u003[dD]|&(?i:#x0*3d|#0*61|equals);)"
_BREAK = r"(?:[\r\n]|\\++[rn]|%0[aAdD]|&(?i:#x0*[ad]|#0*1[03]);)"
_SPACE = r"(?:[ \t]|\\++t|%20)"
_LINE = re.compile(rf"{_DIGITS}*+{_PADDING}{{0,2}}+")
_BLANK = re.compile(rf"(?:{_BREAK}|{_SPACE})*+")
# A gap may end in the sign of a diff or of a quotation.
_GAP = re.compile(rf"(?P<plain>{_BREAK}{{0,2}}+{_SPACE}*+)(?:[+>-]{_SPACE}*+)?")
_VALUE = re.compile(r"""(?:\\*+["'])?[\w/]""")
_JSON_ESCAPE = re.compile(r"\\++(?:u00([0-9a-fA-F]{2})|[rnt])?")

_WORD = r"[0-9a-f]++|[0-9A-F]++|[a-z0-9]{1,32}+|[A-Z0-9]{1,16}+|[a-z]*+(?:[A-Z]{1,5}+[a-z]{2,}+[0-9]*+)++|[a-z]++OS"
_WORDS = re.compile(rf"(?:[/_-]++|(?:{_WORD})(?![^/_-]))++\+*+")
# Zeros and repeated bytes would otherwise pass for words.
_NO_WORDS = re.compile(r"(?<![0-9])AAA(?![0-9])|([A-Za-z/]...)\1\1")
# So would the last bytes of a PNG, a JPEG, a GIF or a PDF.
_FILE_END = re.compile(r"(?:SuQmCC|[Pfv/]/Z|AA7|VFT0YK|lRU9G)\Z")

_NARROWEST = 16
_USUAL_WIDTHS = (64, 76)
_WIDEST = 128  # of a first line that no second one confirms
_LONGEST_WORDS = 256
_UNAMBIGUOUS = 24  # digits that are no word
_UNMISTAKABLE = 64  # digits that are no id either


@dataclass(frozen=True, slots=True)
class Run:
    """Base64 in a text."""

    start: int
    end: int
    size: int
    """How many digits it has, with its padding."""
    gap: str = ""
    """What stands between its lines."""


@dataclass(frozen=True, slots=True)
class _Line:
    digits: str
    end: int


def unescaped(text: str) -> str:
    """Base64 without the escapes of JSON, of a URL or of HTML."""
    if "\\" in text:
        text = _JSON_ESCAPE.sub(lambda escape: chr(int(escape[1], 16)) if escape[1] else "", text)
    return unquote(html.unescape(text))


def run_at(text: str, start: int) -> Run | None:
    """The base64 that begins here, or after white space. A placeholder such as `YOUR_IMAGE` is none."""
    run = _run(text, _past_blank(text, start), None)
    return run if run and (run.start == start or run.size >= _UNAMBIGUOUS) else None


def declared_run(text: str, start: int, stop: int) -> Run | None:
    """The base64 of a value that should be nothing else, but may be cut short with a note, or be a name after all."""
    if not (run := _run(text, _past_blank(text, start), stop)):
        return None
    if _past_blank(text, run.end) < stop:
        return run if run.size >= _UNMISTAKABLE else None
    return run if run.size >= _UNAMBIGUOUS or run.size % 4 == 0 else None


def _run(text: str, start: int, stop: int | None) -> Run | None:
    first = _line_at(text, start)
    digits = first.digits
    is_group = len(digits) % 4 == 0 and len(digits) < _NARROWEST and "_" not in digits
    if not digits.strip("=") or (not is_group and _is_words(digits)):
        return None
    runs = [Run(start, first.end, len(digits))]
    if not digits.endswith("=") and (gap := _GAP.match(text, first.end)) and gap["plain"]:
        for each in dict.fromkeys((gap[0], gap["plain"])):
            runs += _wrapped(text, runs[0], each, stop)
    return max(runs, key=lambda run: (run.end, run.size % 4 == 0))


def _wrapped(text: str, first: Run, gap: str, stop: int | None) -> Iterator[Run]:
    """The whole run, if lines follow the first with this gap before each."""
    lines = _lines(text, first.end, gap)
    line = next(lines, None)
    if not line or line.digits.startswith(shapes.BASE64_SIGNATURES):
        return
    # The first line is narrower if it was wrapped together with what comes before it.
    width = max(first.size, len(line.digits))
    if width < _NARROWEST:
        return
    end, size, full = first.end, first.size, int(first.size == width)
    while line and len(line.digits) == width and not _is_words(line.digits):
        end, size, full = line.end, size + width, full + 1
        is_padded, line = line.digits.endswith("="), next(lines, None)
        if is_padded and line and line.digits != "=":
            line = None
    is_plain = full > 1 or (full == 1 and width in _USUAL_WIDTHS and not gap.startswith(" "))
    if line and full and len(line.digits) < width:
        digits, total = line.digits, size + len(line.digits)
        if digits.endswith("="):
            is_last = total % 4 == 0 and not _VALUE.match(text, line.end) and not text.startswith("=", line.end)
            is_last &= is_plain or (width <= _WIDEST and not gap.startswith(" "))
        elif stop is not None and _past_blank(text, line.end) >= stop:
            is_last = is_plain or width <= _WIDEST or not _is_words(digits)
        else:
            is_text = _is_words(digits) and not _FILE_END.search(text[end - 4 : end] + digits)
            is_last = is_plain and not is_text and (total % 4 == 0 or len(digits) >= _NARROWEST)
        if is_last:
            yield Run(first.start, line.end, total, gap)
    if full > 1 or (is_plain and text[end - 1] == "="):
        yield Run(first.start, end, size, gap)


def _lines(text: str, at: int, gap: str) -> Iterator[_Line]:
    while text.startswith(gap, at) and (line := _line_at(text, at + len(gap))).digits:
        yield line
        at = line.end


def _line_at(text: str, at: int) -> _Line:
    end = _end_of(_LINE, text, at)
    return _Line(unescaped(text[at:end]), end)


def _past_blank(text: str, at: int) -> int:
    return _end_of(_BLANK, text, at)


def _end_of(pattern: re.Pattern[str], text: str, at: int) -> int:
    return found.end() if (found := pattern.match(text, at)) else at


def _is_words(digits: str) -> bool:
    """Whether they read as a word, a name, a path, a number or a hash."""
    return len(digits) <= _LONGEST_WORDS and bool(_WORDS.fullmatch(digits)) and not _NO_WORDS.search(digits)
