"""Markdown from a conversation, in which nothing can run, and nothing is fetched until it is clicked."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

from ._budget import Budget, MeteredBlocks, MeteredInlines

_LINK = re.compile(r"(?:https?://|mailto:)", re.IGNORECASE)
# Prose takes about 3 steps a character, and a table of digits 9. A short text can afford to be denser.
_STEPS_PER_CHARACTER = 12
_SHORT = 2000
_HTML_PER_CHARACTER = 12
_ALLOWANCE = 40
"""Each text counts as so many characters longer, since the shortest are mostly markup."""


def is_link(url: str) -> bool:
    return bool(_LINK.match(url))


def _link_open(renderer: Any, tokens: Sequence[Token], index: int, _: object, env: dict[str, Budget]) -> str:
    link = f'<a href="{escape(tokens[index].attrs["href"])}" target="_blank" rel="noopener noreferrer">'
    # A reference repeats its address wherever it is used, so that is paid for before the HTML is joined.
    env["links"].spend(len(link))
    return link


def _image(renderer: Any, tokens: Sequence[Token], index: int, _: object, env: dict[str, Budget]) -> str:
    token = tokens[index]
    link = Markup('<a class="remote" href="{0}" title="{0}" target="_blank" rel="noopener noreferrer">Image: {1}</a>')
    link = link.format(token.attrs["src"], token.content or token.attrs["src"])
    env["links"].spend(len(link))
    return str(link)


def _cell(renderer: Any, tokens: Sequence[Token], index: int, *_: object) -> str:
    """The content security policy allows no `style` attribute."""
    alignment = str(tokens[index].attrs.get("style", "")).removeprefix("text-align:")
    return f'<{tokens[index].tag} class="{escape(alignment)}">' if alignment else f"<{tokens[index].tag}>"


class _Parser(MarkdownIt):
    def __init__(self) -> None:
        super().__init__("js-default", {"html": False, "breaks": True})
        self.block, self.inline = MeteredBlocks(), MeteredInlines()

    def validateLink(self, url: str) -> bool:
        return is_link(url)

    def normalizeLink(self, url: str) -> str:
        """Leaves a host's Punycode, which is slow in Python, to the browser."""
        return quote(url, safe="%;/?:@&=+$,!*'()#[]", errors="replace")

    def normalizeLinkText(self, link: str) -> str:
        return link


_parser = _Parser()
_parser.add_render_rule("link_open", _link_open)
_parser.add_render_rule("image", _image)
_parser.add_render_rule("th_open", _cell)
_parser.add_render_rule("td_open", _cell)


def markdown(text: str) -> Markup:
    """The text as HTML. One whose Markdown would cost too much, or fails the parser, is shown as it was written."""
    size = len(text) + _ALLOWANCE
    steps, length = _STEPS_PER_CHARACTER * (size + min(size, _SHORT)), _HTML_PER_CHARACTER * size
    with suppress(Exception):
        if len(html := _parser.render(text, {"steps": Budget(steps), "links": Budget(length)})) <= length:
            return Markup(html)
    return Markup('<p class="plain">{}</p>').format(text)
