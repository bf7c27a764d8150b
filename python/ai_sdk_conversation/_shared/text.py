"""Users' text, which may hold lone surrogates, on its way into a message, a key or a page."""

import re

_NOT_TEXT = re.compile(r"[\x00\ud800-\udfff]")


def quoted(text: str) -> str:
    """A user's text, short and printable, for a message."""
    return repr(text) if len(text) <= 32 else f"{text[:32]!r}..."


def encoded(text: str) -> bytes:
    """UTF-8 that keeps lone surrogates."""
    return text.encode("utf-8", "surrogatepass")


def joined(text: str) -> str:
    """The text as a snapshot holds it, where two surrogate halves that meet are one character."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")


def cleaned(text: str) -> str:
    """The text with U+FFFD for each NUL and lone surrogate."""
    return _NOT_TEXT.sub("\ufffd", text)


def without_surrogates(text: str) -> str:
    return re.sub(r"[\ud800-\udfff]", "\ufffd", text)


def start_of(text: str, units: int) -> tuple[str, bool]:
    """The whole characters that fit in so many UTF-16 units, as .NET counts, and whether any are left."""
    start = text[:units]
    while len(start.encode("utf-16-le", "surrogatepass")) > 2 * units:
        start = start[:-1]
    return start, len(start) < len(text)
