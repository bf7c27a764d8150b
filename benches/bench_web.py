"""Opening a long thread must not cost much more than opening a short one."""

import asyncio
from functools import partial

import pytest

import ai_sdk_conversation as api
from ai_sdk_conversation import stores

from .measure import fastest

TEXT = "Take the **09:30** on Saturday, and you are in Porto for lunch.\n\n- The river\n- The `IC 721` back\n" * 4


def thread(id, length):
    messages = [
        api.ConversationMessage(
            id=f"m{number}", role=("user", "assistant")[number % 2], parts=[api.TextPart(id=f"p{number}", text=TEXT)]
        )
        for number in range(length)
    ]
    return api.Conversation(id=id, messages=messages)


async def get(app, url, cookie=b""):
    """Returns the answer's headers."""
    headers = {}

    async def receive():
        return {"type": "http.request"}

    async def send(message):
        assert message.get("status", 200) < 400
        headers.update(message.get("headers", ()))

    path, _, query = url.partition("?")
    scope = {"type": "http", "method": "GET", "path": path, "query_string": query.encode()}
    await app(scope | {"headers": [(b"host", b"localhost"), (b"cookie", cookie)]}, receive, send)
    return headers


def test_opening_a_long_thread(report, scale, rounds, tmp_path):
    for package in "starlette", "jinja2", "markdown_it":
        pytest.importorskip(package)
    from ai_sdk_conversation.web._app import create_app
    from ai_sdk_conversation.web._login import Login
    from ai_sdk_conversation.web._views import token_of

    lengths = {"short": 50, "long": max(round(5000 * scale), 50)}
    with stores.open_store(str(tmp_path / "chats.db")) as store, asyncio.Runner() as runner:
        for id, length in lengths.items():
            store.save(thread(id, length))
        login = Login()
        app = create_app(store, "chats.db", None, login)
        cookie = runner.run(get(app, login.path))[b"set-cookie"]

        def open_thread(id):
            runner.run(get(app, f"/t/{token_of(id)}", cookie))

        short, long = fastest(*(partial(open_thread, id) for id in lengths), rounds=rounds + 1)
    # Both render 50 messages, and rendering them all would cost about 100x. Loading the other 4,950 from the store
    # may cost as much again as the page, and no more.
    report.target(
        f"Time to serve a thread of {lengths['long']:,} messages, over one of 50", long / short, "x", at_most=2
    )
