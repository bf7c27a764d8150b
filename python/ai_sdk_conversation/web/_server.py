"""Running the server, and stopping it without losing a reply."""

import asyncio
import os
import signal
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any

import uvicorn

from ..live import Responder, Threads
from ..stores import ConversationStore
from ._app import create_app
from ._login import Login

_PARTING_SECONDS = 2
"""How long a connection may stay open once the server stops."""


class UnsavedException(Exception):
    """The server has stopped, and a reply could not be saved."""


def serve(
    store: ConversationStore, name: str, respond: Responder | None, port: int, on_ready: Callable[[str], object]
) -> int:
    """Serves on loopback until a signal comes, and returns its number once the running replies are saved."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise OSError(f"port {port}: {reason}; choose another with --port") from error
    live, login = Threads(store, respond) if respond else None, Login()
    app = create_app(store, name, live, login, is_closing=lambda: server.should_exit)
    server: _Server = _Server(uvicorn.Config(app, log_level="warning", ws="none", lifespan="off", proxy_headers=False))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}{login.path}"
    with listener:
        return asyncio.run(server.until_signal(listener, live, lambda: on_ready(url)))


class _Server(uvicorn.Server):
    """Uvicorn's own handling knows no SIGHUP, skips the last saves at a second Ctrl-C, and only logs their failure."""

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield

    async def until_signal(self, listener: socket.socket, live: Threads | None, on_ready: Callable[[], object]) -> int:
        with _signals() as signalled:
            on_ready()
            serving = asyncio.create_task(self.serve([listener]))
            try:
                # The replies are saved before the requests are waited for, since a request may be waiting for one.
                async with live or nullcontext():
                    ends: list[asyncio.Future[Any]] = [serving, signalled]
                    await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
                    self.should_exit = True
            except Exception as error:
                raise UnsavedException(f"a reply could not be saved, and its end is lost: {error}") from error
            finally:
                await asyncio.wait([serving], timeout=_PARTING_SECONDS)
                for connection in list(self.server_state.connections):
                    connection.transport.abort()
                await serving
            return signalled.result()


@contextmanager
def _signals() -> Iterator[asyncio.Future[int]]:
    """Gives the number of the first signal. Later ones do nothing: a closing terminal sends two."""
    loop = asyncio.get_running_loop()
    signalled: asyncio.Future[int] = loop.create_future()
    terminals = [descriptor for descriptor in (1, 2) if os.isatty(descriptor)]

    def stop(number: int, _: object) -> None:
        # A terminal that has hung up fails every write, and a responder's `print` would then fail its reply.
        for descriptor in terminals:
            if not os.isatty(descriptor):
                _silence(descriptor)
        loop.call_soon_threadsafe(lambda: None if signalled.done() else signalled.set_result(number))

    with ExitStack() as stack:
        for name in "SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK":
            number = getattr(signal, name, None)
            is_nohup = name == "SIGHUP" and number and signal.getsignal(number) == signal.SIG_IGN
            if number and not is_nohup:
                stack.callback(signal.signal, number, signal.signal(number, stop))
        yield signalled
        # What a pipe's dead reader will never take must not decide the exit status.
        for stream in sys.stdout, sys.stderr:
            try:
                stream.flush()
            except OSError:
                _silence(stream.fileno())


def _silence(descriptor: int) -> None:
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), descriptor)
