"""From a conversation to HTML. The templates escape everything but what `markdown` returns."""

import base64
import json
import re

import jinja2

from .. import TextPart, ToolCallPart, UnknownPart, extensions
from .._shared.base64 import decode_any_base64
from .._shared.calls import RAW_INPUT
from .._shared.content import object_or_empty, text_or
from .._shared.text import encoded
from ._files import File, file_of, items_of
from ._indent import pretty
from ._markdown import is_link, markdown

PAGE = 50
"""Messages, or threads, that are rendered at a time."""
_SHOWN = 60_000
"""Characters of one text or value."""
_INVISIBLE = re.compile("[\u200b\u200e\u200f\u061c\u202a-\u202e\u2060-\u2069\ufeff\U000e0000-\U000e007f]")


def token_of(id: str) -> str:
    """An id as one segment of a URL, whatever it holds."""
    return base64.urlsafe_b64encode(encoded(id)).decode().rstrip("=")


def id_of(token: str) -> str:
    return decode_any_base64(token).decode("utf-8", "surrogatepass")


def _brief(text: str) -> str:
    if len(text) <= _SHOWN:
        return text
    return f"{text[:_SHOWN]}\n\n… {len(text) - _SHOWN:,} more characters are in the JSON."


def _arguments(call: ToolCallPart) -> str:
    """Characters that hide or reorder text are spelled out, since the reader may approve what is shown."""
    text = pretty(call.arguments or call.extra.get(RAW_INPUT) or {})
    return _INVISIBLE.sub(lambda found: json.dumps(found[0])[1:-1], text)


def _is_code(part: TextPart) -> bool:
    """An import from Bit makes code a text part, and notes its kind."""
    match part.extra:
        case {"x-bit": {"~": {"kind": [_, "code"]}}}:
            return True
    return False


def _label(part: UnknownPart) -> str:
    """An opaque part goes by its provider's name for it."""
    if part.type != "opaque":
        return part.type
    raw = object_or_empty(part.raw.get("raw"))
    kind = text_or(raw.get("type"), text_or(raw.get("kind"), part.type))
    return f"{provider}: {kind}" if (provider := text_or(part.raw.get("provider"), "")) else kind


def _error_text(error: object) -> str:
    message = error.get("message") if isinstance(error, dict) else error
    return _brief(text_or(message, ""))


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__), autoescape=True, trim_blocks=True, lstrip_blocks=True
)
_templates.filters |= {
    "markdown": lambda text: markdown(_brief(text)),
    "pretty": lambda value: _brief(pretty(value)),
    "arguments": _arguments,
    "label": _label,
    "file_of": file_of,
    "items_of": items_of,
    "token": token_of,
    "error_text": _error_text,
}
_templates.tests |= {
    "link": lambda url: isinstance(url, str) and is_link(url),
    "code": _is_code,
    "cut": lambda text: len(text) > _SHOWN,
    "file": lambda value: isinstance(value, File),
    "artifact": lambda value: isinstance(value, extensions.ArtifactVersion),
    "run": lambda value: isinstance(value, extensions.AgentRun),
}


def render(template: str, **values: object) -> str:
    """A lone surrogate cannot be sent as UTF-8."""
    html = _templates.get_template(template).render(values)
    return html.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
