"""A SQLite store's file: its mode, its journal, its locks, and reading it without the right to write."""

import os
import shutil
import signal
import sqlite3
import stat
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from ai_sdk_conversation import stores
from ai_sdk_conversation.stores import _sqlite_connection, _sqlite_readonly
from tests.stores.support import chat, exit_code, forked, forks, ids, sql
from tests.support import DATA, said

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes and signals")


def modes(folder="."):
    return {path.name: stat.S_IMODE(path.stat().st_mode) for path in Path(folder).iterdir()}


def journal_mode(path):
    return sql(path, "PRAGMA journal_mode")[0][0]


@pytest.fixture
def open_umask():
    old = os.umask(0)
    yield
    os.umask(old)


@posix
@pytest.mark.parametrize("name", ["chats.db", "link.db"])
def test_a_new_file_and_its_log_are_private(open_umask, name):
    os.symlink("chats.db", "link.db")
    with stores.SQLiteStore(name) as store:
        store.save(chat())
        assert modes() == dict.fromkeys(["link.db", "chats.db", "chats.db-wal", "chats.db-shm"], 0o600)


@posix
def test_an_existing_file_keeps_its_mode(open_umask):
    Path("chats.db").touch(0o660)
    with stores.SQLiteStore("chats.db") as store:
        store.save(chat())
        assert set(modes().values()) == {0o660}


def test_a_file_that_is_no_database_is_damaged_and_left_alone():
    (path := Path("chats.db")).write_bytes(b"Mine" * 1000)
    with pytest.raises(stores.DamagedException, match=r"chats\.db"):
        stores.open_store(path)
    assert path.read_bytes() == b"Mine" * 1000


def test_a_store_logs_ahead_and_waits_for_the_disk():
    with stores.SQLiteStore("chats.db") as store:
        assert (journal_mode("chats.db"), store._database.writer.rows("PRAGMA synchronous")) == ("wal", [(2,)])


def test_a_copy_is_untouched_by_reading_and_logs_ahead_from_its_first_save():
    with stores.SQLiteStore("chats.db") as store:
        store.save(chat())
    sql("chats.db", "VACUUM INTO 'copy.db'")
    before = Path("copy.db").read_bytes()
    with stores.SQLiteStore("copy.db") as store:
        assert ids(store) == ["chat"]
    assert Path("copy.db").read_bytes() == before
    with stores.SQLiteStore("copy.db") as store:
        store.save(chat("new"))
        assert (journal_mode("copy.db"), ids(store)) == ("wal", ["new", "chat"])


@pytest.mark.parametrize(("mode", "synchronous"), [("delete", 3), ("wal", 2)])
def test_an_apps_database_keeps_its_journal_mode(mode, synchronous):
    sql("app.db", f"PRAGMA journal_mode = {mode}")
    sql("app.db", "CREATE TABLE users (name)")
    with stores.SQLiteStore("app.db") as store:
        store.save(chat())
        assert store.delete("chat")
        assert store._database.writer.rows("PRAGMA synchronous") == [(synchronous,)]
    assert journal_mode("app.db") == mode


def test_finding_scopes_takes_no_step_for_each_thread_or_for_scopes_elsewhere():
    def steps():
        taken = []
        store._database.reader.opened().set_progress_handler(lambda: taken.append(1), 1)
        assert (team.scopes(), team.faults()) == (["ann", "bob"], ())
        return len(taken)

    with stores.SQLiteStore("chats.db") as store:
        team = store.scoped("team")
        for view in (team.scoped("ann"), team.scoped("bob"), store.scoped("z")):
            view.save(chat())
        few = steps()
        for number in range(30):
            for view in (team, team.scoped("ann"), store.scoped(f"a{number}"), store.scoped(f"z{number}")):
                view.save(chat(str(number)))
        assert steps() <= few


@pytest.fixture(params=["a writer", "a writer in an app's database", "a reader in an app's database"])
def held_up(request):
    """A store whose saves wait for another connection, an event for when one has begun to, and that connection."""
    if "app" in request.param:
        sql("chats.db", "CREATE TABLE users (name)")
    with stores.SQLiteStore("chats.db") as store, closing(sqlite3.connect("chats.db")) as other:
        store.save(chat())
        other.execute("BEGIN IMMEDIATE" if "writer" in request.param else "BEGIN")
        other.execute("SELECT * FROM aiconv_threads").fetchall()
        store._database.writer.opened().set_trace_callback(lambda _: waiting.set())
        waiting = threading.Event()
        yield store, waiting, other


def test_a_save_that_waits_holds_up_no_load(held_up):
    store, waiting, other = held_up
    with ThreadPoolExecutor() as pool:
        saving = pool.submit(store.save, chat("new"))
        assert waiting.wait(60)
        assert (store.load("chat"), ids(store), saving.done()) == (chat(), ["chat"], False)
        other.rollback()
        saving.result()
    assert ids(store) == ["new", "chat"]


@posix
def test_ctrl_c_ends_a_save_that_waits(held_up):
    store, _, other = held_up
    store._database.writer.opened().set_trace_callback(None)  # Python would drop an exception raised in it
    old = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):  # noqa: PT012
            threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
            store.save(chat("new"))
    finally:
        signal.signal(signal.SIGINT, old)
    other.rollback()
    store.save(chat("new"), expected=None)


def test_a_save_gives_up_in_the_end(held_up, monkeypatch):
    monkeypatch.setattr(_sqlite_connection, "PATIENCE_SECONDS", 0)
    with pytest.raises(stores.StoreException, match="locked"):
        held_up[0].save(chat("new"))


def without_privileges(test):
    """Runs in a child that file modes bind, in a folder of its own, with the first release's store as `chats.db`."""

    def run(folder):
        os.chdir(folder)
        stores.MemoryStore().save(chat("chat", "Loads the codecs, which another user may be unable to"))
        Path("chats.db").write_bytes((DATA / "stores-0.1.0" / "chats.db").read_bytes())
        if os.geteuid() == 0:
            for path in (".", "chats.db"):
                os.chown(path, 65534, 65534)
            os.setuid(65534)
        test()

    with tempfile.TemporaryDirectory() as folder:
        assert exit_code(forked(run, folder)) == 0


@forks
@pytest.mark.parametrize(("file", "folder"), [(0o444, 0o555), (0o444, 0o755), (0o644, 0o555)])
def test_a_read_only_store_is_read_whole_and_nothing_is_left_beside_it(file, folder):
    @without_privileges
    def _():
        os.chmod("chats.db", file)
        os.chmod(".", folder)
        with stores.open_store("chats.db") as store:
            assert (len(store.list()), store.scopes(), store.load("trip").id) == (2, ["acme"], "trip")
            with pytest.raises(stores.StoreException, match="read-only"):
                store.save(chat())
            assert modes() == {"chats.db": file}
            os.chmod("chats.db", 0o644)
            os.chmod(".", 0o755)
            store.save(chat())
            assert store.load("chat") == chat()


@forks
@pytest.mark.parametrize("suffixes", [["", "-wal"], ["", "-wal", "-shm"]])
@pytest.mark.parametrize("folder", [0o555, 0o755])
def test_a_read_only_copy_is_read_with_its_log(suffixes, folder):
    @without_privileges
    def _():
        os.mkdir("copy")
        with stores.SQLiteStore("chats.db") as store:
            store.save(chat("logged"))
            for suffix in suffixes:
                os.chmod(shutil.copy(f"chats.db{suffix}", "copy"), 0o444)
        os.chmod("copy", folder)
        before = modes("copy")
        with stores.SQLiteStore("copy/chats.db") as store:
            assert store.load("logged") == chat("logged")
        assert modes("copy") == before


@forks
def test_a_log_that_was_left_read_only_fails_no_save():
    @without_privileges
    def _():
        os.chmod("chats.db", 0o444)
        sql("chats.db", "SELECT * FROM aiconv_layout")
        os.chmod("chats.db", 0o644)
        assert modes()["chats.db-shm"] == 0o444
        with stores.SQLiteStore("chats.db") as store:
            store.save(chat())
            assert store.load("chat") == chat()


@pytest.mark.parametrize("stays_open", [True, False])
def test_a_read_without_locks_is_repeated_if_a_writer_came(stays_open, monkeypatch):
    def connect(*arguments):
        connection = _sqlite_connection.connect(*arguments)
        if not writers:
            connection.execute("SELECT * FROM aiconv_threads").fetchall()  # into its cache
            writers.append(stores.SQLiteStore("chats.db"))
            writers[0].save(chat().append(said("m", "x" * 10_000)))
            if not stays_open:
                writers[0].close()
        return connection

    stores.SQLiteStore("chats.db").close()
    writers = []
    monkeypatch.setattr(_sqlite_readonly, "connect", connect)
    assert _sqlite_readonly.read_only_rows("chats.db", "SELECT id FROM aiconv_threads") == [(b"chat",)]
    writers[0].close()
