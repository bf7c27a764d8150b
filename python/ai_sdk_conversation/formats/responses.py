"""OpenAI's Responses: a request, a reply, or items alone."""

from .. import Conversation, approvals
from .._shared.mcp import answer_in, approval_of
from ._format import Format, Source, Write

__all__ = ["read", "write"]

_FORMAT = Format("responses")
write: Write = _FORMAT.write


def read(record: Source, *, id: str | None = None, after: Conversation | None = None) -> Conversation:
    """Return a record as a conversation, as for any format.

    An answer to an MCP request of `after` decides that approval, which changes an earlier message.
    """
    read = _FORMAT.read(record, id=id, after=after)
    for message in read.messages[len(after.messages) :] if after else ():
        for answer in filter(None, map(answer_in, message.parts)):
            if (approval := approval_of(read, answer)) and approval.part.status == "pending":
                read = approvals.decide(read, approval.part.id, approved=answer.is_approved, reason=answer.reason)
    return read
