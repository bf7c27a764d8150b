"""How every file is written: whole or not at all, durably, and for no more readers than were meant."""

from .access import Access
from .descriptors import descriptor_named, is_standard_output
from .limit import PRIVATE, Limit
from .system import remove, replace, sync_folder, where_supported
from .write import atomic_write, create, make_folder, make_subfolder

__all__ = [
    "PRIVATE",
    "Access",
    "Limit",
    "atomic_write",
    "create",
    "descriptor_named",
    "is_standard_output",
    "make_folder",
    "make_subfolder",
    "remove",
    "replace",
    "sync_folder",
    "where_supported",
]
