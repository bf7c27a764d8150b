"""Places to keep conversations: memory, a folder, SQLite and PostgreSQL, behind one contract of four methods."""

from .._public import publish
from ._async import AsyncStore
from ._contract import ANY, ConversationStore
from ._errors import ConflictException, DamagedException, LayoutException, StoreException
from ._folder import FolderStore
from ._memory import MemoryStore
from ._open import open_store
from ._postgres import PostgresStore
from ._sqlite import SQLiteStore
from ._summary import ConversationSummary, group_by_recency

__all__ = [
    "ANY",
    "AsyncStore",
    "ConflictException",
    "ConversationStore",
    "ConversationSummary",
    "DamagedException",
    "FolderStore",
    "LayoutException",
    "MemoryStore",
    "PostgresStore",
    "SQLiteStore",
    "StoreException",
    "group_by_recency",
    "open_store",
]
publish(globals())
