"""From a conversation to HTML. The templates escape everything but what `markdown` returns."""

import base64
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

import jinja2

from .. import ApprovalPart, Conversation, Part, TextPart, ToolCallPart, ToolResultPart, UnknownPart, extensions
from .._shared.base64 import decode_any_base64
from .._shared.calls import CLAIMED, RAW_INPUT
from .._shared.content import object_or_empty, text_or
from .._shared.text import encoded
from .._shared.times import to_micros
from ..stores import ConversationSummary, group_by_recency
from ._files import File, file_of, items_of
from ._markdown import is_link, markdown

PAGE = 50
"""Messages, or threads, that are rendered at a time."""
_NEAR = 20
"""A result is shown with its call if they are at most this many messages apart."""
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


def _pretty(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)


def _arguments(call: ToolCallPart) -> str:
    """Characters that hide or reorder text are spelled out, since the reader may approve what is shown."""
    text = _pretty(call.arguments or call.extra.get(RAW_INPUT) or {})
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
    "pretty": lambda value: _brief(_pretty(value)),
    "arguments": _arguments,
    "label": _label,
    "file_of": file_of,
    "items_of": items_of,
    "restored": extensions.PartRegistry().restore,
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


class Window:
    """Some consecutive messages of a conversation, of which no others are rendered."""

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

    @cached_property
    def artifacts(self) -> dict[str, list[extensions.ArtifactVersion]]:
        return extensions.artifacts(self.conversation)

    def unattached(self) -> list[extensions.ArtifactVersion | extensions.AgentRun]:
        """The artifacts and runs that no message made. An import keeps them beside the messages."""
        rest = self.conversation.replace(messages=[])
        artifacts = [each[-1] for id, each in extensions.artifacts(rest).items() if each == self.artifacts[id]]
        runs = extensions.runs(rest)
        latest = extensions.runs(self.conversation) if runs else {}
        return [*artifacts, *(run for id, run in runs.items() if run == latest[id])]

    def html(self) -> list[tuple[int, str]]:
        return [
            (number, render("message.html", window=self, number=number, message=message))
            for number, message in enumerate(self.conversation.messages[self.start : self.end], self.start)
        ]
