import json
from collections.abc import Iterator
from contextlib import contextmanager

from .. import SCHEMA_VERSION, ConversationException, ConversationSchemaException
from .._shared.text import quoted


class StoreException(Exception):
    """A store could not do what was asked. A save that raises has happened wholly or not at all."""


class ConflictException(StoreException):
    """The store does not hold the conversation that the save expected. Load it again, and redo the change."""


class DamagedException(StoreException):
    """What is stored is not a whole, valid conversation."""

    id: str | None = None
    """The thread, where a folder's `faults()` can tell which it is."""


class LayoutException(StoreException):
    """What is stored was written by a newer release."""


@contextmanager
def os_errors_translated() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreException(str(error)) from error


def conflict(id: str) -> ConflictException:
    return ConflictException(f"conversation {quoted(id)} is not as expected: another writer has changed it")


def would_undo(id: str) -> ConflictException:
    return ConflictException(
        f"this save would change or drop a stored message of conversation {quoted(id)}: "
        "pass expected=loaded to change what you loaded, or expected=ANY to overwrite"
    )


def require_layout(found: object, known: int, where: str) -> None:
    if type(found) is int and found > known:
        raise LayoutException(f"{where} has layout {found}, and this release reads {known}: upgrade the package")
    if type(found) is not int or found < 1:
        raise DamagedException(f"{where} has no valid layout version")


def unreadable(text: bytes, error: ConversationException, where: str) -> StoreException:
    """A snapshot that does not load is too new, or else damaged."""
    if isinstance(error, ConversationSchemaException):
        try:
            version = json.loads(text)["schemaVersion"]
        except (ValueError, LookupError, RecursionError):
            version = None
        if type(version) is int and version > SCHEMA_VERSION:
            return LayoutException(f"{where} has schema version {version}: upgrade the package to read it")
    return DamagedException(f"{where} is damaged: {error}")
