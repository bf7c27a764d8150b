"""Markdown parsers that count their own work, and give up when it passes a budget.

For `![![![![…` the parser looks for a `]` from every `[`, and so reads each character hundreds of times. Such inputs
are many, and differ between its versions, so none is named here. Instead the parser gets a source that charges for
each read, and a list that charges for each token: its loops cannot run without one or the other. Nothing is timed,
so a text comes out the same on every machine.
"""

from typing import SupportsIndex

from markdown_it import MarkdownIt
from markdown_it.parser_block import ParserBlock
from markdown_it.parser_inline import ParserInline
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markdown_it.utils import EnvType

# A step is the reading of one character. The other prices are in proportion to the time that they take.
_TOKEN_STEPS = 8
_LOOKAHEAD_STEPS = 4
# Of a slice, so many characters make a step. Block rules go through theirs in Python, and inline rules in C.
_BLOCK_SLICE, _INLINE_SLICE = 4, 128
_MAX_LEVEL = 40
"""Of nested elements. Further down the parser would leave text out, and say nothing."""


class OverBudget(Exception):
    pass


class Budget:
    __slots__ = ("left",)

    def __init__(self, amount: int) -> None:
        self.left = amount

    def spend(self, amount: int) -> None:
        self.left -= amount
        if self.left < 0:
            raise OverBudget


class _Source(str):
    budget: Budget
    per_step: int

    def __getitem__(self, key: SupportsIndex | slice) -> str:
        found = str.__getitem__(self, key)
        self.budget.spend(1 + len(found) // self.per_step)
        return found


class _Tokens(list[Token]):
    budget: Budget

    def append(self, token: Token) -> None:
        self.budget.spend(_TOKEN_STEPS)
        list.append(self, token)


def _metered(text: str, env: EnvType, per_step: int) -> tuple[_Source, _Tokens]:
    source, tokens = _Source(text), _Tokens()
    source.budget = tokens.budget = env["steps"]
    source.per_step = per_step
    return source, tokens


def _keep(parsed: _Tokens, tokens: list[Token]) -> list[Token]:
    if any(token.level > _MAX_LEVEL for token in parsed):
        raise OverBudget
    tokens += parsed
    return tokens


class MeteredBlocks(ParserBlock):
    """Spends `env["steps"]`."""

    def parse(self, src: str, md: MarkdownIt, env: EnvType, outTokens: list[Token]) -> list[Token]:
        source, parsed = _metered(src, env, _BLOCK_SLICE)
        super().parse(source, md, env, parsed)
        return _keep(parsed, outTokens)


class MeteredInlines(ParserInline):
    """Spends `env["steps"]`."""

    def parse(self, src: str, md: MarkdownIt, env: EnvType, tokens: list[Token]) -> list[Token]:
        source, parsed = _metered(src, env, _INLINE_SLICE)
        super().parse(source, md, env, parsed)
        return _keep(parsed, tokens)

    def skipToken(self, state: StateInline) -> None:
        state.env["steps"].spend(_LOOKAHEAD_STEPS)
        super().skipToken(state)
