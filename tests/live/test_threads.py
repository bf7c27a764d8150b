"""Opening, listing, releasing, deleting and closing threads."""

import asyncio
import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

from ai_sdk_conversation import history
from ai_sdk_conversation.live import BusyException, Threads, _threads
from ai_sdk_conversation.stores import AsyncStore, ConflictException, MemoryStore, SQLiteStore
from tests.live.support import (
    NEVER,
    OFTEN,
    FaultyStore,
    Paused,
    answered,
    echo,
    ending,
    on_a_loop,
    settle,
    started,
    until,
)
from tests.support import conversation, said


@pytest.mark.parametrize("wrap", [lambda store: store, AsyncStore], ids=["plain", "async"])
@on_a_loop
async def test_a_thread_is_saved_at_its_first_message_at_checkpoints_and_at_the_end(wrap, tmp_path):
    with SQLiteStore(tmp_path / "chats.db") as store:
        async with Threads(wrap(store), respond := Paused(), **OFTEN) as threads:
            chat = await threads.new()
            assert list(await threads.list()) == []
            await chat.send("Plan a weekend")
            assert store.load(chat.id).messages[0].text == "Plan a weekend"
            await until(lambda: ending(store.load(chat.id)) == ("streaming", "one "))
            respond.go.set()
            await chat.wait()
            assert ending(store.load(chat.id)) == ("complete", "one two")
            await chat.send("Something else")
            assert [summary.title for summary in await threads.list()] == ["Plan a weekend"]


@on_a_loop
async def test_a_plain_store_saves_off_the_event_loop():
    savers = set()

    class Watched(MemoryStore):
        def save(self, *arguments, **options):
            savers.add(threading.current_thread())
            super().save(*arguments, **options)

    async with Threads(Watched(), echo) as threads:
        await answered(threads)
    assert savers
    assert threading.current_thread() not in savers


@on_a_loop
async def test_tools_that_fill_the_default_executor_hold_up_no_save():
    loop, done = asyncio.get_running_loop(), threading.Event()
    loop.set_default_executor(ThreadPoolExecutor(1))
    tool = loop.run_in_executor(None, done.wait)
    try:
        async with Threads(store := MemoryStore(), echo) as threads:
            assert ending(store.load((await answered(threads)).id)) == ("complete", "Hello")
    finally:
        done.set()
        await tool


@on_a_loop
async def test_a_reply_that_nobody_holds_goes_on_while_another_thread_is_open():
    async with Threads(MemoryStore(), respond := Paused(), **NEVER) as threads:
        first = (await started(threads)).id
        await respond.started.wait()
        assert (await threads.new()).id != first
        gc.collect()
        chat = await threads.open(first)
        assert ending(chat.conversation) == ("streaming", "one ")
        with pytest.raises(BusyException):
            await chat.send("Again")
        respond.go.set()
        await chat.wait()
        assert ending(chat.conversation) == ("complete", "one two")


@on_a_loop
async def test_idle_sessions_are_released_unless_listened_to():
    async with Threads(MemoryStore(), echo) as threads:
        sessions = [weakref.ref(await answered(threads)) for _ in range(20)]
        events = (await threads.open((await threads.list())[-1].id)).subscribe()
        await settle()
        assert len(threads._every_session) == 1
        await events.aclose()
        assert [each() for each in sessions] == [None] * 20
        assert len(threads._every_session) == 0


@on_a_loop
async def test_each_new_thread_is_its_own_and_only_the_newest_empty_ones_are_kept(monkeypatch):
    monkeypatch.setattr(_threads, "_MAX_EMPTY", 2)
    async with Threads(MemoryStore(), echo) as threads:
        oldest, older, newest = [(await threads.new()).id for _ in range(3)]
        assert len({oldest, older, newest}) == 3
        with pytest.raises(KeyError):
            await threads.open(oldest)
        await (await threads.open(older)).send("Private")
        assert (await threads.open(newest)).conversation.messages == []
        assert await threads.delete(newest) is False
        with pytest.raises(KeyError):
            await threads.open(newest)


@on_a_loop
async def test_opening_gives_one_session_and_writes_nothing_until_the_user_acts():
    store = MemoryStore()
    store.save(stored := conversation(said("q"), said("a", "Half", role="assistant", status="streaming")))
    async with Threads(store, echo, **OFTEN) as threads:
        (chat,) = set(await asyncio.gather(*(threads.open("c") for _ in range(8))))
        assert chat.conversation == history.recover(stored)
        await chat.stop()
        with pytest.raises(KeyError):
            await threads.open("missing")
    assert store.load("c") == stored
    async with Threads(store, echo) as threads:
        await (chat := await threads.open("c")).send("Go on")
        await chat.wait()
    assert [each.status for each in store.load("c").messages] == ["complete", "interrupted", "complete", "complete"]


@pytest.mark.parametrize("is_cancelled", [False, True])
@pytest.mark.parametrize("held", ["nothing", "send", "checkpoint", "end"])
@on_a_loop
async def test_a_deleted_thread_is_not_brought_back(held, is_cancelled):
    async with Threads(store := FaultyStore(), respond := Paused(), **(NEVER if held == "end" else OFTEN)) as threads:
        chat = await threads.new()
        events, sending = chat.subscribe(), asyncio.create_task(chat.send("Hello"))
        if held != "send":
            await sending
        if held == "end":
            respond.go.set()
        if held != "nothing":
            store.gate.clear()
            await until(lambda: store.is_holding)
        deleting = asyncio.create_task(threads.delete(chat.id))
        await asyncio.sleep(0)
        if is_cancelled:
            deleting.cancel()
        opening = asyncio.create_task(threads.open(chat.id))
        await settle()
        store.gate.set()
        await sending
        with pytest.raises(KeyError):
            await opening
        assert is_cancelled or await deleting
        assert [event async for event in events]
        with pytest.raises(ConflictException):
            await chat.send("Again")
    assert list(store.real.list()) == []


@on_a_loop
async def test_a_thread_deleted_elsewhere_is_not_brought_back():
    async with Threads(store := MemoryStore(), respond := Paused(), **OFTEN) as threads:
        chat = await started(threads)
        store.delete(chat.id)
        respond.go.set()
        with pytest.raises(ConflictException):
            await chat.wait()
    assert store.load(chat.id) is None


@on_a_loop
async def test_leaving_the_block_saves_every_reply_and_ends_everything():
    async with Threads(store := MemoryStore(), Paused(), **NEVER) as threads:
        chats = [await started(threads) for _ in range(3)]
    assert [ending(store.load(chat.id)) for chat in chats] == [("interrupted", "one ")] * 3
    assert [event async for event in chats[0].subscribe()] == []
    assert asyncio.all_tasks() == {asyncio.current_task()}
    for late in (threads.new(), threads.open(chats[0].id), threads.delete(chats[0].id), chats[0].send("Hello")):
        with pytest.raises(RuntimeError, match="closed"):
            await late


@on_a_loop
async def test_leaving_the_block_during_a_send_leaves_no_turn_unfinished():
    async with Threads(store := FaultyStore(), Paused()) as threads:
        store.gate.clear()
        sending = asyncio.create_task(started(threads))
        await until(lambda: store.is_holding)
        asyncio.get_running_loop().call_later(0.01, store.gate.set)
    assert ending(store.real.load((await sending).id))[0] == "interrupted"


@on_a_loop
async def test_bad_arguments_are_refused():
    with pytest.raises(ValueError, match="checkpoint_seconds"):
        Threads(MemoryStore(), echo, checkpoint_seconds=0)
    with pytest.raises(ValueError, match="lease_seconds"):
        Threads(MemoryStore(), echo, lease_seconds=float("inf"))
    async with Threads(MemoryStore(), echo) as threads:
        with pytest.raises(ValueError, match="needs text"):
            await started(threads, "")
