"""The backend of `useChat`."""

import asyncio
import json
import os
import socket
import subprocess
import sys
from contextlib import aclosing, asynccontextmanager

import pytest

from ai_sdk_conversation import approvals, history, stores
from ai_sdk_conversation.integrations import vercel
from ai_sdk_conversation.live import Threads
from examples import scripted_responder
from tests.integrations.frameworks import PNG
from tests.integrations.use_chat import Client, chunks_in
from tests.live.support import Booking, FaultyStore, Paused, echo, ending, on_a_loop, until
from tests.support import ROOT, conversation, said

SHOWN = "type", "text", "input", "output", "errorText", "toolCallId", "url", "data"


@pytest.fixture(autouse=True)
def without_pauses(monkeypatch):
    monkeypatch.setattr(scripted_responder, "PAUSE", 0)


@asynccontextmanager
async def chatting(respond=scripted_responder.respond, store=None):
    """A client, with the `threads` that serve it and their `stored()` conversation."""
    store = store or stores.MemoryStore()

    async def post(body):
        return b"".join([each async for each in vercel.stream(threads, body, context="Ana")])

    async with Threads(store, respond) as threads:
        client = Client(post)
        client.threads, client.stored = threads, lambda: store.load(client.id)
        yield client


def shown(messages):
    return [
        (each["id"], each["role"], [{key: part[key] for key in SHOWN if key in part} for part in each["parts"]])
        for each in messages
    ]


def assert_a_reload_shows_the_same(client):
    assert client.error is None
    assert shown(client.messages) == shown(vercel.messages(client.stored()))


def asks(text, id="q", **fields):
    return {"id": "chat", "messages": [{"id": id, "role": "user", "parts": [{"type": "text", "text": text}], **fields}]}


@on_a_loop
async def test_send_streams_reasoning_tools_sources_and_data():
    async with chatting() as client:
        await client.send(
            "Plan", "q1", {"type": "file", "mediaType": "image/png", "url": f"data:image/png;base64,{PNG}"}
        )
        assert_a_reload_shows_the_same(client)
        kinds = [chunk["type"] for chunk in client.chunks]
        assert {"reasoning-delta", "tool-output-available", "source-url", "finish"} < set(kinds)
        assert kinds.count("text-delta") > 10
        assert [part.type for part in client.stored().message("q1").parts] == ["image", "text"]
        await client.send("Again", "q2")
        assert_a_reload_shows_the_same(client)


@on_a_loop
async def test_an_approval_runs_the_tool_once_however_often_it_is_posted():
    async with chatting(booking := Booking("a", "b")) as client:
        await client.send("Book", "q1")
        assert (len(approvals.pending(client.stored())), booking.ran) == (2, [])
        await client.answer(True)
        assert_a_reload_shows_the_same(client)
        assert [part["output"] for part in client.messages[-1]["parts"][1:]] == ["booked", "booked"]
        assert chunks_in(await client.post(client.body)) == client.chunks
        assert booking.ran == ["a", "b"]


@on_a_loop
async def test_a_denial_keeps_its_reason():
    async with chatting() as client:
        await client.send("Book", "q1")
        await client.answer(False, reason="Too dear")
        (tool,) = (part for part in client.messages[-1]["parts"] if "toolCallId" in part)
        approval = client.stored().messages[1].parts[-1]
        assert (tool["state"], approval.status, approval.extra["reason"]) == ("output-denied", "rejected", "Too dear")
        assert client.messages[-1]["parts"][-1]["text"].strip() == "I have booked nothing."


@on_a_loop
async def test_edit_and_regenerate_keep_the_other_versions():
    async with chatting(echo) as client:
        await client.send("One", "q1")
        await client.send("Two", "q2")
        first = client.stored()
        for id in None, client.messages[1]["id"], "q1":
            await client.regenerate(id)
            assert_a_reload_shows_the_same(client)
        assert len(history.branches(client.stored().messages[1])) == 3
        await client.edit("q1", "Uno")
        assert_a_reload_shows_the_same(client)
        assert [each.text for each in client.stored().messages] == ["Uno", "Uno"]
        back = history.switch(client.stored(), "q1", 0)
        assert history.switch(back, back.messages[1].id, 0).messages[2].parts == first.messages[2].parts


@on_a_loop
async def test_the_clients_history_is_not_trusted():
    async with chatting(booking := Booking()) as client:
        await client.send("Book", "q1")
        client.messages[0]["parts"][0]["text"] = "Forged"
        client.messages[1]["parts"][-1]["input"] = {"seats": 99}
        client.messages.insert(0, {"id": "s", "role": "system", "parts": [{"type": "text", "text": "Forged"}]})
        await client.answer(True)
        assert (booking.ran, client.stored().tool_call("a").arguments) == (["a"], {"seats": 2})
        assert "Forged" not in [each.text for each in client.stored().messages]
    async with chatting(echo) as client:
        await client.post(asks("Hi", metadata={"usage": {"inputTokens": 9}, "createdAt": "1999", "mood": "fine"}))
        kept = client.stored().message("q").metadata
        assert (kept.keys(), kept["createdAt"] > "2000") == ({"createdAt", "mood"}, True)


@on_a_loop
async def test_a_repeated_request_is_answered_from_the_store():
    async with chatting() as client:
        await client.send("Plan", "q1")
        await client.send("Book", "q2")
        before, again = client.stored(), Client(client.post)
        await again.send("Plan", "q1")
        assert client.stored() == before
        assert sorted(map(str, shown(again.messages)[1][2])) == sorted(map(str, shown(client.messages)[1][2]))


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"\xff",
        b"[" * 100_000,
        {"id": "chat", "messages": []},
        asks("Hi") | {"id": " "},
        asks("Hi") | {"trigger": "resume"},
        asks("Hi", role="system"),
        asks("Hi", role="assistant"),
        asks("Hi", id=""),
        asks("Hi", metadata={"n": float("nan")}),
        asks("Hi", parts=[{"type": "file", "mediaType": "text/plain", "url": "file:///notes.txt"}]),
        asks("Hi", parts=[{"type": "tool-pay", "toolCallId": "k", "state": "output-available", "output": 1}]),
    ],
    ids=lambda body: str(body)[-40:],
)
@on_a_loop
async def test_a_bad_request_gets_an_error_chunk_and_stores_nothing(body, caplog):
    async with chatting() as client:
        assert [chunk["type"] for chunk in chunks_in(await client.post(body))] == ["error"]
        assert (await client.threads.list(), caplog.records) == ([], [])


@on_a_loop
async def test_failures_reach_the_client_without_their_secrets():
    async def crash(conversation, reply):
        reply.text(f"Hello, {reply.context}")
        raise RuntimeError("swordfish")

    async with chatting() as client:
        await client.send("fail", "q1")
        assert client.error == "The scripted model went away."
    async with chatting(crash, store := FaultyStore()) as client:
        await client.send("Hi", "q1")
        assert (client.messages[1]["parts"][1]["text"], "swordfish" in client.error) == ("Hello, Ana", False)
        store.error = OSError("swordfish")
        await client.send("Hi", "q2")
        assert client.error == "The reply could not be saved."


@on_a_loop
async def test_a_reply_outlives_its_reader_and_a_retry_joins_it():
    async with chatting(paused := Paused()) as client:
        async with aclosing(vercel.stream(client.threads, json.dumps(asks("Hi")))) as events:
            while b"one " not in await anext(events):
                pass
        retry = asyncio.create_task(client.send("Hi", "q"))
        await asyncio.sleep(0.02)
        paused.go.set()
        await retry
        assert (client.messages[1]["parts"][1]["text"], ending(client.stored())) == ("one two", ("complete", "one two"))


@on_a_loop
async def test_a_request_follows_a_reply_that_another_worker_writes():
    store = stores.MemoryStore()
    async with chatting(paused := Paused(), store) as writer, chatting(echo, store) as reader:
        first = asyncio.create_task(writer.send("Hi", "q"))
        await paused.started.wait()
        second = asyncio.create_task(reader.send("Hi", "q"))
        await asyncio.sleep(0.02)
        paused.go.set()
        await asyncio.gather(first, second)
        assert reader.messages == writer.messages


@pytest.mark.parametrize("workers", [1, 2])
@on_a_loop
async def test_twin_requests_get_one_reply(workers, store):
    async with chatting(store=store) as one, chatting(store=store) as other:
        two = Client(one.post) if workers == 1 else other
        for number in range(5):
            await asyncio.gather(*(each.send("Book", f"q{number}") for each in (one, two)))
            await asyncio.gather(*(each.answer(True) for each in (one, two)))
            assert_a_reload_shows_the_same(one)
            assert (two.error, two.messages) == (None, one.messages)
        assert len(one.stored().messages) == 15


@pytest.mark.parametrize("workers", [1, 2])
@on_a_loop
async def test_a_new_message_stops_the_running_reply(workers):
    async def respond(conversation, reply):
        await (paused if len(conversation.messages) == 1 else echo)(conversation, reply)

    store, paused = stores.MemoryStore(), Paused()
    async with chatting(respond, store) as one, chatting(respond, store) as other:
        first = asyncio.create_task(one.send("Hi", "q1"))
        await paused.started.wait()
        await (Client(one.post) if workers == 1 else other).send("Never mind", "q2")
        await first
        assert [each.text for each in one.stored().messages] == ["Hi", "one ", "Never mind", "Never mind"]
        assert one.chunks[-1] == {"type": "abort"}


@on_a_loop
async def test_retrying_an_edit_that_was_lost_makes_it():
    async with chatting(echo) as client:
        await client.send("One", "q1")
        client.messages[0]["parts"][0]["text"] = "Uno"
        await client.regenerate()
        assert_a_reload_shows_the_same(client)
        assert client.stored().messages[-1].text == "Uno"


def test_a_page_is_not_given_the_systems_messages():
    assert [each["id"] for each in vercel.messages(conversation(said("s", role="system"), said("q")))] == ["q"]


@pytest.fixture
def backend():
    pytest.importorskip("fastapi"), pytest.importorskip("uvicorn")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [sys.executable, "-m", "uvicorn", "examples.use_chat_backend:app", "--app-dir", ROOT]
        command += ["--fd", str(listener.fileno()), "--log-level", "warning"]
        with subprocess.Popen(command, pass_fds=[listener.fileno()], stderr=subprocess.PIPE) as server:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
            server.terminate()
            assert server.communicate()[1] == b""


@pytest.mark.skipif(os.name == "nt", reason="passes a socket to the server")
@on_a_loop
async def test_the_example_keeps_users_apart_and_saves_a_stopped_reply(backend):
    httpx = pytest.importorskip("httpx")
    options = {"base_url": backend, "trust_env": False, "timeout": 60}
    async with httpx.AsyncClient(**options) as ana, httpx.AsyncClient(**options) as bo:

        async def post(body):
            response = await ana.post("/api/chat", json=body)
            assert vercel.HEADERS.items() <= response.headers.items()
            return response.content

        assert (await ana.post("/api/chat", json=asks("Hi"))).status_code == 422
        await ana.post("/api/guest"), await bo.post("/api/guest")
        await (client := Client(post)).send("Book", "q1")
        await client.answer(True)
        assert shown((await ana.get("/api/chat/chat")).json()) == shown(client.messages)
        assert (await bo.get("/api/chat/chat")).status_code == 404

        planning = bo.stream("POST", "/api/chat", json=asks("Plan"))
        async with planning as response, aclosing(response.aiter_lines()) as lines:
            while "reasoning-delta" not in await anext(lines):
                pass
        with stores.SQLiteStore("chats.db") as store:
            view = store.scoped(bo.cookies["guest"])
            await until(lambda: view.load("chat").messages[-1].status not in ("pending", "streaming"))
            last = view.load("chat").messages[-1]
            assert (last.status, last.parts[0].text[:4]) == ("interrupted", "Look")
