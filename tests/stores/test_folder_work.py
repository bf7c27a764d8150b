"""A large folder is not searched for each id, and a file that is copied into it is still found."""

import os
import time
from pathlib import Path

import pytest

import ai_sdk_conversation as api
from ai_sdk_conversation import stores
from ai_sdk_conversation.stores import _folder_seal
from tests.batch.support import posix_only
from tests.stores.support import chat

pytestmark = posix_only


@pytest.fixture
def store(monkeypatch):
    """A store of 100 threads, in which no search expires."""
    monkeypatch.setattr(time, "monotonic", lambda: 0)
    store = stores.FolderStore("chats")
    for number in range(100):
        put(f"c{number}.json", chat(f"c{number}"))
    return store


def put(name, conversation):
    Path("chats", name).write_bytes(api.dumps(conversation))


def counted(monkeypatch, *names):
    calls = []
    for name in names:
        real = getattr(os, name)
        monkeypatch.setattr(os, name, lambda *args, real=real, **options: calls.append(args) or real(*args, **options))
    return calls


def test_two_writers_do_not_make_each_other_search(store, monkeypatch):
    put("stray.json", chat("copied"))
    writers = [store, stores.FolderStore("chats")]
    for number, writer in enumerate(writers):
        writer.save(chat(f"first{number}"))
    calls = counted(monkeypatch, "stat")
    for number, writer in enumerate(writers * 3):
        for step in (
            lambda writer, id: writer.load(f"new{id}"),
            lambda writer, id: writer.save(chat(f"new{id}"), expected=None),
            lambda writer, id: writer.save(chat("copied", str(id)), expected=stores.ANY),
            lambda writer, id: writer.delete(f"c{id}"),
        ):
            calls.clear()
            step(writer, number)
            assert 0 < len(calls) < 40
    assert writers[0].load("new5") == chat("new5")


def test_a_folder_that_no_store_has_written_to_is_searched_once(store, monkeypatch):
    os.utime("chats", (1000, 1000))
    searches = counted(monkeypatch, "listdir")
    assert [store.load(id) for id in "abc"] == [None] * 3
    assert len(searches) == 1
    put("stray.json", chat("a"))
    assert store.load("a") == chat("a")


@pytest.mark.parametrize("is_saved_between", [False, True])
def test_a_file_copied_in_right_after_a_write_is_found(store, is_saved_between):
    other = stores.FolderStore("chats")
    for number in range(20):
        store.save(chat(f"new{number}")) if number % 2 else store.delete(f"c{number}")
        put(f"stray{number}.json", copied := chat(f"copied{number}"))
        if is_saved_between:
            other.save(chat("c99", str(number)), expected=stores.ANY)
        assert store.load(copied.id) == copied


def test_a_file_copied_in_while_a_save_waits_for_the_disk_is_found(store, monkeypatch):
    store.save(chat("first"))
    names = iter("ab")
    monkeypatch.setattr(os, "fsync", lambda _: put(f"stray-{(id := next(names))}.json", chat(id)))
    store.save(chat("second"))
    assert [store.load(id) for id in "ab"] == [chat("a"), chat("b")]


def test_a_file_copied_in_within_the_same_tick_of_a_coarse_clock_is_found(store, monkeypatch):
    def tick():
        os.utime("chats", (1000, 1000))

    monkeypatch.setattr(_folder_seal, "_state", lambda status: str(status.st_mtime_ns))  # a ctime cannot be set
    monkeypatch.setattr(os, "replace", lambda *names: (os.rename(*names), tick()))
    store.save(chat("first"))
    put("stray.json", chat("copied"))
    tick()
    assert store.load("copied") == chat("copied")


def test_a_slow_copy_is_found_once_it_is_whole(store):
    Path("chats/stray.json").touch()
    store.save(chat("first"))
    put("stray.json", chat("copied"))
    assert store.load("copied") == chat("copied")


def test_a_thread_saved_beside_a_taken_name_is_found_by_another_store(store):
    Path("chats/export.json").write_text("[1]")
    store.save(chat("first"))
    stores.FolderStore("chats").save(chat("export"))
    assert store.load("export") == chat("export")


def test_a_file_rewritten_in_place_with_another_id_is_safe_at_once_and_found_soon(store, monkeypatch):
    store.save(chat("first"))
    put("c1.json", chat("moved"))
    assert (store.load("c1"), store.delete("c1")) == (None, False)
    monkeypatch.setattr(time, "monotonic", lambda: 3)
    assert store.load("moved") == chat("moved")


def test_a_save_syncs_the_snapshot_and_its_folder_and_nothing_else(store, monkeypatch):
    store.save(chat("first"))
    syncs = counted(monkeypatch, "fsync")
    store.save(chat("new"))
    store.save(chat("new", "Hello"))
    assert len(syncs) == 4


def test_scopes_and_faults_look_only_below_their_own_scope(store, monkeypatch):
    for number in range(20):
        store.scoped(f"s{number}").scoped("inner").save(chat())
    looks = counted(monkeypatch, "scandir", "listdir")
    assert (store.scoped("s7").scopes(), store.scoped("s7").faults()) == (["inner"], ())
    assert {"s7" in Path(path).parts for (path,) in looks} == {True}
