"""Markdown from a conversation, in which nothing can run, and nothing is fetched until it is clicked."""

import re
from collections.abc import Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

_LINK = re.compile(r"(?:https?://|mailto:)", re.IGNORECASE)


def is_link(url: str) -> bool:
    return bool(_LINK.match(url))


def _link_open(renderer: Any, tokens: Sequence[Token], index: int, *_: object) -> str:
    return f'<a href="{escape(tokens[index].attrs["href"])}" target="_blank" rel="noopener noreferrer">'


def _image(renderer: Any, tokens: Sequence[Token], index: int, *_: object) -> str:
    token = tokens[index]
    link = Markup('<a class="remote" href="{0}" title="{0}" target="_blank" rel="noopener noreferrer">Image: {1}</a>')
    return str(link.format(token.attrs["src"], token.content or token.attrs["src"]))


def _cell(renderer: Any, tokens: Sequence[Token], index: int, *_: object) -> str:
    """The content security policy allows no `style` attribute."""
    alignment = str(tokens[index].attrs.get("style", "")).removeprefix("text-align:")
    return f'<{tokens[index].tag} class="{escape(alignment)}">'


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return is_link(url)


_parser = _Parser("js-default", {"html": False, "breaks": True})
for _name, _rule in {"link_open": _link_open, "image": _image, "th_open": _cell, "td_open": _cell}.items():
    _parser.add_render_rule(_name, _rule)


def markdown(text: str) -> Markup:
    return Markup(_parser.render(text))
