"""A delta must cost the same however long the reply is, and many replies at once must all arrive whole."""

import asyncio
import time
from functools import partial

from ai_sdk_conversation import ToolCallPart, ToolResultPart
from ai_sdk_conversation.live import Delta, Resync, Threads, TurnCompleted
from ai_sdk_conversation.stores import MemoryStore, SQLiteStore

from .measure import fastest

DELTA = "word "
DELTAS_EACH = 200
RESULT = "word " * 4000


async def stream_to_a_subscriber(deltas):
    async def respond(conversation, reply):
        for _ in range(deltas):
            reply.text(DELTA)
            await asyncio.sleep(0)

    async with Threads(store := MemoryStore(), respond) as threads:
        chat = await threads.new()
        events, heard = chat.subscribe(), 0
        await chat.send("Go on")
        while not isinstance(event := await anext(events), TurnCompleted | Resync):
            heard += len(event.text) if isinstance(event, Delta) else 0
    assert heard == len(store.load(chat.id).messages[-1].text) == deltas * len(DELTA)


def test_a_long_reply(report, scale, rounds):
    counts = [round(deltas * scale) for deltas in (10_000, 100_000)]
    streams = [partial(lambda deltas: asyncio.run(stream_to_a_subscriber(deltas)), deltas) for deltas in counts]
    short, long = fastest(*streams, rounds=rounds)
    report.target("Live: 100,000 deltas over 10,000", long / short, "x", at_most=12)
    report.notes.append(
        f"Live: a delta takes {long / counts[1] * 1e6:.1f} µs, with a subscriber and a turn of the event loop."
    )


async def call_tools(calls):
    async def respond(conversation, reply):
        for number in range(calls):
            call = reply.add(ToolCallPart(id=f"p{number}", call_id=f"c{number}", name="read", arguments={"n": number}))
            reply.result(call.call_id, RESULT)
            await asyncio.sleep(0)

    async with Threads(store := MemoryStore(), respond) as threads:
        chat = await threads.new()
        await chat.send("Go on")
        await chat.wait()
    parts = (part for message in store.load(chat.id).messages for part in message.parts)
    assert sum(isinstance(part, ToolResultPart) and not part.is_error for part in parts) == calls


def test_many_tool_calls(report, scale, rounds):
    few = round(100 * scale)
    replies = [partial(lambda calls: asyncio.run(call_tools(calls)), calls) for calls in (few, few * 4)]
    short, long = fastest(*replies, rounds=min(rounds, 3))
    name = f"Live: `reply.add` and `reply.result` of {few * 4} calls with 20 kB results, over {few}"
    report.target(name, long / short, "x", at_most=6)


def words(name):
    return [f"{name}.{number} " for number in range(DELTAS_EACH)]


async def stream_at_once(store, count):
    everyone = asyncio.Barrier(count)

    async def respond(conversation, reply):
        await everyone.wait()
        for word in words(conversation.messages[-1].text):
            reply.text(word)
            await asyncio.sleep(0.01)

    async with Threads(store, respond) as threads:
        chats = []
        for number in range(count):
            chats.append(chat := await threads.new())
            await chat.send(str(number))
        await asyncio.gather(*(chat.wait() for chat in chats))
    return [chat.id for chat in chats]


def test_many_replies_at_once(report, scale, tmp_path):
    count, start = max(2, round(200 * scale)), time.perf_counter()
    with SQLiteStore(path := tmp_path / "chats.db") as store:
        ids = asyncio.run(stream_at_once(store, count))
    elapsed = time.perf_counter() - start
    with SQLiteStore(path) as store:
        replies = [store.load(id).messages[-1] for id in ids]
    lost = sum((each.status, each.text) != ("complete", "".join(words(n))) for n, each in enumerate(replies))
    report.target("Live: replies not stored whole, of 200 streamed at once into SQLite", lost, "replies", at_most=0)
    report.notes.append(f"Live: {count} threads, each with {DELTAS_EACH} deltas 10 ms apart, take {elapsed:.1f} s.")
