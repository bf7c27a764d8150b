"""Threads whose replies stream in the background and are saved as they go, on asyncio.

The library calls no model and runs no tool. The app's responder does, and writes what happens into its Reply.
"""

from .._public import publish
from ._context import Responder
from ._events import Delta, Event, MessageAdded, MessageUpdated, Resync, SaveFailed, TurnCompleted
from ._reply import Reply, ReplyException
from ._session import BusyException, ChatSession
from ._subscribers import Subscription
from ._threads import Threads

__all__ = [
    "BusyException",
    "ChatSession",
    "Delta",
    "Event",
    "MessageAdded",
    "MessageUpdated",
    "Reply",
    "ReplyException",
    "Responder",
    "Resync",
    "SaveFailed",
    "Subscription",
    "Threads",
    "TurnCompleted",
]
publish(globals())
