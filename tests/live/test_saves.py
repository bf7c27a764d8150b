"""Saves that block or fail at each point of a turn, and callers that are cancelled meanwhile."""

import asyncio
import gc

import pytest

from ai_sdk_conversation import approvals
from ai_sdk_conversation.live import SaveFailed, Threads
from ai_sdk_conversation.stores import ConflictException
from tests.live.clock import in_no_time
from tests.live.support import (
    NEVER,
    OFTEN,
    Booking,
    FaultyStore,
    Paused,
    answered,
    echo,
    ending,
    one_turn,
    settle,
    started,
    until,
)

each_fault = pytest.mark.parametrize("fault", ["error", "late_error"])


def cause(fault, store):
    """Makes the next saves go wrong, and returns what they raise."""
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
@in_no_time
async def test_an_action_that_is_not_saved_changes_nothing_and_can_be_repeated(action, fault):
    def act(chat):
        return chat.send("Again") if action == "send" else chat.decide("ask-a", approved=True)

    async def respond(conversation, reply):
        await (echo if action == "send" else booking)(conversation, reply)

    booking = Booking()
    async with Threads(store := FaultyStore(), respond) as threads:
        chat = await answered(threads)
        before, events = chat.conversation, chat.subscribe()
        with pytest.raises(cause(fault, store)) as caught:
            await act(chat)
        assert await failure_heard(events) is caught.value
        assert (chat.conversation, chat.is_replying, booking.ran) == (before, False, [])
        mend(store)
        await act(chat)
        await chat.wait()
        assert store.real.load(chat.id) == chat.conversation
        assert (len(chat.conversation.messages), booking.ran) == ((4, []) if action == "send" else (3, ["a"]))


@each_fault
@in_no_time
async def test_a_reply_outlives_a_failed_checkpoint(fault):
    async with Threads(store := FaultyStore(), respond := Paused(), **OFTEN) as threads:
        chat = await started(threads)
        await respond.started.wait()
        events, expected = chat.subscribe(), cause(fault, store)
        respond.reply.text("and ")
        assert isinstance(await failure_heard(events), expected)
        mend(store)
        respond.go.set()
        await chat.wait()
        assert ending(chat.conversation) == ("complete", "one and two")
        assert store.real.load(chat.id) == chat.conversation


@pytest.mark.parametrize("end", ["wait", "stop"])
@in_no_time
async def test_a_failed_last_save_reaches_the_caller_and_the_subscribers_and_is_retried(end):
    async with Threads(store := FaultyStore(), respond := Paused(), **NEVER) as threads:
        chat = await started(threads)
        events, expected = chat.subscribe(), cause("error", store)
        if end == "wait":
            respond.go.set()
        with pytest.raises(expected) as caught:
            await getattr(chat, end)()
        assert (await one_turn(events))[-2] == SaveFailed(caught.value)
        assert ending(chat.conversation) == (("complete", "one two") if end == "wait" else ("interrupted", "one "))
        saves = store.saves
        await asyncio.sleep(100)
        assert 40 < store.saves - saves < 60
        mend(store)
        await asyncio.sleep(3)
        assert (store.real.load(chat.id), chat.save_error) == (chat.conversation, None)
        await chat.wait()


@each_fault
@in_no_time
async def test_a_short_outage_at_the_end_fails_nothing(fault):
    async with Threads(store := FaultyStore(), respond := Paused(), **NEVER) as threads:
        chat = await started(threads)
        cause(fault, store)
        asyncio.get_running_loop().call_later(0.5, mend, store)
        respond.go.set()
        await chat.wait()
        assert ending(store.real.load(chat.id)) == ("complete", "one two")


@pytest.mark.parametrize("was_told", [False, True])
@in_no_time
async def test_leaving_the_block_raises_if_a_reply_is_never_saved(was_told):
    chat = await started(threads := Threads(store := FaultyStore(), Paused(), **NEVER))
    cause("error", store)
    if was_told:
        with pytest.raises(OSError, match="disk full"):
            await chat.stop()
    with pytest.raises(OSError, match="disk full"):
        await threads.__aexit__(None, None, None)
    assert asyncio.all_tasks() == {asyncio.current_task()}


@in_no_time
async def test_a_store_that_only_ever_conflicts_is_given_up_on():
    async with Threads(store := FaultyStore(), echo) as threads:
        store.error = ConflictException("never")
        with pytest.raises(ConflictException, match="never"):
            await started(threads)


@in_no_time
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
@in_no_time
async def test_a_tool_does_not_run_unless_its_claim_was_saved(fault):
    booking = Booking(before_claim=lambda: cause(fault, store))
    async with Threads(store := FaultyStore(), booking, **NEVER) as threads:
        chat = await answered(threads)
        await chat.decide("ask-a", approved=True)
        await asyncio.gather(chat.wait(), return_exceptions=True)
        assert (booking.ran, ending(chat.conversation)[0]) == ([], "failed")
        mend(store)


@pytest.mark.parametrize("is_stopped", [False, True])
@in_no_time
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


@in_no_time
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
@in_no_time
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
@in_no_time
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
