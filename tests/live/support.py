"""What the tests of live threads share."""

import asyncio
import functools

from ai_sdk_conversation import ApprovalPart, approvals, dumps, loads
from ai_sdk_conversation.live import Delta, MessageAdded, MessageUpdated, Resync, TurnCompleted
from ai_sdk_conversation.stores import ANY, AsyncStore, MemoryStore
from tests.support import call

HANG_SECONDS = 60
OFTEN = {"checkpoint_seconds": 0.002}
NEVER = {"checkpoint_seconds": 3600}


def on_a_loop(test, new_loop=None, hang_seconds=HANG_SECONDS):
    """Runs an async test. Anything that the loop would only log, such as a lost exception, fails it."""

    @functools.wraps(test)
    def run(*arguments, **keywords):
        problems = []

        async def main():
            asyncio.get_running_loop().set_exception_handler(lambda _, context: problems.append(context))
            async with asyncio.timeout(hang_seconds):
                await test(*arguments, **keywords)

        with asyncio.Runner(loop_factory=new_loop) as runner:
            runner.run(main())
        assert problems == []

    return run


async def until(condition):
    while not condition():
        await asyncio.sleep(0.001)


async def settle():
    """Lets everything that can run without a timer or a thread do so."""
    for _ in range(30):
        await asyncio.sleep(0)


class FaultyStore(AsyncStore):
    """An async store whose saves can be held, made to fail, or made to fail after they have happened."""

    def __init__(self, real=None):
        self.real = real or MemoryStore()
        super().__init__(self.real)
        self.gate, self.is_holding = asyncio.Event(), False
        self.gate.set()
        self.error = self.late_error = None
        self.saves = 0

    def twin(self):
        """Another worker's connection to the same store, with faults of its own."""
        return FaultyStore(self.real)

    async def load(self, id):
        return self.real.load(id)

    async def delete(self, id):
        if self.error:
            raise self.error
        return self.real.delete(id)

    async def save(self, conversation, **options):
        self.saves += 1
        self.is_holding = not self.gate.is_set()
        await self.gate.wait()
        self.is_holding = False
        if self.error:
            raise self.error
        self.real.save(conversation, **options)
        if self.late_error:
            raise self.late_error

    def change_elsewhere(self, id):
        self.real.save(theirs := self.real.load(id).replace(metadata={"title": "Theirs"}), expected=ANY)
        return theirs


class Paused:
    """A responder that writes "one ", waits to be let go, and writes "two"."""

    def __init__(self):
        self.started, self.go, self.cancelled = asyncio.Event(), asyncio.Event(), asyncio.Event()

    async def __call__(self, conversation, reply):
        self.reply = reply
        reply.text("one ")
        self.started.set()
        try:
            await self.go.wait()
        except asyncio.CancelledError:
            self.cancelled.set()
            raise
        reply.text("two")


class Booking:
    """A responder that asks before it runs its tools."""

    def __init__(self, *calls, before_claim=lambda: None):
        self.calls, self.before_claim, self.ran = calls or ["a"], before_claim, []

    async def __call__(self, conversation, reply):
        if conversation.messages[-1].role == "user":
            for name in self.calls:
                reply.add(part := call(f"call-{name}", name, seats=2))
                reply.add(approvals.request(part, id=f"ask-{name}", policy_version="1"))
            return
        for part in conversation.messages[-1].parts:
            if isinstance(part, ApprovalPart) and part.status == "approved":
                self.before_claim()
                self.ran.append((await reply.claim(part.call_id, policy_version="1")).call_id)
                reply.result(part.call_id, "booked")


async def echo(conversation, reply):
    reply.text(conversation.messages[-1].text)


async def started(threads, text="Hello"):
    chat = await threads.new()
    await chat.send(text)
    return chat


async def answered(threads, text="Hello"):
    chat = await started(threads, text)
    await chat.wait()
    return chat


def ending(conversation):
    assert loads(dumps(conversation)) == conversation
    return conversation.messages[-1].status, conversation.messages[-1].text


async def one_turn(events):
    heard = []
    while not (heard and isinstance(heard[-1], TurnCompleted)):
        heard.append(await anext(events))
    return heard


def view_of(*messages):
    return {each.id: {part.id: getattr(part, "text", part) for part in each.parts} for each in messages}


def applied(view, events):
    """What a client that knows only the events would show."""
    for event in events:
        match event:
            case Resync():
                view = view_of(*event.conversation.messages)
            case MessageAdded() | MessageUpdated():
                view |= view_of(event.message)
            case Delta():
                parts = view[event.message_id]
                parts[event.part_id] = parts.get(event.part_id, "") + event.text
    return view
