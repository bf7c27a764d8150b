"""However the server is told to stop, its running replies are saved."""

import json
import os
import re
import signal
import subprocess
import sys
import time
import urllib.request

import pytest

from tests.web.support import COMMAND, LIVE, PATIENCE, refusing_saves, stored

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")

# The tests may themselves be running under nohup.
HEARING = "import os, signal, sys; signal.signal(signal.SIGHUP, signal.SIG_DFL); os.execv(sys.argv[1], sys.argv[1:])"
CHATTY = """
import asyncio

async def respond(conversation, reply):
    reply.text("First half.")
    try:
        await asyncio.Event().wait()
    finally:
        print("Stopped", flush=True)
        reply.text(" Stopped.")
"""


def replying(serve, prefix=(sys.executable, "-c", HEARING)):
    server = serve("chats.db", *LIVE, prefix=prefix)
    path = server.new()
    assert server.post(f"{path}/send", text="Hold go").status == 200
    return server, path


def last_message(folder):
    message = stored(folder / "chats.db")[0].messages[-1]
    return message.text, message.status


@pytest.mark.parametrize("names", ["SIGHUP", "SIGINT", "SIGTERM", "SIGINT SIGINT"])
def test_a_signal_saves_the_reply_as_interrupted(serve, tmp_path, names):
    server, _ = replying(serve)
    for name in names.split():
        server.process.send_signal(number := signal.Signals[name])
        time.sleep(0.02)  # two that are pending together count as one
    assert (server.process.wait(PATIENCE), server.log) == (128 + number, "")
    assert last_message(tmp_path) == ("First half.", "interrupted")


def test_a_request_that_never_ends_does_not_hold_it_up(serve, tmp_path):
    server, path = replying(serve)
    with server.begin_post(f"{path}/send", "Content-Length: 10\r\n\r\n{"):
        assert server.get("/").status == 200
        assert (server.stop(), server.log) == (143, "")
    assert last_message(tmp_path) == ("First half.", "interrupted")


def test_nohup_is_respected(serve, tmp_path):
    server, _ = replying(serve, prefix=["nohup"])
    server.process.send_signal(signal.SIGHUP)
    assert server.get("/").status == 200
    assert server.stop() == 143


def test_a_last_save_that_fails_is_reported(serve, tmp_path):
    server, _ = replying(serve)
    with refusing_saves(tmp_path / "chats.db"):
        assert server.stop() == 2
    assert re.search("aiconv: a reply could not be saved.*no room", server.log)
    assert "Traceback" not in server.log


def test_the_reply_is_saved_when_the_terminal_is_gone(tmp_path):
    (tmp_path / "chatty.py").write_text(CHATTY)
    ours, theirs = os.openpty()
    in_terminal = [sys.executable, "-c", f"import os; os.login_tty({theirs}); {HEARING}"]
    command = [*in_terminal, *COMMAND, "chats.db", "--port", "0", "--responder", "chatty:respond"]
    with subprocess.Popen(command, cwd=tmp_path, pass_fds=[theirs]) as process:
        try:
            os.close(theirs)
            with open(ours) as terminal:
                printed = terminal.readline().split()[-1]
                origin = printed.rpartition("/")[0]
                browser = urllib.request.build_opener(
                    urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
                )
                browser.addheaders = [("Origin", origin)]
                browser.open(printed).close()
                with browser.open(f"{origin}/new", b"{}") as answer:
                    browser.open(f"{origin}{json.load(answer)['url']}/send", b'{"text": "Hi"}').close()
            assert process.wait(PATIENCE) == 129
        finally:
            process.kill()
    assert last_message(tmp_path) == ("First half. Stopped.", "interrupted")
