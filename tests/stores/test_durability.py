"""Many processes, killed writers and full disks."""

import os
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager
from itertools import count
from random import Random

import pytest

from ai_sdk_conversation import stores
from tests import postgres_server
from tests.stores.support import append_retrying, chat, durable, exit_code, forked, forks, ids, only, sql
from tests.support import run_python, said

pytestmark = forks


@durable
def test_eight_processes_create_one_store_and_lose_no_append(address):
    def write(writer):
        with stores.open_store(address) as store:
            for number in range(50):
                append_retrying(store, said(f"{writer}-{number}"))

    assert [exit_code(process) for process in [forked(write, writer) for writer in range(8)]] == [0] * 8
    with stores.open_store(address) as store:
        saved = [message.id for message in store.load("chat").messages]
    assert sorted(saved, key=lambda id: id[0]) == [f"{writer}-{number}" for writer in range(8) for number in range(50)]


@durable
def test_a_store_that_was_open_before_a_fork_serves_both_sides(store):
    def write(writer):
        for number in range(10):
            append_retrying(store, said(f"{writer}-{number}"))

    def write_and_close(writer):
        write(writer)
        store.close()

    write("before")
    children = [forked(write_and_close, writer) for writer in "ab"]
    write("during")
    assert list(map(exit_code, children)) == [0, 0]
    write("after")
    assert len(store.load("chat").messages) == 50


def version(id, number):
    """Each differs from the last in its length, its own fields and every message."""
    return chat(id, *[f"{number} " * 300] * (3 + number % 5), metadata={"version": number})


def whole_version(store, id):
    loaded = store.load(id)
    number = loaded.metadata["version"]
    assert loaded == version(id, number)
    return number


@durable
def test_a_writer_killed_at_any_moment_loses_no_acknowledged_save(store, address):
    def write(acknowledgements):
        own = stores.open_store(address)
        for number in count(whole_version(own, "a") + 1):
            own.save(version("a", number), expected=version("a", number - 1))
            own.save(version("b", number), expected=stores.ANY)
            os.write(acknowledgements, b"%d\n" % number)

    random = Random(7)
    for id in "ab":
        store.save(version(id, 0))
    for _ in range(100):
        reading, writing = os.pipe()
        writer = forked(write, writing)
        os.close(writing)
        with open(reading, "rb") as pipe:
            first = pipe.readline()
            time.sleep(random.uniform(0, 0.01))
            os.kill(writer, signal.SIGKILL)
            assert exit_code(writer) == -signal.SIGKILL
            acknowledged = int([first, *pipe][-1])
        # This waits out a commit that the server had been sent.
        with pytest.raises(stores.ConflictException):
            store.save(chat("a"), expected=None)
        assert {whole_version(store, id) for id in "ab"} <= {acknowledged, acknowledged + 1}
        assert sorted(ids(store)) == ["a", "b"]


@durable
def test_a_load_during_a_save_is_never_a_mix(store):
    def write():
        for number in range(1, 151):
            store.save(version("chat", number), expected=version("chat", number - 1))

    store.save(version("chat", 0))
    writer, seen = forked(write), []
    try:
        while not os.waitid(os.P_PID, writer, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            seen.append(whole_version(store, "chat"))
    finally:
        assert exit_code(writer) == 0
    assert seen == sorted(seen)
    assert whole_version(store, "chat") == 150


@pytest.mark.parametrize("name", ["chats.db", "chats"])
def test_opening_a_database_again_does_not_let_another_process_discard_its_log(name, tmp_path):
    count_threads = """
        import sys
        from ai_sdk_conversation import stores
        with stores.SQLiteStore(sys.argv[1]) as store:
            print(len(store.list()))
    """
    with stores.SQLiteStore(tmp_path / name) as store:
        for number in (1, 2):
            store.save(chat(str(number)))
            stores.open_store(tmp_path / name).close()
            assert run_python(count_threads, tmp_path / name) == str(number)


@contextmanager
def small_disk():
    """A folder, and whether it could be given a disk of 1 MB."""
    with tempfile.TemporaryDirectory() as folder:
        mount = ["mount", "-t", "tmpfs", "-o", "size=1m,mode=700", "tmpfs", folder]
        is_mounted = os.geteuid() == 0 and subprocess.run(mount, capture_output=True).returncode == 0
        try:
            yield folder, is_mounted
        finally:
            if is_mounted:
                subprocess.run(["umount", "--lazy", folder], check=True)


def fill(store):
    """Saves until the disk is full, and checks what is left."""
    random, saved = Random(1), chat()
    store.save(chat("other", "Hello"))
    store.save(saved)
    with pytest.raises(stores.StoreException, match=r"space|full|too large|I/O") as caught:  # noqa: PT012
        for number in range(200):
            store.save(longer := saved.append(said(f"n{number}", random.randbytes(20_000).hex())), expected=saved)
            saved = longer
    assert type(caught.value) is stores.StoreException
    assert saved.messages
    assert (store.load("chat"), store.load("other")) == (saved, chat("other", "Hello"))
    assert [summary.message_count for summary in store.list()] == [len(saved.messages), 1]
    return saved


def carry_on(store, saved):
    store.save(longer := saved.append(said("more", "x" * 40_000)), expected=saved)
    assert store.load("chat") == longer


@pytest.mark.parametrize("name", ["chats", "chats.db"])
def test_a_full_disk_leaves_every_acknowledged_save(name):
    import resource

    def write(folder, is_mounted):
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        if not is_mounted:
            resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, limits[1]))
        with stores.open_store(os.path.join(folder, name)) as store:
            saved = fill(store)
            assert not [file for _, _, files in os.walk(folder) for file in files if file.endswith(".tmp")]
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
            if is_mounted:
                subprocess.run(["mount", "-o", "remount,size=16m", folder], check=True)
            carry_on(store, saved)

    with small_disk() as disk, tempfile.TemporaryDirectory() as ordinary:
        assert [exit_code(forked(write, *each)) for each in (disk, (ordinary, False))] == [0, 0]


def test_a_full_tablespace_leaves_every_acknowledged_save(postgres):
    with small_disk() as (folder, is_mounted):
        if not is_mounted:
            pytest.skip("needs the right to mount a disk")
        postgres_server.give_to_server(folder)
        sql(postgres.url, f"CREATE TABLESPACE small LOCATION '{folder}'")
        address = postgres.new_url("default_tablespace=small")
        try:
            with stores.open_store(address) as store:
                saved = fill(store)
                subprocess.run(["mount", "-o", "remount,size=16m", folder], check=True)
                carry_on(store, saved)
        finally:
            sql(address, "DROP TABLE aiconv_threads, aiconv_messages, aiconv_layout")
            sql(address, "DROP TABLESPACE small")


@only("postgres")
def test_a_save_that_the_server_fails_halfway_changes_nothing(store, address):
    store.save(saved := chat("chat", "a", "b"))
    before = store.list()
    sql(address, "ALTER TABLE aiconv_messages ADD CONSTRAINT no_room CHECK (position < 3)")
    with pytest.raises(stores.StoreException, match="no_room"):
        store.save(chat("chat", *"wxyz"), expected=saved)
    assert (store.load("chat"), store.list()) == (saved, before)
