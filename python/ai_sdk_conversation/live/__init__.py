"""Threads whose replies stream in the background and are saved as they go, on asyncio.

The library calls no model and runs no tool. The app's responder does, and writes what happens into its Reply.
"""

from .._public import publish
from ._events import Delta, Event, MessageAdded, MessageUpdated, Resync, SaveFailed, Subscription, TurnCompleted
from ._reply import Reply
from ._session import BusyException, ChatSession, Responder
from ._threads import Threads

__all__ = [
    "BusyException",
    "ChatSession",
    "Delta",
    "Event",
    "MessageAdded",
    "MessageUpdated",
    "Reply",
    "Responder",
    "Resync",
    "SaveFailed",
    "Subscription",
    "Threads",
    "TurnCompleted",
]
publish(globals())
