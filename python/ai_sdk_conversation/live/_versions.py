"""Editing, regenerating and switching in a live thread."""

from collections.abc import Sequence

from .. import Conversation, ConversationMessage, ToolResultPart, history
from .._shared.branches import BRANCHES
from .._shared.calls import is_final, is_synthetic
from .._shared.native import place_of, places_of_call
from .._shared.titles import opening_of
from ._actions import Outcome, annotated, refuse_displaced
from ._draft import created_now, random_id
from ._merge import without_stand_ins


def edited(thread: Conversation, at: str, message: ConversationMessage) -> Outcome:
    if message.id != at:
        thread.append(message.replace(parts=[]))  # raises if the id is taken, as it is when an edit is retried
        refuse_displaced(thread, message.id)
    if thread.message(at).role != "user":
        raise ValueError("only a user's message can be edited: to replace a reply, regenerate it")
    branched = _retitled(thread, history.branch(thread, at, message))
    return Outcome(branched.append(*_results_to_keep(thread, len(branched.messages) - 1)), None, calls_responder=True)


def regenerated(thread: Conversation, reply_id: str | None) -> Outcome:
    """All that followed the user's message goes, so that the new reply asks anew for what needs approval."""
    messages = thread.messages
    start = len(messages) if reply_id is None else _number(thread, reply_id) + 1
    while start and messages[start - 1].role not in ("user", "system"):
        start -= 1
    if not messages:
        raise ValueError("there is no message to reply to")
    if start == len(messages):
        return Outcome(thread, None, calls_responder=True)
    if results := _results_to_keep(thread, start):
        return Outcome(history.branch(thread, messages[start].id, *results), None, calls_responder=True)
    # The reply is yet to be written, so a stand-in collects what it is to hold.
    branched = history.branch(
        thread, messages[start].id, ConversationMessage(id=random_id("msg"), role="assistant", parts=[])
    )
    *earlier, stand_in = branched.messages
    extra = {BRANCHES: stand_in.extra[BRANCHES]}
    return Outcome(branched.replace(messages=earlier), None, calls_responder=True, reply_extra=extra)


def switched(thread: Conversation, message_id: str, index: int) -> Outcome:
    new = history.switch(thread, message_id, index)
    if new is not thread:
        start = _number(thread, message_id)
        results = _results_of_earlier_calls(new, start)
        # A tool that ran in the version that is left has run for this one too.
        ran = {result.call_id for result in results}
        new = without_stand_ins(new, results).append(*_results_to_keep(thread, start, but=ran))
    return Outcome(_retitled(thread, new), None, calls_responder=False)


def as_asked(thread: Conversation) -> Conversation:
    """For the responder, the results that a new version was given go before the user's message, which is then last."""
    match thread.messages[-2:]:
        case [ConversationMessage(role="user") as question, ConversationMessage(role="tool") as results]:
            return thread.replace(messages=[*thread.messages[:-2], results, question])
    return thread


def _retitled(old: Conversation, new: Conversation) -> Conversation:
    """A title that came from the first message follows it. One that was chosen stays."""
    before, after = opening_of(old), opening_of(new)
    return (
        annotated(new, {"title": after}) if before and before != after and old.metadata.get("title") == before else new
    )


def _number(thread: Conversation, message_id: str) -> int:
    return (place_of(thread, thread.message(message_id).id) or (0, None))[0]


def _results_of_earlier_calls(thread: Conversation, start: int) -> list[ToolResultPart]:
    parts = (part for message in thread.messages[start:] for part in message.parts)
    results = (part for part in parts if isinstance(part, ToolResultPart) and is_final(part) and not is_synthetic(part))
    return [result for result in results if places_of_call(thread, result.call_id)[0][0] < start]


def _results_to_keep(thread: Conversation, start: int, but: set[str] | None = None) -> Sequence[ConversationMessage]:
    """A message with the results that would be displaced while their calls stay, if there are any."""
    results = [each for each in _results_of_earlier_calls(thread, start) if each.call_id not in (but or ())]
    copies = [result.replace(id=random_id("part")) for result in results]
    return (
        [ConversationMessage(id=random_id("msg"), role="tool", metadata=created_now(), parts=copies)] if copies else []
    )
