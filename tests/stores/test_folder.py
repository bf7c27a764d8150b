"""The files of a folder store, and those that a user puts among them."""

import os
import time
from pathlib import Path

import pytest

import ai_sdk_conversation as api
from ai_sdk_conversation import stores
from ai_sdk_conversation.stores import _catalog, _folder
from tests.batch.support import posix_only
from tests.stores.support import NOON, chat, ids
from tests.support import said


@pytest.fixture
def store_kind():
    return "folder"


@pytest.fixture
def folder(store, address):
    return Path(address)


def files(folder):
    return sorted(path.name for path in folder.iterdir() if not path.name.startswith("."))


def test_a_conversation_is_an_ordinary_snapshot_file(store, folder):
    store.save(saved := chat("trip-1", "Hello"), updated_at=NOON)
    assert files(folder) == ["trip-1.json"]
    assert (folder / "trip-1.json").read_bytes() == api.dumps(saved)
    assert (folder / "trip-1.json").stat().st_mtime == pytest.approx(NOON.timestamp(), abs=1e-5)


def test_any_id_or_scope_has_a_portable_name_inside_the_folder(store, folder, tmp_path):
    names = ["../x", str(tmp_path / "x"), "..", "a:b", "a_b", "A", "a", "a\n", "CON", "con", "com1", ".x", "x" * 1000]
    for name in names:
        store.save(chat(name), expected=None)
        store.scoped(name).save(chat(), expected=None)
    assert list(tmp_path.iterdir()) == [folder]
    for made in ([path.stem for path in folder.glob("*.json")], files(folder / "scopes")):
        assert len({name.lower() for name in made}) == len(names)
        assert set("".join(made)) <= set("abcdefghijklmnopqrstuvwxyz0123456789-_~")
        assert {"con", "com1"}.isdisjoint(made)
        assert max(map(len, made)) <= 100


@pytest.mark.parametrize("name", ["chat.json", "Export (1).JSON", "other.json", "中.json"])
def test_a_file_copied_in_is_a_thread_under_any_name(store, folder, name):
    assert store.list() == []
    (folder / name).write_bytes(api.dumps(copied := chat("chat", "Hello"), indent=2))
    assert (ids(store), store.load("chat"), store.load("other")) == (["chat"], copied, None)
    assert not store.delete("other")
    with pytest.raises(stores.ConflictException):
        store.save(chat(), expected=None)
    store.save(longer := copied.append(said("new")), expected=copied)
    assert files(folder) == [name]
    assert (folder / name).read_bytes() == api.dumps(longer)
    assert (store.delete("chat"), files(folder)) == (True, [])


def test_a_name_that_is_taken_is_not_overwritten(store, folder):
    (folder / "a.json").write_bytes(api.dumps(chat("b", "Copied")))
    store.save(chat("a", "Saved"), expected=None)
    assert [store.load(id) for id in "ab"] == [chat("a", "Saved"), chat("b", "Copied")]


@pytest.mark.parametrize("copy", ["a copy.json", "chat.JSON"])
def test_of_duplicates_one_counts_everywhere_and_delete_removes_all(store, folder, copy):
    (folder / copy).write_bytes(api.dumps(chat("chat", "Copy")))
    (folder / "chat.json").write_bytes(api.dumps(chat("chat", "Ours")))
    assert ([summary.preview for summary in store.list()], store.load("chat")) == (["Ours"], chat("chat", "Ours"))
    assert (store.delete("chat"), files(folder)) == (True, [])


def test_a_file_that_is_changed_or_removed_shows_at_once(store, folder):
    store.save(old := chat("chat", "Old"))
    store.list()
    (folder / "chat.json").write_bytes(api.dumps(chat("chat", "Edited")))
    assert store.list()[0].preview == "Edited"
    with pytest.raises(stores.ConflictException):
        store.save(chat(), expected=old)
    (folder / "chat.json").unlink()
    assert store.list() == []


@pytest.mark.parametrize("content", [b"", b"\0" * 99, b"[]", b"{}", api.dumps(chat("bad", "Hello"))[:-9]])
def test_a_damaged_file_is_logged_and_never_reads_as_missing(store, folder, content, caplog):
    store.save(chat("good"))
    (folder / "bad.json").write_bytes(content)
    assert ids(store) == ids(store) == ["good"]
    assert caplog.text.count("bad.json is damaged") == 1
    with pytest.raises(stores.DamagedException, match=r"bad\.json"):
        store.load("bad")


def test_a_torn_copy_under_another_name_is_still_that_thread(store, folder):
    (folder / "export.json").write_bytes(api.dumps(chat("chat", "Hello"))[:-9])
    with pytest.raises(stores.DamagedException, match=r"export\.json"):
        store.load("chat")


@posix_only
def test_what_is_no_snapshot_file_is_left_alone(store, folder):
    (folder / "notes.txt").write_text("Mine")
    (folder / "._chat.json").write_text("A resource fork")
    (folder / "a.json").mkdir()
    (folder / "b.json").symlink_to("nowhere")
    (folder / "loop.json").symlink_to("loop.json")
    os.mkfifo(folder / "c.json")
    before = files(folder)
    for id in "abc":
        store.save(chat(id), expected=None)
        assert (ids(store), store.load(id), store.delete(id)) == ([id], chat(id), True)
    assert files(folder) == before


def test_a_large_import_does_not_search_for_each_id_yet_sees_a_copied_file(store, folder, monkeypatch):
    monkeypatch.setattr(_folder, "_MANY_FILES", 5)
    searches, refresh = [], _catalog.Catalog.refresh
    monkeypatch.setattr(_catalog.Catalog, "refresh", lambda self: searches.append(1) or refresh(self))
    for number in range(30):
        store.save(chat(f"c{number}"), expected=None)
    assert len(searches) == 6
    (folder / "export.json").write_bytes(api.dumps(chat("copied")))
    os.utime(folder, (0, 0))  # the clock may not have ticked
    for id in ("next", "last"):
        store.save(chat(id), expected=None)
        with pytest.raises(stores.ConflictException):
            store.save(chat("copied"), expected=None)


def test_delete_removes_what_a_killed_writer_left_but_not_a_write_in_progress(store, folder, monkeypatch):
    (unfinished := folder / ".aiconv-0123.tmp").write_bytes(b"A secret")
    store.delete("chat")
    assert unfinished.exists()
    later = time.time() + 3600
    monkeypatch.setattr(time, "time", lambda: later)
    store.delete("chat")
    assert not unfinished.exists()


def test_reading_writes_nothing(store, folder):
    for view in (store, store.scoped("ann")):
        assert (view.list(), view.load("chat")) == ([], None)
    assert list(folder.iterdir()) == []


@pytest.mark.parametrize(
    ("marker", "error"),
    [('{"layout":2}', stores.LayoutException), ("", stores.DamagedException), ("[]", stores.DamagedException)],
)
def test_another_layout_is_refused(folder, marker, error):
    (folder / ".aiconv-store").write_text(marker)
    with pytest.raises(error):
        stores.FolderStore(folder)
