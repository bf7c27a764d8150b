"""Taking inline bytes out of a conversation: for good, or into a store from which they come back.

This covers images, files and reasoning files, and data objects of kind `bytes` or `base64` inside any tree, such as
a tool's output. `over` leaves bytes of that size or less in place. Redacted reasoning must go back to its provider
as it is, so it is left alone unless `redacted_reasoning` is true.
"""

from .. import Conversation
from .._public import publish
from ._rewrite import Removal, Restoration, each_record
from ._store import BlobException, BlobStore, FolderBlobStore

__all__ = ["BlobException", "BlobStore", "FolderBlobStore", "externalize", "inline", "strip"]
publish(globals())


def strip(conversation: Conversation, *, over: int = 0, redacted_reasoning: bool = False) -> Conversation:
    """Drop inline bytes, leaving in their place a URI that gives their SHA-256 and size."""
    return each_record(conversation, Removal(None, over, redacted_reasoning).patches)


def externalize(
    conversation: Conversation, store: BlobStore, *, over: int = 0, redacted_reasoning: bool = False
) -> Conversation:
    """Move inline bytes to `store`, leaving in their place a URI that `inline` resolves."""
    if not hasattr(store, "put"):
        raise TypeError(f"expected a blob store such as FolderBlobStore(path), found {type(store).__name__}")
    return each_record(conversation, Removal(store, over, redacted_reasoning).patches)


def inline(conversation: Conversation, store: BlobStore) -> Conversation:
    """Undo `externalize`. Any other URI stays as it is, and nothing is fetched.

    Raises BlobException if a blob is missing or altered.
    """
    return each_record(conversation, Restoration(store).patches)
