"""What a second worker sees of a running reply, and what becomes of changes that meet."""

import asyncio

import pytest

import ai_sdk_conversation as api
from ai_sdk_conversation import approvals, history
from ai_sdk_conversation.live import BusyException, Resync, Threads, TurnCompleted
from ai_sdk_conversation.stores import ANY, ConflictException
from tests.live.clock import START, in_no_time, now
from tests.live.support import NEVER, Booking, FaultyStore, Paused, answered, echo, ending, one_turn, started
from tests.support import call, conversation, said


class SlowTool(Booking):
    """Its tool returns when it is let go."""

    def __init__(self):
        super().__init__()
        self.running, self.go = asyncio.Event(), asyncio.Event()

    async def __call__(self, conversation, reply):
        if conversation.messages[-1].role == "user":
            return await super().__call__(conversation, reply)
        self.reply = reply
        await reply.claim("a", policy_version="1")
        self.running.set()
        await self.go.wait()
        reply.result("a", "booked")


async def running_tool(threads, tool):
    await (chat := await answered(threads)).decide("ask-a", approved=True)
    await tool.running.wait()
    return chat


def results(thread):
    parts = (part for message in thread.messages for part in message.parts)
    return ["unknown" if part.metadata else part.output for part in parts if part.type == "tool_result"]


@pytest.mark.parametrize("options", [{}, NEVER], ids=["default", "no checkpoints"])
@in_no_time
async def test_a_silent_reply_keeps_its_lease_and_another_worker_follows_it_to_its_end(options):
    store, tool = FaultyStore(), SlowTool()
    async with Threads(store, tool, **options) as here, Threads(store.twin(), echo) as there:
        ours = await running_tool(here, tool)
        await asyncio.sleep(600)
        events = (theirs := await there.open(ours.id)).subscribe()
        assert (theirs.is_replying, results(theirs.conversation)) == (True, [])
        with pytest.raises(BusyException):
            await theirs.send("Is it done?")
        tool.go.set()
        await theirs.wait()
        assert await one_turn(events) == [Resync(ours.conversation), TurnCompleted(ours.conversation.messages[-1])]
        await theirs.send("Is it done?")
    stored = store.real.load(ours.id)
    assert results(stored) == ["booked"]
    assert b"x-lease" not in api.dumps(stored)


@in_no_time
async def test_a_session_that_was_opened_before_the_reply_began_is_busy_too():
    store = FaultyStore()
    async with Threads(store, respond := Paused()) as here, Threads(store.twin(), echo) as there:
        theirs = await answered(there)
        await (await here.open(theirs.id)).send("Go on")
        with pytest.raises(BusyException):
            await theirs.send("Me too")
        assert theirs.is_replying
        respond.go.set()


@in_no_time
async def test_a_dead_workers_reply_is_shown_as_interrupted_once_its_lease_lapses():
    store = FaultyStore()
    async with Threads(store, tool := SlowTool()) as here, Threads(store.twin(), echo) as there:
        ours = await running_tool(here, tool)
        store.gate.clear()
        began, theirs = now(), await there.open(ours.id)
        await theirs.wait()
        assert 9 < now() - began < 11
        assert (ending(theirs.conversation)[0], results(theirs.conversation)) == ("interrupted", ["unknown"])
        assert b"x-lease" not in api.dumps(theirs.conversation)
        store.gate.set()
        tool.go.set()


@in_no_time
async def test_the_result_of_a_worker_that_was_taken_for_dead_replaces_the_stand_in():
    store = FaultyStore()
    async with Threads(store, tool := SlowTool()) as here, Threads(store.twin(), echo) as there:
        ours = await running_tool(here, tool)
        store.gate.clear()
        await asyncio.sleep(60)
        await (theirs := await there.open(ours.id)).send("Hello?")
        await theirs.wait()
        store.gate.set()
        tool.go.set()
        await ours.wait()
    stored = store.real.load(ours.id)
    assert stored == ours.conversation
    assert (results(stored), history.check(stored)) == (["booked"], [])
    assert [message.text for message in stored.messages] == ["Hello", "", "", "Hello?", "Hello?"]


@in_no_time
async def test_a_worker_that_was_taken_for_dead_undoes_no_decision_or_claim_in_its_reply():
    async def respond(conversation, reply):
        await booking(conversation, reply)
        await asyncio.sleep(5)

    store, booking = FaultyStore(), Booking()
    async with Threads(store, respond) as here, Threads(store.twin(), booking) as there:
        ours = await started(here)
        await asyncio.sleep(1)
        store.gate.clear()
        await (theirs := await there.open(ours.id)).decide("ask-a", approved=True)
        await theirs.wait()
        store.gate.set()
        await ours.wait()
    stored = store.real.load(ours.id)
    assert (booking.ran, approvals.pending(stored), stored.messages[1].status) == (["a"], [], "complete")
    assert stored.tool_call("a").extra == {"x-claimed": True}


@in_no_time
async def test_two_workers_that_picked_the_same_ids_keep_both_calls():
    async def respond(conversation, reply):
        await asyncio.sleep(1)
        reply.add(call("p", "call_0", asked=conversation.messages[-1].text))
        reply.result("call_0", conversation.messages[-1].text)

    store = FaultyStore()
    async with Threads(store, respond) as here, Threads(store.twin(), respond) as there:
        ours = await started(here, "ours")
        store.gate.clear()
        await asyncio.sleep(60)
        await (theirs := await there.open(ours.id)).send("theirs")
        await theirs.wait()
        store.gate.set()
        await ours.wait()
    stored = store.real.load(ours.id)
    answers = [message.parts[1] for message in stored.messages[1::2]]
    assert [stored.tool_call(each.call_id).arguments["asked"] for each in answers] == results(stored)
    assert results(stored) == ["ours", "theirs"]


@in_no_time
async def test_a_stop_reaches_the_worker_that_writes():
    store = FaultyStore()
    async with Threads(store, respond := Paused()) as here, Threads(store.twin(), echo) as there:
        ours = await started(here)
        await (theirs := await there.open(ours.id)).stop()
        assert respond.cancelled.is_set()
        assert ending(theirs.conversation) == ending(ours.conversation) == ("interrupted", "one ")


@in_no_time
async def test_a_session_that_was_held_idle_stops_and_decides_what_began_elsewhere():
    async def respond(conversation, reply):
        await booking(conversation, reply)
        await asyncio.Event().wait()

    store, booking = FaultyStore(), Booking()
    async with (
        Threads(store, respond) as here,
        Threads(store.twin(), echo) as one,
        Threads(store.twin(), booking) as other,
    ):
        stopper = await answered(one)
        decider = await other.open(stopper.id)
        await (ours := await here.open(stopper.id)).send("Book")
        await stopper.stop()
        assert ending(ours.conversation)[0] == "interrupted"
        await decider.decide("ask-a", approved=True)
        await decider.wait()
    assert booking.ran == ["a"]


@pytest.mark.parametrize("by", ["rename", "takeover"])
@in_no_time
async def test_a_request_to_stop_is_not_lost(by):
    store = FaultyStore()
    async with Threads(store, respond := Paused()) as here, Threads(store.twin(), echo) as there:
        stale = store.real.load((ours := await started(here)).id)
        store.gate.clear()
        stopping = asyncio.create_task((theirs := await there.open(ours.id)).stop())
        await asyncio.sleep(0.1)
        if by == "rename":
            store.real.save(stale.replace(metadata={"title": "Renamed"}))
        else:
            await stopping
            await theirs.send("Something else")
        store.gate.set()
        await stopping
        await ours.wait()
        assert respond.cancelled.is_set()
        assert b"x-lease" not in api.dumps(store.real.load(ours.id))


@pytest.mark.parametrize("late", ["denial", "approval"])
@in_no_time
async def test_what_a_stalled_worker_writes_late_leaves_a_sound_history(late):
    async def respond(conversation, reply):
        if conversation.messages[-1].text == "Hello":
            reply.add(part := call("p", "a"))
            await asyncio.sleep(30 if late == "approval" else 0)
            reply.add(approvals.request(part, id="ask", policy_version="1"))
        elif late == "denial":
            await asyncio.sleep(1)
            reply.result("a", "declined", is_error=True)

    store = FaultyStore()
    async with Threads(store, respond) as here, Threads(store.twin(), respond) as there:
        ours = await started(here)
        await asyncio.sleep(1)
        if late == "denial":
            await ours.decide("ask", approved=False)
        store.gate.clear()
        await asyncio.sleep(15)
        await (theirs := await there.open(ours.id)).send("Hello?")
        await theirs.wait()
        store.gate.set()
        await ours.wait()
    assert results(store.real.load(ours.id)) == (["declined"] if late == "denial" else [])


@in_no_time
async def test_a_fork_of_a_running_reply_is_not_running():
    async with Threads(store := FaultyStore(), Paused()) as threads:
        stored = store.real.load((await started(threads)).id)
        store.real.save(history.fork(stored, at=stored.messages[-1].id, id="fork"))
        assert not (await threads.open("fork")).is_replying


@in_no_time
async def test_a_claimed_call_that_the_responder_leaves_is_closed_and_closing_waits_for_its_tool():
    async def respond(conversation, reply):
        if conversation.messages[-1].role == "user":
            return await Booking()(conversation, reply)
        await reply.claim("a", policy_version="1")
        asyncio.get_running_loop().call_later(3, reply.result, "a", "booked")

    async with Threads(store := FaultyStore(), respond) as threads:
        await (chat := await answered(threads)).decide("ask-a", approved=True)
        await chat.wait()
        assert (ending(chat.conversation)[0], results(store.real.load(chat.id))) == ("complete", ["unknown"])
    assert results(store.real.load(chat.id)) == ["booked"]


@in_no_time
async def test_a_delete_that_fails_discards_nothing():
    async with Threads(store := FaultyStore(), tool := SlowTool()) as threads:
        chat = await running_tool(threads, tool)
        store.error = OSError("disk full")
        tool.go.set()
        await asyncio.sleep(5)
        with pytest.raises(OSError, match="disk full"):
            await threads.delete(chat.id)
        store.error = None
    assert results(store.real.load(chat.id)) == ["booked"]


@in_no_time
async def test_a_decision_waits_for_a_reply_that_runs_elsewhere():
    async def respond(conversation, reply):
        await booking(conversation, reply)
        await asyncio.sleep(30)

    store, booking = FaultyStore(), Booking()
    async with Threads(store, respond) as here, Threads(store.twin(), booking) as there:
        ours = await started(here)
        await asyncio.sleep(1)
        await (theirs := await there.open(ours.id)).decide("ask-a", approved=True)
        await theirs.wait()
        assert (now() > 30, booking.ran) == (True, ["a"])


@in_no_time
async def test_of_two_answers_in_two_workers_the_later_resumes_the_responder():
    store, booking = FaultyStore(), Booking("a", "b")
    async with Threads(store, booking) as here, Threads(store.twin(), booking) as there:
        theirs = await there.open((ours := await answered(here)).id)
        await ours.decide("ask-a", approved=True)
        await theirs.decide("ask-b", approved=True)
        await theirs.wait()
        with pytest.raises(ConflictException):
            await ours.decide("ask-b", approved=False)
    assert booking.ran == ["a", "b"]


CHANGES = {
    "rename": lambda thread: thread.replace(metadata={"title": "Renamed"}),
    "note": lambda thread: thread.append(said("note", role="system")),
    "edit": lambda thread: thread.with_message(thread.messages[0].replace(parts=[])),
    "feedback": lambda thread: thread.with_message(thread.messages[-1].replace(metadata={"feedback": "up"})),
    "trim": lambda thread: thread.replace(messages=[]),
}


@pytest.mark.parametrize("name", CHANGES)
@in_no_time
async def test_a_change_made_while_a_tool_runs_is_kept_and_so_is_the_result(name):
    async with Threads(store := FaultyStore(), tool := SlowTool()) as threads:
        chat = await running_tool(threads, tool)
        store.real.save(changed := CHANGES[name](store.real.load(chat.id)), expected=ANY)
        await asyncio.sleep(5)
        tool.go.set()
        await chat.wait()
    stored = store.real.load(chat.id)
    assert stored == chat.conversation
    assert (results(stored), history.check(stored), stored.metadata) == (["booked"], [], changed.metadata)
    for message in changed.messages:
        kept = stored.message(message.id)
        assert kept == message or (message.status == "pending" and kept.metadata.items() >= message.metadata.items())


@in_no_time
async def test_a_call_that_was_claimed_behind_the_turns_back_does_not_run():
    def claim_elsewhere():
        store.real.save(approvals.claim(store.real.load(chat.id), "a", policy_version="1"), expected=ANY)

    async with Threads(store := FaultyStore(), booking := Booking(before_claim=claim_elsewhere)) as threads:
        await (chat := await answered(threads)).decide("ask-a", approved=True)
        await chat.wait()
    assert (booking.ran, ending(chat.conversation)[0]) == ([], "failed")


@in_no_time
async def test_a_result_is_saved_at_once():
    async def respond(conversation, reply):
        reply.add(call("p", "a"))
        reply.result("a", "paid")
        await asyncio.Event().wait()

    async with Threads(store := FaultyStore(), respond, **NEVER) as threads:
        chat = await started(threads)
        await asyncio.sleep(0.001)
        assert results(store.real.load(chat.id)) == ["paid"]


@in_no_time
async def test_a_stop_lets_a_claimed_tool_finish():
    async with Threads(store := FaultyStore(), tool := SlowTool()) as threads:
        chat = await running_tool(threads, tool)
        asyncio.get_running_loop().call_later(3, tool.go.set)
        await chat.stop()
        assert results(store.real.load(chat.id)) == ["booked"]


@pytest.mark.parametrize("goes_on", [False, True])
@in_no_time
async def test_a_tool_that_outlives_its_turn_still_records_its_result_once(goes_on):
    async def respond(conversation, reply):
        await (paused if conversation.messages[-1].text == "Next" else tool)(conversation, reply)

    tool, paused = SlowTool(), Paused()
    async with Threads(store := FaultyStore(), respond) as threads:
        await (chat := await running_tool(threads, tool)).stop()
        assert results(store.real.load(chat.id)) == ["unknown"]
        if goes_on:
            await chat.send("Next")
        tool.reply.result("a", "booked")
        with pytest.raises(RuntimeError, match="ended"):
            tool.reply.result("a", "again")
    stored = store.real.load(chat.id)
    assert (results(stored), history.check(stored)) == (["booked"], [])


@pytest.mark.parametrize(
    ("lease", "is_live"),
    [
        ({"renewedAt": "2030-05-18T11:59:55.000+00:00", "seconds": 10}, True),  # the stored form, which may not change
        ({"renewedAt": "2030-05-18T11:59:49.000+00:00", "seconds": 10}, False),
        ({"renewedAt": "2031-01-01T00:00:00Z", "seconds": 10}, False),
        ({"renewedAt": START.isoformat(), "seconds": 10**9}, False),
        ({"renewedAt": "noon", "seconds": 10}, False),
        (True, False),
    ],
)
@in_no_time
async def test_no_lease_locks_a_thread_for_good(lease, is_live):
    async with Threads(store := FaultyStore(), echo) as threads:
        store.real.save(conversation(said("m", role="assistant", status="streaming", extra={"x-lease": lease})))
        assert (await threads.open("c")).is_replying is is_live
