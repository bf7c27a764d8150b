"""The example responders. The real `openai` client talks to a stand-in server on loopback."""

import json
import runpy
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from ai_sdk_conversation.live import Threads
from ai_sdk_conversation.stores import MemoryStore
from tests.live.support import HANG_SECONDS, answered, ending, on_a_loop, started, until
from tests.support import ROOT


class StandIn(BaseHTTPRequestHandler):
    """Acts on the last message: "refuse" is an HTTP error, "decline" a refusal, "hang" and "cut" never finish,
    and "length" and "content_filter" finish for that reason.
    """

    def do_POST(self):
        self.server.requests.append(request := json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        wish = json.dumps(request["messages"][-1])
        self.send_response(400 if "refuse" in wish else 200)
        self.send_header("Content-Type", "application/json" if "refuse" in wish else "text/event-stream")
        self.end_headers()
        if "refuse" in wish:
            self.wfile.write(b'{"error":{"message":"no such model"}}')
            return
        self.chunk({"role": "assistant", "content": None})
        self.chunk({"refusal" if "decline" in wish else "content": "Olá "})
        if "hang" in wish:
            self.connection.settimeout(HANG_SECONDS)
            self.rfile.read()
            self.server.hung_up.set()
        elif reason := next((each for each in ("length", "content_filter") if each in wish), None):
            self.chunk(None, finish_reason=reason)
        elif "cut" not in wish:
            self.chunk(None)
            self.chunk({"content": "\ud83d"})
            self.chunk({"content": "\ude00"}, finish_reason="stop")
            self.wfile.write(b"data: [DONE]\n\n")

    def chunk(self, delta, finish_reason=None):
        choices = [{"index": 0, "delta": delta, "finish_reason": finish_reason}]
        chunk = {"id": "1", "object": "chat.completion.chunk", "created": 0, "model": "m", "choices": choices}
        self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.requests, server.hung_up = [], threading.Event()
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "none")
        monkeypatch.setenv("OPENAI_MODEL", "stand-in")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        (thread := threading.Thread(target=server.serve_forever, args=[0.01])).start()
        yield server
        server.shutdown()
        thread.join()


@pytest.fixture
def respond(server):
    pytest.importorskip("openai")
    return runpy.run_path(ROOT / "examples" / "openai_responder.py")["respond"]


@on_a_loop
async def test_openai_streams_a_reply_and_is_sent_the_history(server, respond):
    async with Threads(store := MemoryStore(), respond) as threads:
        chat = await answered(threads)
        await chat.send("Again")
        await chat.wait()
    assert ending(store.load(chat.id)) == ("complete", "Olá 😀")
    request = server.requests[-1]
    assert request["model"] == chat.conversation.messages[-1].metadata["model"] == "stand-in"
    assert [message["role"] for message in request["messages"]] == ["user", "assistant", "user"]


@pytest.mark.parametrize(
    ("wish", "expected"),
    [
        ("refuse", ("failed", "")),
        *((wish, ("failed", "Olá ")) for wish in ("cut", "length", "content_filter")),
        ("decline", ("complete", "Olá 😀")),
    ],
)
@on_a_loop
async def test_openai_endings_are_stored_as_what_they_are_and_the_thread_goes_on(respond, wish, expected):
    async with Threads(MemoryStore(), respond) as threads:
        chat = await answered(threads, wish)
        assert ending(chat.conversation) == expected
        await chat.send("Again")
        await chat.wait()
        assert ending(chat.conversation) == ("complete", "Olá 😀")


@on_a_loop
async def test_stopping_hangs_up_on_openai(server, respond):
    async with Threads(MemoryStore(), respond) as threads:
        chat = await started(threads, "hang")
        await until(lambda: chat.conversation.messages[-1].text)
        await chat.stop()
        await until(server.hung_up.is_set)
        assert ending(chat.conversation) == ("interrupted", "Olá ")


@pytest.mark.parametrize(("wish", "status"), [("plan", "complete"), ("book", "pending_approval"), ("fail", "failed")])
@on_a_loop
async def test_the_scripted_scenes(wish, status):
    respond = runpy.run_path(ROOT / "examples" / "scripted_responder.py")["respond"]
    respond.__globals__["PAUSE"] = 0
    async with Threads(MemoryStore(), respond) as threads:
        assert ending((await answered(threads, wish)).conversation)[0] == status
