"""Optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Around an import, makes its failure name the extra that would cure it."""
    try:
        yield
    except ImportError as error:
        message = f"{purpose} needs the '{extra}' extra: pip install 'ai-sdk-conversation[{extra}]' ({error})"
        raise ImportError(message) from error
