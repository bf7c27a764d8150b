"""Mending what `check` finds."""

from collections import defaultdict
from collections.abc import Sequence

from .. import Conversation, Part
from .._shared.calls import calls_of, is_synthetic
from .._shared.closing import closed
from .._shared.edits import Edit, Set, edited
from .._shared.native import kept_defects
from .._shared.places import Owner, Place, rewritten
from ._check import ESCAPED_SURROGATES, SURROGATE


def recover(conversation: Conversation) -> Conversation:
    """Make a history fit to go on with, once its writer is known to be gone. Doing it again changes nothing.

    Pending and streaming messages become interrupted, and their running agent runs cancelled. A call that nothing will
    finish gets an error result whose metadata has `synthetic`. One that awaits approval, or is approved and unclaimed,
    stays usable. What an import kept against its provider's rules is mended in the next export. Nothing is retried.
    """
    conversation = closed(_with_results_after_calls(_with_one_final_result(conversation)), in_any_message=True)
    return _released(rewritten(conversation, ESCAPED_SURROGATES, _without_surrogates))


def _with_one_final_result(conversation: Conversation) -> Conversation:
    """The last real result counts, and the others become preliminary."""
    changes: defaultdict[int, list[Edit]] = defaultdict(list)
    for call in calls_of(conversation).values():
        for result in sorted(call.final_results, key=lambda result: not is_synthetic(result.part))[:-1]:
            changes[result.message].append(Set(("parts", result.position, "preliminary"), True))
    return _edited(conversation, changes)


def _with_results_after_calls(conversation: Conversation) -> Conversation:
    early = [
        (call.call, each)
        for call in calls_of(conversation).values()
        for each in call.results
        if each[:2] < call.call[:2]
    ]
    if not early:
        return conversation
    moved = {result.part.id for _, result in early}
    messages = list(conversation.messages)
    parts: dict[int, list[Part]] = {at.message: [] for pair in early for at in pair}
    for number, kept in parts.items():
        kept += (part for part in messages[number].parts if part.id not in moved)
    for call, result in early:
        parts[call.message].append(result.part)
    for number, kept in parts.items():
        messages[number] = messages[number].replace(parts=kept)
    return conversation.replace(messages=messages)


def _without_surrogates(owner: Owner, places: Sequence[Place]) -> Owner:
    texts = ((place, place.string.text()) for place in places)
    return edited(owner, [at.rewritten(SURROGATE.sub("\ufffd", text)) for at, text in texts if SURROGATE.search(text)])


def _released(conversation: Conversation) -> Conversation:
    """Lets the writers mend what imported messages keep. Mending one defect can bring another to light."""
    while kept := {number: field for number, field, *_ in kept_defects(conversation)}:
        conversation = _edited(conversation, {number: [Set((field, "keeps"), "")] for number, field in kept.items()})
    return conversation


def _edited(conversation: Conversation, changes: dict[int, list[Edit]]) -> Conversation:
    if not changes:
        return conversation
    messages = enumerate(conversation.messages)
    return conversation.replace(messages=[edited(message, changes.get(number, ())) for number, message in messages])
