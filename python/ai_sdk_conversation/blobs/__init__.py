"""Taking inline bytes out of a conversation: for good, or into a store from which they come back.

This covers files, `data:` URIs, and the shapes in which tools and SDKs put base64, in any tree or any text that a
tree holds. `over` leaves bytes of that size or less in place. Redacted reasoning must go back to its provider as it
is, so it is left alone unless `redacted_reasoning` is true.
"""

from functools import partial

from .. import Conversation
from .._public import publish
from .._shared.payloads import BYTES
from .._shared.places import rewritten
from .._shared.stand_ins import STAND_INS
from ._marks import SealingStore
from ._removal import Selection, externalized, stripped
from ._restoration import inlined
from ._store import BlobException, BlobStore, FolderBlobStore
from ._sweep import sweep

__all__ = ["BlobException", "BlobStore", "FolderBlobStore", "externalize", "inline", "strip", "sweep"]
publish(globals())


def strip(conversation: Conversation, *, over: int = 0, redacted_reasoning: bool = False) -> Conversation:
    """Drop inline bytes, leaving in their place a URI that gives their SHA-256 and size."""
    return rewritten(conversation, BYTES, partial(stripped, selection=Selection(over, redacted_reasoning)))


def externalize(
    conversation: Conversation, store: BlobStore, *, over: int = 0, redacted_reasoning: bool = False
) -> Conversation:
    """Move inline bytes to `store`, leaving in their place a URI that `inline` resolves."""
    selection = Selection(over, redacted_reasoning)
    return rewritten(conversation, BYTES, partial(externalized, selection=selection, store=_sealing(store)))


def inline(conversation: Conversation, store: BlobStore, *, unmarked: bool = False) -> Conversation:
    """Undo `externalize`. A URI that anyone else wrote stays as it is, and nothing is fetched.

    With `unmarked`, every blob URI is resolved, whoever wrote it. Raises BlobException if a blob is missing or altered.
    """
    return rewritten(conversation, STAND_INS, partial(inlined, store=_sealing(store), unmarked=unmarked))


def _sealing(store: BlobStore) -> SealingStore:
    if not hasattr(store, "get"):
        raise TypeError(f"expected a blob store such as FolderBlobStore(path), found {type(store).__name__}")
    return SealingStore(store)
