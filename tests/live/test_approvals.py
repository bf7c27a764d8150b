"""Turns that end awaiting approval, and the decisions that resume them."""

import asyncio

import pytest

from ai_sdk_conversation import approvals
from ai_sdk_conversation.live import Threads
from ai_sdk_conversation.stores import MemoryStore, SQLiteStore
from tests.live.support import Booking, answered, ending, on_a_loop, settle, started
from tests.support import refused


@pytest.mark.parametrize("approved", [True, False])
@on_a_loop
async def test_a_request_survives_a_restart_and_its_decision_is_saved_before_the_responder_resumes(approved, tmp_path):
    with SQLiteStore(tmp_path / "chats.db") as store:
        async with Threads(store, Booking()) as threads:
            id = (await answered(threads)).id
        assert ending(store.load(id))[0] == "pending_approval"

    async def respond(conversation, reply):
        seen.append(store.load(id).messages[1].parts[1].status)
        await booking(conversation, reply)

    seen, booking = [], Booking()
    with SQLiteStore(tmp_path / "chats.db") as store:
        async with Threads(store, respond) as threads:
            await (chat := await threads.open(id)).decide("ask-a", approved=approved)
            await chat.wait()
        assert (seen, booking.ran) == ((["approved"], ["a"]) if approved else (["rejected"], []))
        assert [message.status for message in store.load(id).messages] == ["complete"] * 3


@on_a_loop
async def test_only_the_last_answer_of_a_message_resumes_the_responder():
    async with Threads(store := MemoryStore(), booking := Booking("a", "b")) as threads:
        chat = await answered(threads)
        await chat.decide("ask-b", approved=True)
        assert not chat.is_replying
        assert [part.id for part in approvals.pending(store.load(chat.id))] == ["ask-a"]
        await chat.decide("ask-a", approved=False)
        await chat.wait()
        assert booking.ran == ["b"]


@on_a_loop
async def test_a_double_click_runs_the_tool_once():
    async with Threads(MemoryStore(), booking := Booking()) as threads:
        chat = await answered(threads)
        with refused("unknown_approval"):
            await chat.decide("nothing", approved=True)
        clicks = [chat.decide("ask-a", approved=True) for _ in range(2)]
        first, second = await asyncio.gather(*clicks, return_exceptions=True)
        await chat.wait()
        assert (first, second.code, booking.ran) == (None, "already_decided", ["a"])


@on_a_loop
async def test_a_decision_during_the_turn_waits_for_its_end():
    async def respond(conversation, reply):
        await booking(conversation, reply)
        asked.set()
        await go.wait()

    booking, asked, go = Booking(), asyncio.Event(), asyncio.Event()
    async with Threads(MemoryStore(), respond) as threads:
        chat = await started(threads)
        await asked.wait()
        deciding = asyncio.create_task(chat.decide("ask-a", approved=True))
        await settle()
        assert not deciding.done()
        go.set()
        await deciding
        await chat.wait()
        assert booking.ran == ["a"]
