"""Some consecutive messages of a conversation, and what they show of the rest of it.

Whatever many parts refer to, such as a call's arguments or an artifact's versions, is shown a fixed number of times.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from .. import ApprovalPart, Conversation, Part, ToolCallPart, ToolResultPart, UnknownPart, extensions, history
from .._shared.branches import lines_in
from .._shared.calls import Call, CallState, Placed, calls_of
from ..extensions import AgentRun, ArtifactVersion
from ._files import file_key
from ._requests import View
from ._views import render

_NEAR = 20
"""A result or an approval is shown with its call if they are at most this many messages apart."""
_REPEATED_URL = 200
"""The length up to which a thread's address is spelled out in that of each of its files."""
_STATES = {
    CallState.CLAIMED: "started",
    CallState.REJECTED: "rejected",
    CallState.PENDING: "needs approval",
    CallState.APPROVED: "approved",
    CallState.UNASKED: "no result",
}
_restore = extensions.PartRegistry().restore


@dataclass(frozen=True)
class Card:
    """A call, or a result or an approval that is far from its call."""

    part: Part
    kind: str
    name: str
    state: str
    arguments_of: ToolCallPart | None
    question: ApprovalPart | None
    """The approval that its buttons answer."""
    results: list[Placed[ToolResultPart]]


def _is_near(placed: Placed[Part], call: Call) -> bool:
    return abs(placed.message - call.call.message) <= _NEAR


def _state_of(call: Call) -> str:
    if call.state is not CallState.ANSWERED:
        return _STATES[call.state]
    result, decision = call.final_results[-1].part, call.decision
    # A result that only reports the no. With any other the tool has run, whatever was decided.
    if decision and decision.part.status == "rejected" and (result.is_error or _is_denial(result)):
        return "rejected"
    return "failed" if result.is_error else "done"


def _is_denial(result: ToolResultPart) -> bool:
    return result.output_kind == "execution_denied" or result.execution_denied_reason is not None


def _cards_of(call: Call) -> dict[str, Card]:
    """By part id. What is near the call is in the call's card, and has none of its own."""
    own, state, decision = call.call.part, _state_of(call), call.decision
    name = own.name[:120]
    question = decision.part if decision and call.state is CallState.PENDING else None
    near = [result for result in call.results if _is_near(result, call)]
    cards = [Card(own, "Tool", name, state, own, question if decision and _is_near(decision, call) else None, near)]
    for approval in call.approvals:
        if not _is_near(approval, call):
            counts = approval is decision
            cards.append(
                Card(approval.part, "Approval", name, state, own if counts else None, question if counts else None, [])
            )
    for result in call.results:
        if not _is_near(result, call):
            cards.append(
                Card(result.part, "Result", name, state, own if result is call.results[-1] else None, None, [result])
            )
    return {card.part.id: card for card in cards}


class Window:
    def __init__(
        self, view: View, conversation: Conversation, start: int, end: int, *, is_live: bool, can_decide: bool
    ) -> None:
        self.view, self.conversation, self.is_live, self.can_decide = view, conversation, is_live, can_decide
        self.start, self.end = max(start, 0), min(end, count := len(conversation.messages))
        self.later = count - self.end
        self.url = view.url
        self._messages = conversation.messages[self.start : self.end]
        self._cards: dict[str, dict[str, Card]] = {}

    def html(self, numbers: Iterable[int] | None = None) -> list[tuple[int, str]]:
        return [
            (number, render("message.html", window=self, number=number, message=self._messages[number - self.start]))
            for number in (range(self.start, self.end) if numbers is None else numbers)
        ]

    def versions(self, number: int) -> history.Branches | None:
        message = self._messages[number - self.start]
        return history.branches(message) if lines_in(message) else None

    def action_for(self, number: int) -> str | None:
        """What a live page offers to do with a message. A reply's first message stands for all of it."""
        messages = self.conversation.messages
        if not self.is_live or messages[number].role == "system":
            return None
        if messages[number].role == "user":
            return "edit"
        return "regenerate" if number and messages[number - 1].role == "user" else None

    def unfolded(self, number: int) -> list[Placed[Part]]:
        """The parts of a message but for those that are shown in their call's card."""
        return [
            Placed(number, position, part)
            for position, part in enumerate(self._messages[number - self.start].parts)
            if not isinstance(part, ToolResultPart | ApprovalPart) or self.card(part)
        ]

    def card(self, part: ToolCallPart | ToolResultPart | ApprovalPart) -> Card | None:
        if part.call_id not in self._cards:
            self._cards[part.call_id] = _cards_of(self._calls[part.call_id])
        return self._cards[part.call_id].get(part.id)

    def file_url(self, placed: Placed[Part]) -> str:
        key = file_key(placed.message, placed.position)
        return f"{self.url}/file/{key}" if len(self.url) <= _REPEATED_URL else f"?file={key}"

    @cached_property
    def restored(self) -> dict[str, object]:
        """The artifacts and runs of these messages, by part id."""
        parts = (part for message in self._messages for part in message.parts)
        return {part.id: _restore(part) for part in parts if isinstance(part, UnknownPart)}

    def other_versions(self, version: ArtifactVersion, part: Part | None = None) -> list[ArtifactVersion]:
        """Only an artifact's last card here lists them."""
        if part and self._last_cards[version.artifact_id] != part.id:
            return []
        return [each for each in self._artifacts.get(version.artifact_id, []) if each.version != version.version]

    def unattached(self) -> list[ArtifactVersion | AgentRun]:
        """The artifacts and runs that no message made. An import keeps them beside the messages."""
        rest = self.conversation.replace(messages=[])
        artifacts = [each[-1] for id, each in extensions.artifacts(rest).items() if each == self._artifacts[id]]
        runs = extensions.runs(rest)
        latest = extensions.runs(self.conversation) if runs else {}
        return [*artifacts, *(run for id, run in runs.items() if run == latest[id])]

    @cached_property
    def _calls(self) -> dict[str, Call]:
        return calls_of(self.conversation)

    @cached_property
    def _artifacts(self) -> dict[str, list[ArtifactVersion]]:
        return extensions.artifacts(self.conversation)

    @cached_property
    def _last_cards(self) -> dict[str, str]:
        return {each.artifact_id: id for id, each in self.restored.items() if isinstance(each, ArtifactVersion)}
