"""How a running reply tells other workers that its writer is alive.

Its message is stored with `"x-lease": {"renewedAt": "2026-05-18T12:00:00.000+00:00", "seconds": 10}`. Until 12:00:10
others show it as running, and after that as interrupted. One that adds `"stop": true` asks the writer to stop.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Self

from .. import Conversation, ConversationMessage
from .._shared.calls import LEASE, UNFINISHED
from .._shared.closing import closed
from .._shared.edits import with_member
from .._shared.times import instant

MAX_SECONDS = 3600


def _now() -> datetime:
    return datetime.now(UTC)


@dataclass(frozen=True, slots=True)
class Lease:
    renewed_at: datetime
    seconds: float
    is_stop_asked: bool = False

    @classmethod
    def from_now(cls, seconds: float) -> Self:
        return cls(_now(), seconds)

    @classmethod
    def of(cls, message: ConversationMessage) -> Self | None:
        """None unless the message has a lease of this shape."""
        match message.extra.get(LEASE):
            case {"renewedAt": str(at), "seconds": int(seconds) | float(seconds), **rest} if seconds <= MAX_SECONDS:
                with suppress(ValueError, OverflowError):
                    return cls(instant(at), seconds, rest.get("stop") is True)
        return None

    @property
    def is_live(self) -> bool:
        """A lease from far in the future is not, so a wrong clock cannot lock a thread for good."""
        return abs((_now() - self.renewed_at).total_seconds()) < self.seconds

    def put_on(self, conversation: Conversation, message_id: str) -> Conversation:
        fields = {"renewedAt": self.renewed_at.isoformat(timespec="milliseconds"), "seconds": self.seconds}
        stop = {"stop": True} if self.is_stop_asked else {}
        return conversation.with_message(with_member(conversation.message(message_id), LEASE, fields | stop))


class Stored:
    """A thread as the store holds it, seen by a session that is not writing in it."""

    def __init__(self, thread: Conversation, *, is_settled: bool = False) -> None:
        """`is_settled` says that nothing in it is unfinished, which spares a look at every message."""
        self.thread = thread
        self._is_settled = is_settled
        leases = (
            () if is_settled else ((each.id, Lease.of(each)) for each in thread.messages if each.status in UNFINISHED)
        )
        self._leases = {id: lease for id, lease in leases if lease}

    @property
    def is_running(self) -> bool:
        return bool(self.running)

    @property
    def running(self) -> set[str]:
        """The ids of the messages whose leases hold."""
        return {id for id, lease in self._leases.items() if lease.is_live}

    @property
    def shown(self) -> Conversation:
        return self.thread if self._is_settled or self.is_running else self._recovered

    @cached_property
    def _recovered(self) -> Conversation:
        """A request to stop stays, since the writer may only be stalled and have yet to see it."""
        thread = closed(self.thread)
        for id, lease in self._leases.items():
            if lease.is_stop_asked:
                thread = lease.put_on(thread, id)
        return thread

    def asked_to_stop(self, message_ids: set[str]) -> Conversation:
        thread = self.thread
        for id, lease in self._leases.items():
            if id in message_ids and not lease.is_stop_asked:
                thread = replace(lease, is_stop_asked=True).put_on(thread, id)
        return thread
