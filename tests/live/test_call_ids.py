"""Providers that reuse call ids."""

import pytest

import ai_sdk_conversation as api
from ai_sdk_conversation import approvals, history
from ai_sdk_conversation.live import Threads
from ai_sdk_conversation.stores import MemoryStore
from tests.live.support import answered, on_a_loop
from tests.support import call


def pairs(thread):
    """Each result's output, beside the argument of the call that it answers."""
    assert (history.check(thread), {message.status for message in thread.messages}) == ([], {"complete"})
    parts = (part for message in thread.messages for part in message.parts if isinstance(part, api.ToolResultPart))
    return [(thread.tool_call(part.call_id).arguments["n"], part.output) for part in parts]


@pytest.mark.parametrize("part_id", ["p{}", "p"], ids=["new part ids", "one part id"])
@pytest.mark.parametrize("as_part", [False, True], ids=["result()", "add()"])
@on_a_loop
async def test_each_step_and_each_turn_may_begin_at_call_0(part_id, as_part):
    async def respond(conversation, reply):
        for n in next(numbers), next(numbers), next(numbers):
            reply.add(call(part_id.format(n), "call_0", n=n))
            if as_part:
                reply.add(api.ToolResultPart(id="r" + part_id.format(n), call_id="call_0", output=n))
            else:
                reply.result("call_0", n)

    numbers = iter(range(6))
    async with Threads(MemoryStore(), respond) as threads:
        await (chat := await answered(threads)).send("Again")
        await chat.wait()
    assert pairs(chat.conversation) == [(n, n) for n in range(6)]


@on_a_loop
async def test_parallel_calls_of_one_id_are_answered_in_order_or_by_their_stored_ids():
    async def respond(conversation, reply):
        stored = [reply.add(call(f"p{n}", "call_0", n=n)) for n in range(3)]
        reply.result(stored[2].call_id, 2)
        reply.result("call_0", 0)
        reply.result("call_0", 1)

    async with Threads(MemoryStore(), respond) as threads:
        assert pairs((await answered(threads)).conversation) == [(2, 2), (0, 0), (1, 1)]


@on_a_loop
async def test_a_renamed_call_can_be_rewritten_as_its_arguments_stream_in():
    async def respond(conversation, reply):
        for n in range(2):
            reply.add(call(f"p{n}", "call_0"))
            reply.add(call(f"p{n}", "call_0", n=n))
            reply.result("call_0", n)

    async with Threads(MemoryStore(), respond) as threads:
        assert pairs((await answered(threads)).conversation) == [(0, 0), (1, 1)]


@pytest.mark.parametrize("outputs", [(1, 2, 3), (1, 1, 1)], ids=["polled", "only written again"])
@on_a_loop
async def test_the_very_same_call_is_a_new_one_if_it_gets_another_result(outputs):
    async def respond(conversation, reply):
        for output in outputs:
            reply.add(call("p", "call_0", n=0))
            reply.add(api.ToolResultPart(id="r", call_id="call_0", output=output))

    async with Threads(MemoryStore(), respond) as threads:
        assert pairs((await answered(threads)).conversation) == [(0, output) for output in sorted(set(outputs))]


@on_a_loop
async def test_parallel_calls_of_one_id_are_answered_in_order_after_the_turn_too():
    async def respond(conversation, reply):
        replies.append(reply)
        for n in range(2):
            reply.add(call(f"p{n}", "call_0", n=n))

    replies = []
    async with Threads(store := MemoryStore(), respond) as threads:
        chat = await answered(threads)
        for n in range(2):
            replies[0].result("call_0", n)
    assert pairs(store.load(chat.id)) == [(0, 0), (1, 1)]


@pytest.mark.parametrize("by_stored_id", [True, False])
@on_a_loop
async def test_an_approval_follows_its_renamed_call(by_stored_id):
    async def respond(conversation, reply):
        if (last := conversation.messages[-1]).role == "user":
            reply.add(part := call("p", "call_0", n=last.text))
            reply.add(approvals.request(part, id="ask", policy_version="1"))
        else:
            claimed = await reply.claim(id := last.parts[1].call_id if by_stored_id else "call_0", policy_version="1")
            reply.result(id, claimed.arguments["n"])

    async with Threads(MemoryStore(), respond) as threads:
        chat = await threads.new()
        for text in "ab":
            await chat.send(text)
            await chat.wait()
            await chat.decide(approvals.pending(chat.conversation)[0].id, approved=True)
            await chat.wait()
    assert pairs(chat.conversation) == [("a", "a"), ("b", "b")]
