"""Threads whose replies stream in the background and are saved as they go, on asyncio.

The library calls no model and runs no tool. The app's responder does, and writes what happens into its Reply.
"""

from .._public import publish
from ._events import Delta, Event, MessageAdded, MessageUpdated, Resync, SaveFailed, TurnCompleted
from ._reply import Reply
from ._session import BusyException, ChatSession
from ._subscribers import Subscription
from ._threads import Threads
from ._turn import Responder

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
