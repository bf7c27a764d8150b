"""Ids, context, renaming, editing, regenerating and switching in a live thread."""

import asyncio
from itertools import count

import pytest

import ai_sdk_conversation as api
from ai_sdk_conversation import ImagePart, approvals, history, stores
from ai_sdk_conversation.live import BusyException, Resync, Threads
from tests.live.support import NEVER, OFTEN, Booking, answered, echo, on_a_loop, until
from tests.support import call, refused


def texts(conversation):
    return [message.text for message in conversation.messages]


def numbering():
    numbers = count(1)

    async def respond(conversation, reply):
        reply.text(f"{next(numbers)} after {len(conversation.messages)} for {reply.context}")

    return respond


async def done(chat, action):
    await action
    await chat.wait()
    return texts(chat.conversation)


@on_a_loop
async def test_ids_metadata_and_context(store):
    async with Threads(store, numbering()) as threads:
        chat = await threads.new(id="trip", metadata={"folder": "work"})
        for _ in range(2):
            with pytest.raises(stores.ConflictException, match="exists already"):
                await threads.new(id="trip")
            if not chat.conversation.messages:
                await done(chat, chat.send("Hi", id="u1", metadata={"via": "app"}, context=len("secret")))
        with refused("duplicate_id"):
            await chat.send("Hi", id="u1")
        assert [each.id for each in await threads.list(where={"folder": "work"})] == ["trip"]
    assert texts(saved := store.load("trip")) == ["Hi", "1 after 1 for 6"]
    assert (saved.message("u1").metadata["via"], saved.metadata["title"]) == ("app", "Hi")


@on_a_loop
async def test_edit_regenerate_and_switch_in_two_workers(store):
    respond = numbering()
    async with Threads(store, respond) as threads, Threads(store, respond) as elsewhere:
        chat = await threads.new()
        await done(chat, chat.send("a", id="a"))
        other = await elsewhere.open(chat.id)
        first = await done(chat, chat.send("b", id="b"))
        assert await done(other, other.edit("b", "c", id="c", context="ann")) == [*first[:2], "c", "3 after 3 for ann"]
        events = chat.subscribe()
        assert (await done(chat, chat.regenerate()))[2:] == ["c", "4 after 3 for None"]
        assert isinstance(await anext(events), Resync)
        assert (await done(other, other.switch(chat.conversation.messages[-1].id, 0)))[-1] == "3 after 3 for ann"
        assert await done(chat, chat.switch("c", 0)) == first
        assert await done(chat, chat.regenerate(chat.conversation.messages[1].id)) == ["a", "5 after 1 for None"]
        assert await done(chat, chat.switch(chat.conversation.messages[1].id, 0)) == first
        assert store.load(chat.id) == chat.conversation
        with pytest.raises(ValueError, match="only a user's message"):
            await chat.edit(chat.conversation.messages[1].id, "x")
        with pytest.raises(KeyError):
            await chat.edit("c", "x")


@pytest.mark.parametrize("is_elsewhere", [False, True])
@on_a_loop
async def test_a_rename_during_a_reply_keeps_both(store, is_elsewhere):
    go_on = asyncio.Event()

    async def respond(conversation, reply):
        reply.text("First half.")
        await go_on.wait()
        reply.text(" Second half.")

    async with Threads(store, respond, **OFTEN) as threads, Threads(store, respond, **OFTEN) as elsewhere:
        chat = await threads.new()
        await chat.annotate(pinned=True, folder="work")
        assert store.list() == []
        await chat.send("Hi")
        renamer = await elsewhere.open(chat.id) if is_elsewhere else chat
        await renamer.annotate(title="Ferries", folder=None)
        assert (store.list()[0].title, renamer.is_replying) == ("Ferries", True)
        with pytest.raises(BusyException):
            await renamer.regenerate()
        go_on.set()
        await chat.wait()
    saved = store.load(chat.id)
    assert (texts(saved)[1], saved.metadata.keys()) == ("First half. Second half.", {"createdAt", "pinned", "title"})


def booking(ran):
    async def respond(conversation, reply):
        for decision in reply.decisions:
            if decision.status == "approved":
                await reply.claim(decision.call_id, policy_version="1")
                ran.append(reply.context)
            reply.result(decision.call_id, decision.extra.get("reason", "booked"))
        if conversation.messages[-1].text == "Book":
            called = reply.add(call(f"p{len(conversation.messages)}", "k"))
            reply.add(approvals.request(called, id=f"q{len(conversation.messages)}", policy_version="1"))

    return respond


def outputs(conversation):
    return [part.output for each in conversation.messages for part in each.parts if part.type == "tool_result"]


@on_a_loop
async def test_a_regenerated_reply_asks_anew():
    async with Threads(stores.MemoryStore(), booking(ran := [])) as threads:
        chat = await threads.new()
        await done(chat, chat.send("Book"))
        await done(chat, chat.decide("q1", approved=True, context="ann"))
        await done(chat, chat.regenerate())
        assert (ran, outputs(chat.conversation)) == (["ann"], [])
        await done(chat, chat.decide("q1", approved=False, reason="Too dear"))
        assert (ran, outputs(chat.conversation)) == (["ann"], ["Too dear"])


@pytest.mark.parametrize("action", ["edit", "regenerate"])
@on_a_loop
async def test_the_result_of_a_call_that_stays_is_in_every_version(action):
    async with Threads(stores.MemoryStore(), booking(ran := [])) as threads:
        chat = await threads.new()
        for text in "Book", "Wait":
            await done(chat, chat.send(text, id=text))
        await done(chat, chat.edit("Wait", "Hm", id="Hm"))
        await done(chat, chat.decide("q1", approved=True))
        await done(chat, chat.edit("Hm", "So", id="So") if action == "edit" else chat.regenerate())
        assert outputs(chat.conversation) == ["booked"]
        for index in 0, 1, 0:
            await chat.switch(chat.conversation.messages[2].id, index)
            assert (outputs(chat.conversation), history.check(chat.conversation), len(ran)) == (["booked"], [], 1)


@on_a_loop
async def test_a_stalled_reply_that_was_displaced_ends_in_its_own_version_and_claims_nothing():
    store, go_on, claims = stores.MemoryStore(), asyncio.Event(), []

    async def respond(conversation, reply):
        reply.add(called := call("p", "k"))
        reply.add(approvals.request(called, id="q", policy_version="1").replace(status="approved"))
        await go_on.wait()
        reply.text("Late")
        claims.append(await reply.claim("k", policy_version="1"))

    async with Threads(store, respond, **NEVER, lease_seconds=3600) as threads:
        chat = await threads.new()
        await chat.send("a", id="a")
        await until(
            lambda: approvals.pending(chat.conversation) == [] and len(chat.conversation.messages[1].parts) == 2
        )
        edit = api.ConversationMessage(id="b", role="user", parts=[])
        store.save(history.branch(history.recover(store.load(chat.id)), "a", edit), expected=stores.ANY)
        go_on.set()
        await chat.wait()
    saved = store.load(chat.id)
    assert ([each.id for each in saved.messages], claims) == (["b"], [])
    assert texts(history.switch(saved, "b", 0)) == ["a", "Late"]


@on_a_loop
async def test_a_request_that_is_retried_late_is_refused_in_any_version():
    async with Threads(stores.MemoryStore(), echo) as threads:
        chat = await threads.new()
        actions = lambda: chat.send("first", id="q1"), lambda: chat.edit("q1", "second", id="q2")
        for action in actions:
            await action()
            await chat.wait()
        for shown, index in ("q2", 1), ("q2", 0):
            await chat.switch(shown, index)
            for action in actions:
                with refused("duplicate_id"):
                    await action()


@on_a_loop
async def test_an_edit_may_pass_the_old_files_again():
    async with Threads(stores.MemoryStore(), echo) as threads:
        chat, image = await threads.new(), ImagePart(id="image", data=b"png")
        await chat.send("Look", image, id="q")
        await chat.wait()
        await chat.edit("q", "Look again", image)
        assert chat.conversation.messages[0].parts[1] == image


@on_a_loop
async def test_a_title_from_the_first_message_follows_it_and_a_chosen_one_stays():
    async with Threads(stores.MemoryStore(), echo) as threads:
        chat = await answered(threads, "My pin is 4321")
        await chat.edit(chat.conversation.messages[0].id, "Hello", id="q")
        await chat.wait()
        assert chat.conversation.metadata["title"] == "Hello"
        await chat.annotate(title="Chosen")
        await chat.switch("q", 0)
        assert chat.conversation.metadata["title"] == "Chosen"


@on_a_loop
async def test_the_responder_sees_an_edit_last_although_a_result_is_kept():
    async def respond(conversation, reply):
        await (booking if reply.decisions or len(conversation.messages) == 1 else echo)(conversation, reply)

    async def booking(conversation, reply):
        if reply.decisions:
            reply.result((await reply.claim("a", policy_version="1")).call_id, "booked")
        else:
            await Booking()(conversation, reply)

    async with Threads(stores.MemoryStore(), respond) as threads:
        chat = await answered(threads, "Book")
        for act in chat.send("Next", id="n"), chat.decide("ask-a", approved=True), chat.edit("n", "A hotel"):
            await act
            await chat.wait()
        assert [each.text for each in chat.conversation.messages[-3:]] == ["A hotel", "", "A hotel"]
