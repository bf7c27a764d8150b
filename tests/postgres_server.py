"""A PostgreSQL server of our own for tests and benchmarks, in a temporary folder and on a Unix socket only."""

import glob
import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from unittest import mock
from urllib.parse import quote

PASSWORD = "s3cret"
"""In every URL, though the server asks for none."""


def _programs():
    found = [*glob.glob("/usr/lib/postgresql/*/bin/initdb"), shutil.which("initdb")]
    return next((Path(path).resolve().parent for path in found if path), None)


def lacking():
    """Why no server can be started here, if none can."""
    if os.name != "posix" or not _programs():
        return "PostgreSQL's server is not installed"
    if not (find_spec("psycopg") and find_spec("psycopg_pool")):
        return "the postgres extra is not installed"
    return None


def give_to_server(folder):
    """PostgreSQL refuses to run as root. Returns the keywords with which `subprocess` runs it."""
    if os.geteuid():
        return {}
    shutil.chown(folder, "postgres")
    return {"user": "postgres"}


class Server:
    def __init__(self, folder):
        self.url = f"postgresql://postgres:{PASSWORD}@/postgres?host={quote(folder)}"
        self._numbers = count()

    def new_url(self, *settings):
        """An empty schema, which is much quicker to make than a database."""
        schema = f"store_{next(self._numbers)}"
        execute(self.url, f"CREATE SCHEMA {schema}")
        options = " ".join(f"-c{setting}" for setting in (f"search_path={schema}", *settings))
        return f"{self.url}&options={quote(options)}"


def execute(url, statement, parameters=None):
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement, parameters)
        return cursor.fetchall() if cursor.description else []


@contextmanager
def running(*settings):
    # libpq's variables could lead a connection to somebody's real server.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
    with tempfile.TemporaryDirectory(prefix="pg-") as folder, mock.patch.dict(os.environ, environment, clear=True):
        data, log = Path(folder, "data"), Path(folder, "log")
        with log.open("wb") as output:
            how = {"cwd": folder, "stdout": output, "stderr": output, **give_to_server(folder)}
            create = [_programs() / "initdb", "-D", data, "-U", "postgres", "-A", "trust", "-E", "UTF8"]
            if subprocess.run([*create, "--no-locale", "--no-sync"], **how).returncode:
                raise RuntimeError(log.read_text())
            options = [f"--{setting}" for setting in ("listen_addresses=", *settings)]
            process = subprocess.Popen([_programs() / "postgres", "-D", data, "-k", folder, *options], **how)
        try:
            server = Server(folder)
            _await_start(server, process, log)
            yield server
        finally:
            process.send_signal(signal.SIGQUIT)
            process.wait()


def _await_start(server, process, log):
    import psycopg

    deadline = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        try:
            return execute(server.url, "SELECT 1")
        except psycopg.OperationalError:
            time.sleep(0.05)
    raise RuntimeError(log.read_text())
