"""Real processes on one SQLite file: one that is killed, and two that decide at once."""

import asyncio
import subprocess
import sys
from contextlib import contextmanager
from textwrap import dedent

from ai_sdk_conversation import ToolResultPart, approvals
from ai_sdk_conversation.live import Threads
from ai_sdk_conversation.stores import SQLiteStore
from tests.live.support import HANG_SECONDS, Booking, answered, echo, ending, on_a_loop, until

STREAMER = """
    async def respond(conversation, reply):
        for number in range(10**9):
            reply.text(f"{number} ")
            await asyncio.sleep(0.001)

    async def main():
        async with Threads(SQLiteStore(sys.argv[1]), respond, checkpoint_seconds=0.005, lease_seconds=0.5) as threads:
            chat = await threads.new()
            await chat.send("Count")
            print(chat.id, flush=True)
            await chat.wait()
"""

DECIDER = """
    async def respond(conversation, reply):
        await reply.claim("a", policy_version="1")
        print("ran", flush=True)
        if sys.argv[3] == "hang":
            await asyncio.Event().wait()
        reply.result("a", "booked")

    async def main():
        with SQLiteStore(sys.argv[1]) as store:
            async with Threads(store, respond, lease_seconds=0.5) as threads:
                chat = await threads.open(sys.argv[2])
                print("ready", flush=True)
                sys.stdin.readline()
                try:
                    await chat.decide("ask-a", approved=True)
                    await chat.wait()
                except ConflictException:
                    print("conflict")
"""

IMPORTS = """
    import asyncio, sys
    from ai_sdk_conversation.live import Threads
    from ai_sdk_conversation.stores import ConflictException, SQLiteStore
"""


@contextmanager
def running(source, *arguments):
    command = [sys.executable, "-c", dedent(IMPORTS + source) + "asyncio.run(main())", *map(str, arguments)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as process:
        try:
            yield process
        finally:
            process.kill()


async def line_of(process):
    return (await asyncio.to_thread(process.stdout.readline)).strip()


async def asked(store):
    async with Threads(store, Booking()) as threads:
        return (await answered(threads)).id


@on_a_loop
async def test_a_killed_process_leaves_its_last_checkpoint_shown_as_interrupted(tmp_path):
    with SQLiteStore(path := tmp_path / "chats.db") as store:
        with running(STREAMER, path) as process:
            id = await line_of(process)
            await until(lambda: " 50 " in store.load(id).messages[-1].text)
        status, text = ending(checkpoint := store.load(id))
        assert (status, text.split()) == ("streaming", [str(number) for number in range(len(text.split()))])
        async with Threads(store, echo) as threads:
            await (chat := await threads.open(id)).wait()
            assert ending(chat.conversation) == ("interrupted", text)
        assert store.load(id) == checkpoint


@on_a_loop
async def test_two_processes_decide_at_once_and_the_tool_runs_once(tmp_path):
    with SQLiteStore(path := tmp_path / "chats.db") as store:
        id = await asked(store)
        with running(DECIDER, path, id, "finish") as one, running(DECIDER, path, id, "finish") as other:
            assert [await line_of(one), await line_of(other)] == ["ready", "ready"]
            for process in (one, other):
                process.stdin.write("go\n")
            outputs = [process.communicate(timeout=HANG_SECONDS)[0] for process in (one, other)]
        assert sorted(outputs) == ["conflict\n", "ran\n"]
        assert [part.output for part in store.load(id).messages[-1].parts] == ["booked"]


@on_a_loop
async def test_a_tool_whose_process_was_killed_has_an_unknown_outcome_and_is_not_asked_for_again(tmp_path):
    with SQLiteStore(path := tmp_path / "chats.db") as store:
        id = await asked(store)
        with running(DECIDER, path, id, "hang") as process:
            process.stdin.write("go\n")
            assert [await line_of(process), await line_of(process)] == ["ready", "ran"]
        async with Threads(store, echo) as threads:
            await (chat := await threads.open(id)).wait()
            shown = chat.conversation
    (result,) = (part for message in shown.messages for part in message.parts if isinstance(part, ToolResultPart))
    assert (result.metadata, approvals.pending(shown)) == ({"synthetic": True}, [])
