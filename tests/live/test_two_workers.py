"""Two workers on one flaky store, with sends, renames, decisions, stops, stalls and kills in a seeded order."""

import asyncio
import logging
import os
from collections import Counter
from contextlib import suppress
from itertools import count
from random import Random

import pytest

import ai_sdk_conversation as api
from ai_sdk_conversation import approvals, history
from ai_sdk_conversation.live import BusyException, Threads
from ai_sdk_conversation.stores import ConflictException, MemoryStore, StoreException
from tests.formats.rules import RULES, broken
from tests.formats.support import FORMATS, exported
from tests.live.clock import in_no_time
from tests.support import conversation, said

SEEDS = 3000 if os.environ.get("HYPOTHESIS_PROFILE") == "explore" else 60
REFUSALS = (BusyException, StoreException, approvals.ApprovalException)


def parts(thread, cls):
    return [part for message in thread.messages for part in message.parts if isinstance(part, cls)]


def outputs(thread):
    return {part.output for part in parts(thread, api.ToolResultPart)}


class World:
    """The store, and what really happened."""

    def __init__(self, seed):
        self.chance, self.numbers, self.store = Random(seed), count(), MemoryStore()
        self.store.save(conversation(said("first")))
        self.fault_rate = self.chance.choice([0, 0.05, 0.3])
        self.acknowledged, self.decided, self.runs = [], {}, Counter()
        self.returned, self.ever_stored, self.title = {}, set(), None

    def pause(self):
        return asyncio.sleep(self.chance.choice([0, 0, 0.01, 0.1, 0.6]))

    def rename(self, stale):
        """A plain save of an older version, as a request that renames a thread makes."""
        with suppress(ConflictException):
            self.store.save(stale.replace(metadata={"title": (title := f"Title {next(self.numbers)}")}))
            self.title = title


class Worker:
    """A process: its connection to the store, which may fail before or after a save, and its responder."""

    def __init__(self, world):
        self.world, self.is_killed, self.is_connected = world, False, asyncio.Event()
        self.is_connected.set()
        self.threads = Threads(self, self.respond)

    async def _travel(self):
        await self.world.pause()
        await self.is_connected.wait()
        if self.is_killed or self.world.chance.random() < self.world.fault_rate:
            raise StoreException("the connection is lost")

    async def load(self, id):
        await self._travel()
        loaded = self.world.store.load(id)
        await self._travel()
        return loaded

    async def save(self, thread, **options):
        await self._travel()
        self.world.store.save(thread, **options)
        self.world.ever_stored |= outputs(thread)
        await self._travel()

    async def stall(self, seconds):
        self.is_connected.clear()
        await asyncio.sleep(seconds)
        self.is_connected.set()

    async def respond(self, thread, reply):
        world, answered = self.world, {part.call_id for part in parts(thread, api.ToolResultPart)}
        for approval in parts(thread, api.ApprovalPart):
            if approval.status == "approved" and approval.call_id not in answered:
                with suppress(approvals.ApprovalException):
                    await self.run_tool(await reply.claim(approval.call_id, policy_version="1"), reply)
        for _ in range(world.chance.randrange(3)):
            reply.text("word ")
            await world.pause()
            if world.chance.random() < 0.6:
                number = next(world.numbers)
                call = api.ToolCallPart(id=f"p{number}", call_id="call_0", name="pay", arguments={"n": number})
                reply.add(call)
                reply.add(approvals.request(call, id=f"a{number}", policy_version="1"))
        await asyncio.sleep(world.chance.choice([0, 0, 1, 15]))
        if world.chance.random() < 0.1:
            raise OSError("the model went away")

    async def run_tool(self, call, reply):
        """A tool that has begun goes on when its turn is stopped, as one in a thread does."""

        async def tool():
            await asyncio.sleep(self.world.chance.choice([0, 0.3, 3, 20]))
            self.world.returned[receipt := f"receipt {call.arguments['n']}"] = self
            reply.result(call.call_id, receipt)

        if not self.is_killed:
            self.world.runs[call.arguments["n"]] += 1
            await asyncio.shield(asyncio.create_task(tool()))

    async def act(self, action):
        world = self.world
        with suppress(*REFUSALS):
            chat = await self.threads.open("c")
            await world.pause()
            if action == "send":
                await chat.send(text := f"message {next(world.numbers)}")
                world.acknowledged.append(text)
            elif action == "stop":
                await chat.stop()
            elif waiting := approvals.pending(chat.conversation):
                approval, approved = world.chance.choice(waiting), world.chance.random() < 0.8
                await chat.decide(approval.id, approved=approved)
                assert world.decided.setdefault(approval.id, approved) == approved


async def play(world):
    chance, workers, killed = world.chance, [Worker(world), Worker(world)], []
    async with asyncio.TaskGroup() as requests:
        for _ in range(40):
            worker, stale = chance.choice(workers), world.store.load("c")
            await asyncio.sleep(chance.choice([0, 0, 0.1, 1, 4, 12]))
            match chance.choices(["send", "decide", "stop", "rename", "stall", "kill"], [8, 10, 3, 4, 2, 1])[0]:
                case "rename":
                    world.rename(chance.choice([stale, world.store.load("c")]))
                case "stall":
                    requests.create_task(worker.stall(chance.choice([3, 25])))
                case "kill":
                    worker.is_killed = True
                    killed.append(worker)
                    workers[workers.index(worker)] = Worker(world)
                case action:
                    requests.create_task(worker.act(action))
    world.fault_rate = 0
    await asyncio.sleep(300)
    return workers, killed


@pytest.mark.parametrize("seed", range(SEEDS))
@in_no_time
async def test_nothing_is_lost_run_twice_or_stuck(seed, caplog):
    caplog.set_level(logging.ERROR)
    workers, killed = await play(world := World(seed))
    stored = world.store.load("c")

    texts = Counter(message.text for message in stored.messages)
    assert [text for text in world.acknowledged if texts[text] != 1] == []
    statuses = {part.id: part.status for part in parts(stored, api.ApprovalPart)}
    assert {id: statuses[id] == "approved" for id in world.decided} == world.decided
    assert stored.metadata.get("title") == world.title

    assert max(world.runs.values(), default=1) == 1
    # Only a kill between a tool's return and the next save can take its result.
    owed = {receipt for receipt, worker in world.returned.items() if not worker.is_killed}
    assert {each for each in owed | world.ever_stored if "receipt" in str(each)} <= outputs(stored)
    for result in parts(stored, api.ToolResultPart):
        assert result.metadata or result.output == f"receipt {stored.tool_call(result.call_id).arguments['n']}"
    assert "duplicate_result" not in [finding.code for finding in history.check(stored)]
    for format in RULES:
        assert broken(format, exported(FORMATS[format], stored)[0]) == []

    for worker in workers:
        async with worker.threads as threads:
            chat = await threads.open("c")
            assert (chat.is_replying, chat.save_error) == (False, None)
            await chat.send("Still there?")
            await chat.wait()
            assert world.store.load("c") == chat.conversation
            assert [each.id for each in chat.conversation.messages if each.status in ("pending", "streaming")] == []
    for worker in killed:
        with suppress(StoreException):
            await worker.threads.__aexit__()
    failures = {type(record.exc_info[1]) for record in caplog.records if record.exc_info}
    assert failures <= {OSError, StoreException, ConflictException}
