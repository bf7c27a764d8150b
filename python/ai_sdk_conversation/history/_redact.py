"""Taking secrets and addresses out."""

from collections.abc import Iterable

from .. import Conversation
from .._shared.names import REDACTED_KINDS
from .._shared.redaction import Redaction


def redact(
    conversation: Conversation, *, kinds: Iterable[str] = REDACTED_KINDS, patterns: Iterable[str] = ()
) -> Conversation:
    """Replace each match with `[secret]`, `[email]` or, for one of `patterns`, `[redacted]`.

    It reaches every string that can hold a user's words, and leaves ids and bytes. Reasoning that it changes loses its
    signature, and a call that it changes is no longer approved. Patterns cannot find all personal data.
    """
    if not isinstance(conversation, Conversation):
        raise TypeError(f"expected a Conversation, found {type(conversation).__name__}")
    redaction = Redaction.of(kinds, patterns)
    return redaction.compiled().redact(conversation) if redaction else conversation
