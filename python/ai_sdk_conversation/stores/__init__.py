"""Places to keep conversations: memory, a folder, SQLite and PostgreSQL, behind one contract of four methods."""

from .._public import publish
from ._async import AsyncStore
from ._backup import backup
from ._contract import ANY, FAST_FORWARD, ConversationStore, ScopedStore
from ._errors import ConflictException, DamagedException, LayoutException, StoreException
from ._folder import FolderStore
from ._forward import is_fast_forward
from ._memory import MemoryStore
from ._open import open_store
from ._postgres import PostgresStore
from ._restore import restore
from ._search import SearchHit
from ._sqlite import SQLiteStore
from ._summary import ConversationSummary, group_by_recency
from ._transfer import IncompleteException, TransferFault, TransferReport, conversations

__all__ = [
    "ANY",
    "FAST_FORWARD",
    "AsyncStore",
    "ConflictException",
    "ConversationStore",
    "ConversationSummary",
    "DamagedException",
    "FolderStore",
    "IncompleteException",
    "LayoutException",
    "MemoryStore",
    "PostgresStore",
    "SQLiteStore",
    "ScopedStore",
    "SearchHit",
    "StoreException",
    "TransferFault",
    "TransferReport",
    "backup",
    "conversations",
    "group_by_recency",
    "is_fast_forward",
    "open_store",
    "restore",
]
publish(globals())
