"""A server, a browser and a responder that the tests of `aiconv serve` share."""

import asyncio
import http.client
import json
import shutil
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

import ai_sdk_conversation as api
from ai_sdk_conversation import live, stores
from tests.support import ROOT, document, said

for _package in "starlette", "uvicorn", "jinja2", "markdown_it":
    pytest.importorskip(_package)

from ai_sdk_conversation.web._app import create_app  # noqa: E402
from ai_sdk_conversation.web._login import Login  # noqa: E402
from ai_sdk_conversation.web._views import token_of  # noqa: E402

COMMAND = [sys.executable, "-m", "ai_sdk_conversation", "serve"]
LIVE = ("--responder", "held:respond")
PATIENCE = 60
PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="

# "Hold NAME" writes half a reply, and the rest once the file NAME exists. Anything else plays the example's script.
RESPONDER = """
import asyncio, os
import scripted_responder

scripted_responder.PAUSE = 0

async def respond(conversation, reply):
    word, _, name = conversation.messages[-1].text.partition(" ")
    if word != "Hold":
        return await scripted_responder.respond(conversation, reply)
    reply.text("First half.")
    while not os.path.exists(name):
        await asyncio.sleep(0.02)
    reply.text(" Second half.")
"""


def path_of(id):
    return f"/t/{token_of(id)}"


def thread(id, *texts, **fields):
    return api.Conversation(id=id, messages=[said(f"m{n}", text) for n, text in enumerate(texts)], **fields)


def save(address, *conversations):
    with stores.open_store(str(address)) as store:
        for conversation in conversations:
            store.save(conversation)


def stored(address):
    with stores.open_store(str(address)) as store:
        return [store.load(summary.id) for summary in store.list()]


@contextmanager
def refusing_saves(path):
    """A SQLite store can be read, and fails every save."""
    with closing(sqlite3.connect(path, timeout=PATIENCE, isolation_level=None)) as database:
        database.execute("CREATE TRIGGER no BEFORE INSERT ON aiconv_messages BEGIN SELECT RAISE(FAIL, 'no room'); END")
        yield
        database.execute("DROP TRIGGER no")


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode()


class Server:
    """`aiconv serve` in a process of its own, which works in `folder`. Its requests carry a login."""

    def __init__(self, folder: Path, *arguments, port=0, prefix=()):
        self.folder, self._log = folder, folder / "server.log"
        (folder / "held.py").write_text(RESPONDER)
        shutil.copy(ROOT / "examples" / "scripted_responder.py", folder)
        with self._log.open("w") as log:
            command = [*prefix, *COMMAND, *map(str, arguments), "--port", str(port)]
            self.process = subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=log, text=True)
        self.announcement = self.process.stdout.readline()
        assert self.announcement, self.log
        self.printed = self.announcement.split()[-1]
        self.url = self.printed.rpartition("/")[0]
        self.port = int(self.url.rpartition(":")[2])
        self.login_path = self.printed.removeprefix(self.url)
        self.cookie = ""
        self.cookie = self.log_in()

    def log_in(self):
        """Returns the cookie of a new visitor."""
        return self.get(self.login_path, Cookie="").headers["set-cookie"].partition(";")[0]

    @property
    def log(self):
        return self._log.read_text()

    def request(self, method, path, body=None, **headers):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)) as connection:
            connection.request(method, path, body, {"Cookie": self.cookie} | headers)
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())

    def get(self, path, **headers):
        return self.request("GET", path, **headers)

    def post(self, path, **fields):
        return self.request("POST", path, json.dumps(fields), Origin=self.url)

    def begin_post(self, path, rest):
        """Returns a socket that has sent the start of a request, and then `rest`."""
        connection = socket.create_connection(("127.0.0.1", self.port), PATIENCE)
        start = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nOrigin: http://localhost\r\nCookie: {self.cookie}\r\n"
        connection.sendall((start + rest).encode())
        return connection

    def new(self, **headers):
        """Presses New, and returns the thread's path."""
        return json.loads(self.request("POST", "/new", Origin=self.url, **headers).body)["url"]

    def stop(self):
        self.process.terminate()
        return self.process.wait(PATIENCE)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self.process.stdout.close()


async def silent(conversation, reply):
    pass


class Site:
    """The app in this process, with no socket, and a visitor who has logged in."""

    def __init__(self, store, respond=None):
        login, self._cookie = Login(), ""
        self._app = create_app(store, "test", respond and live.Threads(store, respond), login)
        self._cookie = self.get(login.path).headers["set-cookie"]

    def get(self, url):
        return asyncio.run(self.fetch(url))

    async def fetch(self, url):
        sent = []

        async def receive():
            return {"type": "http.request"}

        async def send(message):
            sent.append(message)

        path, _, query = url.partition("?")
        scope = {"type": "http", "method": "GET", "path": path, "query_string": query.encode()}
        await self._app(
            scope | {"headers": [(b"host", b"localhost"), (b"cookie", self._cookie.encode())]}, receive, send
        )
        headers = {name.decode(): value.decode() for name, value in sent[0]["headers"]}
        return Answer(sent[0]["status"], headers, b"".join(message.get("body", b"") for message in sent))


def site_of(conversation, respond=silent):
    store = stores.MemoryStore()
    store.save(conversation)
    return Site(store, respond)


def html_of(conversation, rest="", respond=silent):
    answer = site_of(conversation, respond).get(path_of(conversation.id) + rest)
    assert answer.status == 200
    return answer.text


def with_parts(*parts, **fields):
    numbered = [part | {"id": f"p{number}"} for number, part in enumerate(parts)]
    return api.loads(json.dumps(document(*numbered) | fields))


def every_part(text, url):
    """A conversation with `text` in every free field of every type of part, and `url` wherever one can go."""
    tree, remote = {text: text}, {"kind": "url", "url": url}
    held = {"kind": "provider_reference", "namespace": text, "id": text}
    inline = {"kind": "bytes", "base64": PNG}
    artifact = dict.fromkeys(["artifactId", "title", "content", "language", "summary"], text) | {"url": url}
    step = dict.fromkeys(["stepId", "title", "detail", "summary"], text)
    run = dict.fromkeys(["runId", "goal", "agentName", "pendingPrompt", "error"], text)
    run |= {"steps": [step], "pendingSuggestions": [text]}
    items = [
        {"type": "text", "text": text},
        {"type": "image", "data": remote, "mediaType": text, "filename": text},
        {"type": "file", "data": inline, "mediaType": text, "filename": text},
        {"type": "image", "data": inline, "filename": text},
        tree,
    ]
    of_call = {"callId": text, "toolName": text}
    parts = [
        {"type": "tool_result", **of_call, "output": tree, "isError": True, "executionDeniedReason": text},
        {"type": "text", "text": f"{text}\n\n[link]({url}) ![image]({url}) <{url}>\n\n```{text}\n{text}\n```"},
        {"type": "text", "text": text, "x-bit": {"~": {"kind": ["", "code"]}}},
        {"type": "reasoning", "text": text, "signature": text},
        {"type": "redacted_reasoning", "data": inline},
        {"type": "image", "uri": url, "mimeType": text},
        {"type": "image", "data": inline},
        {"type": "file", "uri": url, "mimeType": text, "name": text},
        {"type": "file", "data": inline, "mimeType": "image/png", "name": text},
        {"type": "file", "data": inline, "mimeType": text, "name": text},
        {"type": "reasoning_file", "data": held, "mimeType": text, "name": text},
        {"type": "source", "uri": url, "title": text, "sourceId": text},
        {"type": "source-document", "mediaType": text, "title": text, "name": text},
        {"type": "tool_call", "callId": text, "name": text, "arguments": tree},
        {"type": "approval", **of_call, "status": "pending", "approvalId": text},
        {"type": "approval", **of_call, "status": "pending"},
        {"type": "tool_result", **of_call, "output": items, "isError": False, "outputKind": "content"},
        {"type": "x-artifact", "data": artifact},
        {"type": "x-artifact", "data": artifact | {"version": 2, "kind": text}},
        {"type": "x-agent-run", "data": run},
        {"type": "opaque", "provider": text, "raw": {"type": text}},
        {"type": text, text: text},
    ]
    message = {"id": f"message {text}", "role": "assistant", "status": "pending_approval"}
    message["metadata"] = {"model": text, "error": {"message": text}}
    message["parts"] = [part | {"id": f"{text}{number}"} for number, part in enumerate(parts)]
    document = {"schemaVersion": 1, "id": text + url, "metadata": {"title": text}, "messages": [message]}
    document |= {"x-artifacts": [artifact | {"artifactId": "loose"}], "x-agent-runs": [run | {"runId": "loose"}]}
    return api.loads(json.dumps(document))
