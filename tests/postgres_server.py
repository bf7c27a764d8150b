"""A PostgreSQL server of our own for tests and benchmarks, in a temporary folder and on a Unix socket only."""

import glob
import os
import re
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


def _pgbouncer():
    return shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer")


def lacking_pooler():
    return None if _pgbouncer() else "PgBouncer is not installed"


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


class _Program:
    """A server of ours, which answers on a socket in its folder."""

    def __init__(self, folder, command):
        self.folder, self._command, self._process = folder, command, None
        self.url = f"postgresql://postgres:{PASSWORD}@/postgres?host={quote(folder)}"

    def start(self):
        import psycopg

        log = Path(self.folder, "log")
        with log.open("ab") as output:
            how = {"cwd": self.folder, "stdout": output, "stderr": output, **give_to_server(self.folder)}
            self._process = subprocess.Popen(self._command, **how)
        deadline = time.monotonic() + 120
        while self._process.poll() is None and time.monotonic() < deadline:
            try:
                return execute(self.url, "SELECT 1")
            except psycopg.OperationalError:
                time.sleep(0.05)
        raise RuntimeError(log.read_text())

    def stop(self, how):
        if self._process:
            self._process.send_signal(how)
            self._process.wait()


class Server(_Program):
    def __init__(self, folder, settings):
        options = [f"--{setting}" for setting in ("listen_addresses=", *settings)]
        super().__init__(folder, [_programs() / "postgres", "-D", Path(folder, "data"), "-k", folder, *options])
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
        create = [_programs() / "initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale"]
        made = subprocess.run([*create, "--no-sync"], cwd=folder, capture_output=True, **give_to_server(folder))
        if made.returncode:
            raise RuntimeError(made.stderr.decode())
        server = Server(folder, settings)
        try:
            server.start()
            yield server
        finally:
            server.stop(signal.SIGQUIT)


@contextmanager
def pooler(server, *, size):
    """The URL of a PgBouncer in transaction mode before this server. It drops a URL's `options`, as many do."""
    version = subprocess.run([_pgbouncer(), "--version"], capture_output=True, text=True).stdout
    can_prepare = tuple(map(int, re.search(r"(\d+)\.(\d+)", version).groups())) >= (1, 21)
    with tempfile.TemporaryDirectory(prefix="pool-") as folder:
        settings = [
            "[databases]",
            f"* = host={server.folder} user=postgres",
            "[pgbouncer]",
            f"unix_socket_dir = {folder}",
            "listen_port = 5432",
            "auth_type = any",
            "pool_mode = transaction",
            f"default_pool_size = {size}",
            "server_round_robin = 1",
            "ignore_startup_parameters = options",
            *["max_prepared_statements = 0"] * can_prepare,
        ]
        Path(folder, "pool.ini").write_text("\n".join(settings) + "\n")
        program = _Program(folder, [_pgbouncer(), "pool.ini"])
        try:
            program.start()
            yield program.url
        finally:
            program.stop(signal.SIGKILL)
