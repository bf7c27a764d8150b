"""The line under a thread's title: plain text, of the last message that has any."""

import html
import re
from collections.abc import Sequence

from .. import ConversationMessage, FilePart, ImagePart, TextPart, ToolCallPart, ToolResultPart
from .._shared.text import cleaned

_LOOKED_AT = 400

# A preview may be cut anywhere, so a mark goes whether or not its other half is there.
_MARKS = [
    (re.compile(pattern, re.MULTILINE), replacement)
    for pattern, replacement in [
        (r"^[ \t]*(?:```|~~~).*|^[ \t|:=*_-]{3,}(?:\.\.\.)?$", ""),
        (r"^[ \t]*(?:(?:#{1,6}|[>*+-]|\[[ x]\])[ \t]+)+", ""),
        (r"!?\[([^\[\]]*)\]\([^)]*\)?", r"\1"),
        (r"\*\*|~~|`+|(?<![\w*])[*_]{1,2}(?=[^\s*_])|(?<=[^\s*_\\])[*_]{1,2}(?![\w*])", ""),
        (r"^[ \t]*\|.*", lambda row: " · ".join(filter(None, map(str.strip, row[0].split("|"))))),
        (r"\\([!-/:-@\[-`{-~])", r"\1"),
    ]
]


def plain(markdown: str) -> str:
    text = markdown[:_LOOKED_AT]
    for mark, replacement in _MARKS:
        text = mark.sub(replacement, text)  # type: ignore[call-overload]
    return cleaned(" ".join(html.unescape(text).split()))


def preview_of(messages: Sequence[ConversationMessage]) -> str:
    """What was last said, or failing that what was last done."""
    parts = [part for message in reversed(messages) if message.role != "system" for part in reversed(message.parts)]
    for part in parts:
        if isinstance(part, TextPart) and (text := plain(part.text)):
            return text
    for part in parts:
        if isinstance(part, ToolCallPart):
            return cleaned(f"Used {part.name[:80]}")
        if isinstance(part, ImagePart | FilePart):
            return "An attachment"
    return "A tool's result" if any(isinstance(part, ToolResultPart) for part in parts) else "No text"
