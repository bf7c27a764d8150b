"""Saves that block, fail or conflict at each point of a turn, and callers that are cancelled meanwhile."""

import asyncio
import gc

import pytest

from ai_sdk_conversation import approvals
from ai_sdk_conversation.live import SaveFailed, Threads
from ai_sdk_conversation.stores import ConflictException
from tests.live.support import (
    NEVER,
    OFTEN,
    Booking,
    FaultyStore,
    Paused,
    answered,
    echo,
    ending,
    on_a_loop,
    one_turn,
    settle,
    started,
    until,
)

each_fault = pytest.mark.parametrize("fault", ["error", "late_error", "conflict"])


def cause(fault, store, id):
    """Makes the next saves go wrong, and returns what they raise."""
    if fault == "conflict":
        store.change_elsewhere(id)
        return ConflictException
    setattr(store, fault, OSError("disk full"))
    return OSError


def mend(store):
    store.error = store.late_error = None


async def failure_heard(events):
    async for event in events:
        if isinstance(event, SaveFailed):
            return event.error


@each_fault
@pytest.mark.parametrize("action", ["send", "decide"])
@on_a_loop
async def test_an_action_that_is_not_saved_changes_nothing_and_can_be_repeated(action, fault):
    def act(chat):
        return chat.send("Again") if action == "send" else chat.decide("ask-a", approved=True)

    async def respond(conversation, reply):
        await (echo if action == "send" else booking)(conversation, reply)

    booking = Booking()
    async with Threads(store := FaultyStore(), respond) as threads:
        chat = await answered(threads)
        before, events = chat.conversation, chat.subscribe()
        with pytest.raises(cause(fault, store, chat.id)) as caught:
            await act(chat)
        assert await failure_heard(events) is caught.value
        assert (chat.conversation, chat.is_replying, booking.ran) == (before, False, [])
        mend(store)
        chat = await threads.open(chat.id) if fault == "conflict" else chat
        await act(chat)
        await chat.wait()
        assert store.real.load(chat.id) == chat.conversation
        assert (len(chat.conversation.messages), booking.ran) == ((4, []) if action == "send" else (3, ["a"]))


@each_fault
@on_a_loop
async def test_a_reply_outlives_a_failed_checkpoint(fault):
    async with Threads(store := FaultyStore(), respond := Paused(), **OFTEN) as threads:
        chat = await started(threads)
        await respond.started.wait()
        events, expected = chat.subscribe(), cause(fault, store, chat.id)
        respond.reply.text("and ")
        assert isinstance(await failure_heard(events), expected)
        mend(store)
        respond.go.set()
        (outcome,) = await asyncio.gather(chat.wait(), return_exceptions=True)
        assert ending(chat.conversation) == ("complete", "one and two")
        if fault == "conflict":
            assert isinstance(outcome, ConflictException)
            assert store.real.load(chat.id).metadata == {"title": "Theirs"}
        else:
            assert (outcome, store.real.load(chat.id)) == (None, chat.conversation)


@each_fault
@pytest.mark.parametrize("end", ["wait", "stop"])
@on_a_loop
async def test_a_failed_last_save_reaches_the_caller_and_the_subscribers(end, fault):
    async with Threads(store := FaultyStore(), respond := Paused(), **NEVER) as threads:
        chat = await started(threads)
        events, expected = chat.subscribe(), cause(fault, store, chat.id)
        if end == "wait":
            respond.go.set()
        with pytest.raises(expected) as caught:
            await getattr(chat, end)()
        assert (await one_turn(events))[-2] == SaveFailed(caught.value)
        assert ending(chat.conversation) == (("complete", "one two") if end == "wait" else ("interrupted", "one "))
        mend(store)
    assert (store.real.load(chat.id) == chat.conversation) is (fault != "conflict")


@on_a_loop
async def test_an_unsaved_reply_is_kept_though_nobody_holds_it_and_is_saved_with_the_next_message():
    async with Threads(store := FaultyStore(), respond := Paused(), **NEVER) as threads:
        id = (await started(threads)).id
        store.error = OSError("disk full")
        respond.go.set()
        await one_turn((await threads.open(id)).subscribe())
        mend(store)
        del respond.reply
        await settle()
        gc.collect()
        await (await threads.open(id)).send("Again")
        assert store.real.load(id).messages[1].text == "one two"


@each_fault
@on_a_loop
async def test_a_tool_does_not_run_unless_its_claim_was_saved(fault):
    booking = Booking(before_claim=lambda: cause(fault, store, chat.id))
    async with Threads(store := FaultyStore(), booking, **NEVER) as threads:
        chat = await answered(threads)
        await chat.decide("ask-a", approved=True)
        with pytest.raises((OSError, ConflictException)):
            await chat.wait()
        assert (booking.ran, ending(chat.conversation)[0]) == ([], "failed")


@pytest.mark.parametrize("is_stopped", [False, True])
@on_a_loop
async def test_a_tool_waits_for_its_claim_to_be_saved(is_stopped):
    store = FaultyStore()
    async with Threads(store, booking := Booking(before_claim=store.gate.clear), **NEVER) as threads:
        chat = await answered(threads)
        await chat.decide("ask-a", approved=True)
        await until(lambda: store.is_holding)
        over = asyncio.create_task(chat.stop() if is_stopped else chat.wait())
        await settle()
        assert booking.ran == []
        store.gate.set()
        await over
        assert booking.ran == ([] if is_stopped else ["a"])
        assert store.real.load(chat.id) == chat.conversation


@on_a_loop
async def test_a_blocked_checkpoint_delays_neither_the_reply_nor_its_cancellation():
    async with Threads(store := FaultyStore(), respond := Paused(), **OFTEN) as threads:
        chat = await started(threads)
        store.gate.clear()
        await respond.started.wait()
        respond.reply.text("and ")
        await until(lambda: store.is_holding)
        respond.reply.text("more")
        stopping = asyncio.create_task(chat.stop())
        await respond.cancelled.wait()
        store.gate.set()
        await stopping
        assert ending(store.real.load(chat.id)) == ("interrupted", "one and more")


@pytest.mark.parametrize("is_cancelled", [False, True])
@on_a_loop
async def test_a_stop_that_follows_a_send_at_once_stops_its_reply(is_cancelled):
    async with Threads(store := FaultyStore(), Paused()) as threads:
        chat = await threads.new()
        store.gate.clear()
        calls = [asyncio.create_task(chat.send("Hello")), asyncio.create_task(chat.stop())]
        await until(lambda: store.is_holding)
        if is_cancelled:
            calls[1].cancel()
        store.gate.set()
        await chat.wait()
        await asyncio.wait(calls)
        assert ending(store.real.load(chat.id))[0] == "interrupted"


@pytest.mark.parametrize("action", ["send", "decide", "wait"])
@on_a_loop
async def test_cancelling_the_caller_does_not_cancel_the_work(action):
    async with Threads(store := FaultyStore(), booking := Booking()) as threads:
        chat = await (answered(threads) if action == "decide" else threads.new())
        store.gate.clear()
        acting = asyncio.create_task(chat.decide("ask-a", approved=True) if action == "decide" else chat.send("Hello"))
        caller = asyncio.create_task(chat.wait()) if action == "wait" else acting
        await until(lambda: store.is_holding)
        caller.cancel()
        store.gate.set()
        await chat.wait()
        assert caller.cancelled()
        assert store.real.load(chat.id) == chat.conversation
        assert (len(approvals.pending(chat.conversation)), booking.ran) == (
            (0, ["a"]) if action == "decide" else (1, [])
        )
