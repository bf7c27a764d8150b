"""What a responder writes, how each ending is stored, and what subscribers hear of it."""

import asyncio
import gc
import random

import pytest

from ai_sdk_conversation import ConversationException, SourcePart, dumps, extensions
from ai_sdk_conversation.live import (
    Delta,
    MessageAdded,
    MessageUpdated,
    ReplyException,
    Resync,
    Threads,
    TurnCompleted,
    _subscribers,
    _turn,
)
from ai_sdk_conversation.stores import MemoryStore
from tests.live.support import (
    NEVER,
    OFTEN,
    Booking,
    FaultyStore,
    Paused,
    answered,
    applied,
    echo,
    ending,
    on_a_loop,
    one_turn,
    started,
    view_of,
)
from tests.support import call, joined, nested


async def stored_after(respond):
    """Also checks that the store, the session and a subscriber agree."""
    async with Threads(store := MemoryStore(), respond) as threads:
        events = (chat := await threads.new()).subscribe()
        await chat.send("Hello")
        await chat.wait()
        assert applied({}, await one_turn(events)) == view_of(*chat.conversation.messages)
    assert store.load(chat.id) == chat.conversation
    return chat.conversation


@on_a_loop
async def test_stopping_after_fifty_deltas_keeps_them_and_closes_open_calls():
    async with Threads(store := MemoryStore(), respond := Paused(), **NEVER) as threads:
        chat = await started(threads)
        await respond.started.wait()
        for _ in range(50):
            respond.reply.text("x")
        respond.reply.add(call("p", "a"))
        await chat.stop()
        assert ending(stored := store.load(chat.id)) == ("interrupted", "one " + "x" * 50)
        assert stored.messages[-1].parts[-1].metadata == {"synthetic": True}


class Unprintable(ReplyException):
    def __str__(self):
        raise ValueError


class Odd(BaseException):
    pass


NEUTRAL = "The reply could not be completed."
FAILURES = {
    "secret": (OSError("password hunter2"), NEUTRAL),
    "not an Exception": (Odd("hunter2"), NEUTRAL),
    "for the user": (ReplyException("Out of credit."), "Out of credit."),
    "from a task group": (ExceptionGroup("hunter2", [ReplyException("Out of credit.")]), "Out of credit."),
    "no message": (ReplyException(), NEUTRAL),
    "unprintable": (Unprintable(), NEUTRAL),
}


@pytest.mark.parametrize(("error", "shown"), FAILURES.values(), ids=FAILURES)
@on_a_loop
async def test_an_exception_keeps_the_reply_as_failed_and_only_the_log_gets_its_text(error, shown, caplog):
    async def respond(conversation, reply):
        reply.text("Half")
        raise error

    assert ending(stored := await stored_after(respond)) == ("failed", "Half")
    assert stored.messages[-1].metadata["error"] == {"message": shown}
    assert b"hunter2" not in dumps(stored)
    assert [record.exc_info[1] for record in caplog.records] == [error]


@on_a_loop
async def test_a_failure_with_no_room_left_in_the_metadata_is_stored_all_the_same():
    async def respond(conversation, reply):
        reply.text("Half")
        reply.annotate(logprobs=[0] * 9996)
        raise OSError

    assert ending(await stored_after(respond)) == ("failed", "Half")


@on_a_loop
async def test_an_sdks_objects_and_a_tools_bytes_are_converted():
    usage = pytest.importorskip("openai.types").CompletionUsage(prompt_tokens=1, completion_tokens=2, total_tokens=3)

    async def respond(conversation, reply):
        reply.annotate(usage=usage)
        reply.add(call("p", "a"))
        reply.result("a", {"png": b"\x89PNG"})

    message = (await stored_after(respond)).messages[-1]
    assert (message.status, message.metadata["usage"]["total_tokens"]) == ("complete", 3)
    assert (message.parts[-1].tool_name, extensions.tool_output(message.parts[-1])) == ("search", {"png": b"\x89PNG"})


@on_a_loop
async def test_a_responder_that_cancels_itself_is_interrupted():
    async def respond(conversation, reply):
        reply.text("Half")
        raise asyncio.CancelledError

    assert ending(await stored_after(respond)) == ("interrupted", "Half")


@on_a_loop
async def test_a_responder_that_is_not_async_fails_its_turn(caplog):
    async def generator(conversation, reply):
        yield "text"

    for respond in (lambda *_: None, generator):
        assert ending(await stored_after(respond)) == ("failed", "")
        assert "async function" in str(caplog.records[-1].exc_info[1])


@pytest.mark.parametrize("returns", [True, False])
@on_a_loop
async def test_a_responder_that_swallows_cancellation_is_stopped_all_the_same(returns, monkeypatch):
    monkeypatch.setattr(_turn, "_GRACE_SECONDS", 60 if returns else 0.01)
    paused = Paused()

    async def respond(conversation, reply):
        try:
            await paused(conversation, reply)
        except asyncio.CancelledError:
            reply.text("bye")
            while not (returns or paused.go.is_set()):
                await asyncio.gather(paused.go.wait(), return_exceptions=True)

    async with Threads(store := MemoryStore(), respond) as threads:
        await (chat := await started(threads)).stop()
        paused.go.set()
        assert ending(store.load(chat.id)) == ("interrupted", "one bye")


@on_a_loop
async def test_writing_after_the_turn_raises():
    async with Threads(MemoryStore(), respond := Paused()) as threads:
        await (chat := await started(threads)).stop()
        reply, before = respond.reply, chat.conversation
        for write in (
            lambda: reply.text("x"),
            lambda: reply.reasoning("", signature="s"),
            lambda: reply.add(call("p", "a")),
            lambda: reply.result("a", 1),
            lambda: reply.annotate(model="m"),
        ):
            with pytest.raises(RuntimeError, match="ended"):
                write()
        with pytest.raises(RuntimeError, match="ended"):
            await reply.claim("a", policy_version="1")
        assert chat.conversation == before


@on_a_loop
async def test_parts_keep_their_order_and_a_bad_write_changes_nothing():
    async def respond(conversation, reply):
        reply.reasoning("a", signature="1")
        reply.reasoning("", signature="1")
        reply.reasoning("b")
        reply.reasoning("", signature="2")
        reply.reasoning("", signature="3")
        reply.add(SourcePart(id="s", uri="https://old.example"))
        reply.text("c")
        reply.add(SourcePart(id="s", uri="https://new.example"))
        with pytest.raises(ConversationException):
            reply.result("no such call", 1)
        with pytest.raises(TypeError):
            reply.text(None)
        reply.text("d")
        reply.annotate(model="m")

    *thoughts, source, text = (message := (await stored_after(respond)).messages[-1]).parts
    assert [(each.text, each.signature) for each in thoughts] == [("a", "1"), ("b", "2"), ("", "3")]
    assert (source.uri, text.text, message.metadata["model"]) == ("https://new.example", "cd", "m")


def looped():
    (value := ["needle"]).append(value)
    return value


ODD_RESULTS = {
    "large": lambda: ["needle", *range(300_000)],
    "nan": lambda: {"needle": float("nan")},
    "object": lambda: ["needle", object()],
    "key": lambda: {("needle",): 1},
    "cycle": looped,
    **{f"depth {depth}": lambda depth=depth: nested(depth, "needle") for depth in (60, 63, 64, 65, 128, 500)},
}


@pytest.mark.parametrize("name", ODD_RESULTS)
@on_a_loop
async def test_a_result_is_never_lost(name):
    async def respond(conversation, reply):
        reply.add(call("p", "a"))
        reply.result("a", ODD_RESULTS[name]())

    message = (await stored_after(respond)).messages[-1]
    assert message.status == "complete"
    assert "needle" in str(message.parts[-1].output)


@on_a_loop
async def test_surrogate_halves_in_two_deltas_are_heard_as_one_character():
    async with Threads(MemoryStore(), respond := Paused()) as threads:
        chat = await started(threads)
        await respond.started.wait()
        events, heard = chat.subscribe(), []
        for delta in ("a\ud83d", "\ude00\ud83d", "\ude01b\ud83d"):
            respond.reply.text(delta)
            heard.append((await anext(events)).text)
        await chat.stop()
        assert heard == ["a", "😀", "😁b"]
        assert ending(chat.conversation) == ("interrupted", "one a😀😁b\ud83d")


@on_a_loop
async def test_the_events_of_a_turn():
    async with Threads(MemoryStore(), echo) as threads:
        events = (chat := await threads.new()).subscribe()
        await chat.send("Hello")
        await chat.wait()
        heard = await one_turn(events)
        assert list(map(type, heard)) == [MessageAdded, MessageAdded, Delta, MessageUpdated, TurnCompleted]
        assert (heard[0].message, heard[-1].message) == tuple(chat.conversation.messages)


@pytest.mark.parametrize("seed", range(12))
@on_a_loop
async def test_a_subscriber_of_any_speed_ends_with_exactly_the_text(seed, monkeypatch):
    monkeypatch.setattr(_subscribers, "_MAX_EVENTS", 6)
    chance, written = random.Random(seed), []

    async def respond(conversation, reply):
        for number in range(200):
            if chance.random() < 0.05:
                reply.add(call(f"p{number}", f"c{number}"))
            written.append(chance.choice([f"{number} ", "\ud83d", "\ude00", ""]))
            (reply.text if chance.random() < 0.7 else reply.reasoning)(written[-1])
            assert ending(chat.conversation)[0] in ("pending", "streaming")
            await asyncio.sleep(0)

    async with Threads(MemoryStore(), respond, **OFTEN) as threads:
        chat = await threads.new()
        events, heard = chat.subscribe(), []
        await chat.send("Hello")
        while not (heard and isinstance(heard[-1], TurnCompleted)):
            heard.append(await anext(events))
            for _ in range(chance.randrange(1 + seed * 4)):
                await asyncio.sleep(0)
        message = chat.conversation.messages[-1]
        assert message.status == "complete"
        assert applied({}, heard) == view_of(*chat.conversation.messages)
        assert joined("".join(getattr(part, "text", "") for part in message.parts)) == joined("".join(written))


@pytest.mark.parametrize(("count", "delta"), [(3_000, "x"), (20, "x" * 2**20)], ids=["many", "large"])
@on_a_loop
async def test_a_subscriber_that_never_reads_is_bounded_and_one_that_is_dropped_is_forgotten(count, delta):
    async def respond(conversation, reply):
        for number in range(count):
            (reply.text if number % 2 else reply.reasoning)(delta)
            assert len(events._queue) <= _subscribers._MAX_EVENTS
            assert events._size <= _subscribers._MAX_SIZE

    async with Threads(MemoryStore(), respond) as threads:
        events = (chat := await threads.new()).subscribe()
        await chat.send("Hello")
        await chat.wait()
        assert chat.conversation.messages[-1].status == "complete"
        assert await one_turn(events) == [Resync(chat.conversation), TurnCompleted(chat.conversation.messages[-1])]
        events = None
        gc.collect()
        assert len(chat._subscribers._subscriptions) == 0


@on_a_loop
async def test_a_change_made_elsewhere_is_heard_without_doubling_what_follows():
    async with Threads(store := FaultyStore(), echo) as threads:
        chat = await answered(threads)
        events, theirs = chat.subscribe(), store.change_elsewhere(chat.id)
        assert (await threads.open(chat.id), chat.conversation) == (chat, theirs)
        await chat.send("Again")
        await chat.wait()
        assert await one_turn(events) == [Resync(chat.conversation), TurnCompleted(chat.conversation.messages[-1])]


@on_a_loop
async def test_subscribers_hear_of_an_earlier_message_that_an_ending_changes():
    async def respond(conversation, reply):
        if conversation.messages[-1].role == "user":
            return await Booking()(conversation, reply)
        await reply.claim("a", policy_version="1")
        raise OSError("the tool broke")

    async with Threads(MemoryStore(), respond) as threads:
        chat = await answered(threads)
        events, view = chat.subscribe(), view_of(*chat.conversation.messages)
        await chat.decide("ask-a", approved=True)
        assert applied(view, await one_turn(events)) == view_of(*chat.conversation.messages)
        assert chat.conversation.messages[1].parts[-1].is_error
