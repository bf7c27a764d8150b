"""From a conversation to HTML. The templates escape everything but what `markdown` returns."""

import base64
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any

import jinja2

from .. import (
    ApprovalPart,
    Conversation,
    ConversationFileBytes,
    ConversationMessage,
    Part,
    ToolCallPart,
    ToolResultPart,
    extensions,
    thaw,
)
from .._calls import CLAIMED
from ..formats._content import base64_of, content_parts, media_type_of
from ..stores import ConversationSummary, group_by_recency
from ..stores._contract import encoded, to_micros
from ._markdown import is_link, markdown

PAGE = 50
"""Messages, or threads, that are rendered at a time."""
IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")
"""Those that are safe to show. SVG can hold a script."""
_NEAR = 20
"""A result is shown with its call if they are at most this many messages apart."""
_SHOWN = 60_000


def token_of(id: str) -> str:
    """An id as one segment of a URL, whatever it holds."""
    return base64.urlsafe_b64encode(encoded(id)).decode().rstrip("=")


def id_of(token: str) -> str:
    return base64.urlsafe_b64decode(token + "==").decode("utf-8", "surrogatepass")


def _brief(text: str) -> str:
    if len(text) <= _SHOWN:
        return text
    return f"{text[:_SHOWN]}\n\n… {len(text) - _SHOWN:,} more characters are in the JSON."


def _pretty(value: object) -> str:
    return _brief(value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False))


def _error_text(error: object) -> str:
    message = error.get("message") if isinstance(error, dict) else error
    return message if isinstance(message, str) else ""


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__), autoescape=True, trim_blocks=True, lstrip_blocks=True
)
_templates.filters |= {
    "markdown": lambda text: markdown(_brief(text)),
    "pretty": _pretty,
    "token": token_of,
    "error_text": _error_text,
}
_templates.tests["link"] = lambda url: isinstance(url, str) and is_link(url)


def render(template: str, **values: object) -> str:
    """A lone surrogate cannot be sent as UTF-8."""
    html = _templates.get_template(template).render(values)
    return html.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def sidebar(summaries: Sequence[ConversationSummary], limit: int, current: str | None) -> dict[str, object]:
    """`summaries` has one more than `limit` if there is a next page."""
    shown = summaries[:limit]
    more = f"{to_micros(shown[-1].updated_at)}.{token_of(shown[-1].id)}" if len(summaries) > limit else None
    return {"groups": group_by_recency(shown, now=datetime.now()), "more": more, "current": current}


@dataclass
class Call:
    """A call with what became of it."""

    part: ToolCallPart
    message: int
    approval: ApprovalPart | None = None
    results: list[tuple[ToolResultPart, str]] = field(default_factory=list)

    @property
    def state(self) -> str:
        final = [result for result, _ in self.results if not result.preliminary]
        if self.approval and self.approval.status != "approved" and (not final or self.approval.status == "rejected"):
            return "rejected" if self.approval.status == "rejected" else "needs approval"
        if final:
            return "failed" if final[-1].is_error else "done"
        return "started" if CLAIMED in self.part.extra else "approved" if self.approval else "no result"


def files_in(result: ToolResultPart) -> list[dict[str, Any]] | None:
    """The items of a `content` output, as the wire form of parts."""
    return content_parts({"outputKind": result.output_kind, "output": thaw(result.output)})


def attachment(part: Part, item: int | None) -> tuple[bytes, str, str]:
    """The bytes, media type and name of an inline file. Raises LookupError or ValueError if there is none."""
    if isinstance(part, ToolResultPart) and item is not None:
        file = (files_in(part) or [])[item]
        if (text := base64_of(file)) is None:
            raise LookupError("the item holds no file")
        return base64.urlsafe_b64decode(text + "=="), media_type_of(file), file.get("name", "file")
    if not isinstance(data := getattr(part, "data", None), ConversationFileBytes):
        raise LookupError("the part holds no file")
    return data.bytes, _media_type(part), getattr(part, "name", None) or "file"


def _media_type(part: Any) -> str:
    start = "" if part.mime_type else base64.b64encode(part.data.bytes[:12]).decode()
    return media_type_of({"mimeType": part.mime_type, "data": {"kind": "bytes", "base64": start}})


class Window:
    """Some consecutive messages of a conversation, of which no others are rendered."""

    images = IMAGES
    files_in = staticmethod(files_in)
    media_type = staticmethod(_media_type)
    item_type = staticmethod(media_type_of)

    def __init__(self, id: str, conversation: Conversation, start: int, end: int, *, can_decide: bool) -> None:
        self.conversation, self.start, self.end, self.can_decide = conversation, max(start, 0), end, can_decide
        self.url = f"/t/{token_of(id)}"
        self.calls: dict[str, Call] = {}
        self.folded: set[str] = set()
        first = max(start - _NEAR, 0)
        for number, message in enumerate(conversation.messages[first : end + _NEAR], first):
            for position, part in enumerate(message.parts):
                self._note(part, number, position)

    def _note(self, part: Part, number: int, position: int) -> None:
        if isinstance(part, ToolCallPart):
            self.calls[part.call_id] = Call(part, number)
        elif isinstance(part, ToolResultPart | ApprovalPart):
            call = self.calls.get(part.call_id)
            if not call or number - call.message > _NEAR:
                return
            if isinstance(part, ToolResultPart):
                call.results.append((part, self.file_url(number, position)))
            elif call.approval:
                return
            else:
                call.approval = part
            self.folded.add(part.id)

    def file_url(self, number: int, position: int) -> str:
        return f"{self.url}/file/{number}/{position}"

    def restore(self, part: Part) -> object:
        """An artifact version or a run, or None."""
        restored = extensions.PartRegistry().restore(part)
        return None if restored is part else restored

    @cached_property
    def artifacts(self) -> dict[str, list[extensions.ArtifactVersion]]:
        return extensions.artifacts(self.conversation)

    def html(self) -> list[tuple[int, str]]:
        messages: Sequence[ConversationMessage] = self.conversation.messages[self.start : self.end]
        return [
            (number, render("message.html", window=self, number=number, message=message))
            for number, message in enumerate(messages, self.start)
        ]
