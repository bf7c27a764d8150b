"""What to redact."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

from .names import REDACTED_KINDS, require_one_of, texts_of
from .native import Redactor


@dataclass(frozen=True, slots=True)
class Redaction:
    """It pickles, for a cluster."""

    kinds: tuple[str, ...]
    patterns: tuple[str, ...]

    @classmethod
    def of(cls, kinds: str | Iterable[str], patterns: str | Iterable[str]) -> Self | None:
        """None if there is nothing to look for. Raises ValueError for an unknown kind or a bad pattern."""
        redaction = cls(texts_of(kinds, "the kinds to redact"), texts_of(patterns, "patterns"))
        for kind in redaction.kinds:
            require_one_of(REDACTED_KINDS, kind, "a kind to redact")
        if not (redaction.kinds or redaction.patterns):
            return None
        redaction.compiled()
        return redaction

    def compiled(self) -> Redactor:
        return _compiled(self.kinds, self.patterns)


_compiled = lru_cache(maxsize=16)(Redactor)
