import os
import socket
from collections.abc import Callable

import uvicorn

from ..live import Responder
from ..stores import ConversationStore
from ._app import create_app


def serve(
    store: ConversationStore, name: str, respond: Responder | None, port: int, on_ready: Callable[[str], object]
) -> None:
    """Serves on loopback until a signal comes."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise OSError(f"port {port}: {reason}; choose another with --port") from error
    with listener:
        app = create_app(store, name, respond, is_closing=lambda: server.should_exit)
        config = uvicorn.Config(app, log_level="warning", ws="none", proxy_headers=False, timeout_graceful_shutdown=5)
        server: uvicorn.Server = uvicorn.Server(config)
        on_ready(f"http://127.0.0.1:{listener.getsockname()[1]}/")
        server.run([listener])
