"""The files of a folder store, and those that a user puts among them."""

import gzip
import os
import signal
import time
from pathlib import Path

import pytest

import ai_sdk_conversation as api
from ai_sdk_conversation import stores
from tests.batch.support import posix_only
from tests.stores.support import NOON, chat, exit_code, forked, forks, ids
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


RECORD = api.dumps(chat("export", "Archived"))
FOREIGN = {
    "array": b"[" + RECORD + b"," + api.dumps(chat("other")) + b"]",
    "array of one": b"\xef\xbb\xbf\n[" + RECORD + b"]",
    "torn array": b"[" + RECORD[:-9],
    "lines": RECORD + b"\n" + api.dumps(chat("other")) + b"\n",
    "lines with a torn first": RECORD[:-9] + b"\n" + RECORD,
    "joined": RECORD + RECORD,
    "indented in a row": api.dumps(chat("export"), indent=2) * 2,
    "wrapped": b'{"conversations":[' + RECORD + b"]}",
    "compressed": gzip.compress(RECORD, mtime=0),
    "another format": b'{"id":"export","messages":[{"role":"user","content":"Hi"}]}',
    "settings": b'{"theme":"dark"}',
}


@pytest.mark.parametrize("name", ["export.json", "all.json"])
@pytest.mark.parametrize("content", FOREIGN.values(), ids=FOREIGN)
def test_an_archive_or_another_programs_file_is_no_thread(store, folder, name, content):
    (folder / name).write_bytes(content)
    assert (store.load("export"), store.delete("export")) == (None, False)
    store.save(chat("export", "First"), expected=None)
    store.save(saved := chat("export", "Second"), expected=stores.ANY)
    assert (ids(store), store.load("export")) == (["export"], saved)
    assert [name in str(fault) for fault in store.faults()] == ([] if content == FOREIGN["settings"] else [True])
    assert (store.delete("export"), store.load("export")) == (True, None)
    assert (files(folder), (folder / name).read_bytes()) == ([name], content)


@pytest.mark.parametrize("kind", sorted(FOREIGN.keys() - {"another format"}))
def test_an_archive_that_was_put_in_a_threads_place_is_kept(store, folder, kind):
    store.save(chat("export"))
    (folder / "export.json").write_bytes(FOREIGN[kind])
    with pytest.raises(stores.DamagedException):
        store.load("export")
    store.save(chat("export", "Again"), expected=stores.ANY)
    assert store.load("export") == chat("export", "Again")
    assert (store.delete("export"), store.load("export")) == (True, None)
    assert (files(folder), (folder / "export.json").read_bytes()) == (["export.json"], FOREIGN[kind])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("copy.json", RECORD[:-9]),
        ("export.json", b"// settings\n{theme: 1}"),
        ("export.json", b'{"conversations":[' + RECORD[:-9]),
        ("export.json", RECORD.decode().encode("utf-16")),
        ("export.json", b"{}"),
        ("export.json", b'{"schemaVersion":1,"id":"export","theme":"dark"}'),
    ],
)
def test_a_file_that_only_may_be_the_thread_is_reported_and_kept(store, folder, name, content):
    (folder / name).write_bytes(content)
    for attempt in (lambda: store.load("export"), lambda: store.save(chat("export")), lambda: store.delete("export")):
        with pytest.raises(stores.DamagedException, match=name):
            attempt()
    store.save(chat("export"), expected=stores.ANY)
    assert (ids(store), store.load("export")) == (["export"], chat("export"))
    with pytest.raises(stores.DamagedException, match="left for you to remove"):
        store.delete("export")
    assert (files(folder), (folder / name).read_bytes()) == ([name], content)


def test_a_damaged_file_is_not_the_thread_that_its_name_suggests(store, folder):
    (folder / "a.json").write_bytes(api.dumps(chat("b")))
    store.save(chat("other"))
    (folder / "a.json").write_bytes(b"garbage")
    assert (store.load("a"), store.delete("a"), files(folder)) == (None, False, ["a.json", "other.json"])
    assert (store.delete("b"), files(folder)) == (True, ["other.json"])


SOUND = api.dumps(chat("chat", "Hello }{", extra={"first": {"id": "decoy"}}))
SELF_EVIDENT = [b"", b"\0" * 99, SOUND[:-9], SOUND + b"\0\0", SOUND.replace(b"user", b"usr")]


@pytest.mark.parametrize(
    ("content", "was_saved"),
    [(each, False) for each in SELF_EVIDENT]
    + [(each, True) for each in (*SELF_EVIDENT, b"garbage", b"{}", SOUND[:9], b"\0" * 50 + SOUND[50:])],
)
def test_a_damaged_thread_can_be_replaced_on_purpose_or_deleted(store, folder, content, was_saved):
    if was_saved:
        store.save(chat())
    (folder / "chat.json").write_bytes(content)
    with pytest.raises(stores.DamagedException):
        store.save(chat())
    store.save(chat(), expected=stores.ANY)
    assert (files(folder), store.load("chat")) == (["chat.json"], chat())
    (folder / "chat.json").write_bytes(content)
    assert (store.delete("chat"), files(folder)) == (True, [])


@pytest.mark.parametrize("name", ["chat.json", "copy.json"])
def test_a_newer_releases_file_is_neither_replaced_nor_hidden(store, folder, name):
    (folder / name).write_bytes(newer := b'{"schemaVersion":2,"id":"chat","turns":[]}')
    with pytest.raises(stores.LayoutException):
        store.save(chat(), expected=stores.ANY)
    assert (store.delete("copy"), files(folder), (folder / name).read_bytes()) == (False, [name], newer)


@posix_only
def test_a_link_is_saved_through_only_while_it_leads_to_the_thread(store, folder, tmp_path):
    api.dump(chat(), outside := tmp_path / "outside.json")
    (folder / "chat.json").symlink_to(outside)
    store.save(saved := chat("chat", "Hello"))
    assert api.load(outside) == saved
    assert (store.delete("chat"), files(folder), api.load(outside)) == (True, [], saved)
    (folder / "chat.json").symlink_to(outside)
    outside.write_bytes(torn := api.dumps(saved)[:-9])
    store.save(chat(), expected=stores.ANY)
    assert (store.load("chat"), outside.read_bytes()) == (chat(), torn)


def traces(folder, word):
    return [path for path in folder.rglob("*") if word in path.name or (path.is_file() and word in path.read_text())]


@forks
@pytest.mark.parametrize("is_new", [True, False])
def test_delete_leaves_no_trace_even_of_a_killed_writer(store, folder, is_new):
    def save_and_die():
        os.replace = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
        store.save(chat("secret", "secret", "secret"))

    store.save(chat("other" if is_new else "secret", "Hello" if is_new else "secret"))
    assert exit_code(forked(save_and_die)) == -signal.SIGKILL
    assert any(path.suffix == ".tmp" for path in traces(folder, "secret"))
    assert store.delete("secret") is not is_new
    assert traces(folder, "secret") == []


def test_delete_removes_what_a_killed_dump_left_but_not_another_in_progress(store, folder, monkeypatch):
    (folder / ".aiconv-01.tmp").write_bytes(api.dumps(chat("chat", "Hello"))[:-9])
    (unfinished := folder / ".aiconv-02.tmp").write_bytes(api.dumps(chat("other", "Hello"))[:-9])
    store.delete("chat")
    assert list(folder.glob(".*.tmp")) == [unfinished]
    later = time.time() + 3600
    monkeypatch.setattr(time, "time", lambda: later)
    store.delete("chat")
    assert not unfinished.exists()


@posix_only
def test_a_duplicate_that_differs_and_a_broken_link_are_faults(store, folder):
    store.save(saved := chat("chat", "Hello"))
    api.dump(saved, folder / "same.json", indent=2)
    assert store.faults() == ()
    api.dump(chat("chat", "Other"), folder / "differs.json")
    (folder / "gone.json").symlink_to("unmounted/gone.json")
    assert sorted(Path(str(fault).split()[0]).name for fault in store.faults()) == ["differs.json", "gone.json"]


def test_a_scope_with_only_a_damaged_thread_is_found(store, folder):
    store.scoped("Acme").scoped("ann").save(chat())
    store.scoped("emptied").save(chat())
    store.scoped("emptied").delete("chat")
    next(folder.rglob("chat.json")).write_bytes(b"")
    assert (store.scopes(), store.scoped("Acme").scopes(), store.faults()) == (["Acme"], ["ann"], ())
    assert len(store.scoped("Acme").scoped("ann").faults()) == 1


def test_a_scope_whose_name_is_lost_is_a_fault_until_its_next_save(store, folder):
    for name in ("Ann", "bob"):
        store.scoped(name).save(chat())
    for marker in folder.glob("scopes/*/.aiconv-store"):
        marker.unlink()
    assert store.scopes() == ["bob"]
    assert ["name is lost" in str(fault) for fault in store.faults()] == [True]
    store.scoped("Ann").save(chat("next"))
    assert (store.scopes(), store.faults()) == (["Ann", "bob"], ())


def test_reading_writes_nothing(store, folder):
    for view in (store, store.scoped("ann")):
        assert (view.list(), view.load("chat")) == ([], None)
    assert list(folder.iterdir()) == []


@pytest.mark.parametrize(
    ("marker", "error"),
    [('{"layout":3}', stores.LayoutException), ("", stores.DamagedException), ("[]", stores.DamagedException)],
)
def test_another_layout_is_refused(folder, marker, error):
    (folder / ".aiconv-store").write_text(marker)
    with pytest.raises(error):
        stores.FolderStore(folder)
