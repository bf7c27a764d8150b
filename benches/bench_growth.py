"""Cost must grow in step with size."""

from functools import partial
from random import Random

import pytest

from ai_sdk_conversation import Conversation, ConversationMessage, TextPart, loads

from . import prose
from .generate import compact, message, snapshot, text
from .libraries import OURS
from .measure import fastest
from .operations import Operation, one_pass


def many_messages(rng, count):
    return [message(rng, "user", text(prose.sentence(rng, "en"))) for _ in range(count)]


def many_parts(rng, count):
    return [message(rng, "assistant", *(text(prose.sentence(rng, "en")) for _ in range(count)))]


def wide_object(rng, count):
    arguments = {f"key_{rng.getrandbits(48):012x}": rng.randrange(1000) for _ in range(count)}
    return [message(rng, "assistant", {"type": "tool_call", "callId": "c", "name": "set", "arguments": arguments})]


def long_string(rng, count):
    return [message(rng, "user", text("\n".join(prose.sentence(rng, "fr") for _ in range(count))))]


# The smaller size of each. A tree holds at most 9,999 entries.
SHAPES = {
    "many messages": (many_messages, 2000),
    "many parts in one message": (many_parts, 2000),
    "one wide object": (wide_object, 999),
    "one long string": (long_string, 2000),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_time_per_byte(report, scale, rounds, shape):
    make, count = SHAPES[shape]
    rng, count = Random(shape), round(count * scale)
    # Ten small snapshots against one large: the same bytes pass through the processor's caches.
    small = [compact(snapshot(make(rng, count))) for _ in range(10)]
    large = [compact(snapshot(make(rng, count * 10)))]
    for operation in (Operation.LOAD, Operation.LOAD_READ):
        before, after = fastest(one_pass(operation, OURS, small), one_pass(operation, OURS, large), rounds=rounds)
        growth = (after / len(large[0])) / (before / sum(map(len, small)))
        report.target(f"Time per byte at 10x the size: {shape} ({operation})", growth, "x", at_most=1.5)


def append_each(messages):
    conversation = Conversation(id="c", messages=[])
    for new in messages:
        conversation = conversation.append(new)
        last = conversation.messages[-1]
    assert last == messages[-1]


def test_appends(report, scale, rounds):
    few = round(10_000 * scale)
    messages = [
        ConversationMessage(id=f"m{n}", role="user", parts=[TextPart(id=f"p{n}", text="Go on.")])
        for n in range(few * 10)
    ]
    short, long = fastest(partial(append_each, messages[:few]), partial(append_each, messages), rounds=rounds)
    name = f"{len(messages):,} appends over {few:,}, reading the last message after each"
    report.target(name, long / short, "x", at_most=15)


def edit_chained(conversation, edits):
    for edit in edits:
        conversation = conversation.with_message(edit)


def edit_branching(conversation, edits):
    for edit in edits:
        conversation.with_message(edit)


EDITING = {"each on the last result": edit_chained, "each on the same conversation": edit_branching}


@pytest.mark.parametrize("manner", EDITING, ids=["chained", "branching"])
def test_editing_an_early_message(report, scale, rounds, manner):
    def editing(length):
        conversation = loads(compact(snapshot(many_messages(Random(0), length))))
        early = conversation.messages[2]
        edits = [early.replace(parts=[early.parts[0].replace(text=f"Draft {n}")]) for n in range(round(1000 * scale))]
        return partial(EDITING[manner], conversation, edits)

    few = round(1000 * scale)
    short, long = fastest(editing(few), editing(few * 10), rounds=rounds)
    name = f"`with_message` on an early message of {few * 10:,} over {few:,}, {manner}"
    report.target(name, long / short, "x", at_most=2)
