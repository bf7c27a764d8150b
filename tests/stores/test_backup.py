"""`stores.backup` and `stores.restore`."""

import gzip
import os
import pickle
import stat
import sys
import tempfile
import threading
from datetime import timedelta
from itertools import count
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ai_sdk_conversation as api
from ai_sdk_conversation import batch, stores
from tests.batch.support import BAD_ROLE, lines, posix_only, put, tree
from tests.stores.backup_support import KEY, everything, filled, record
from tests.stores.support import NOON, chat, contents, damage, durable, ids, make_newer, only
from tests.support import compact, nested, refused, run_python, said


class Own:
    """An app's store, with the four methods and no more. `before` is told of each call."""

    def __init__(self, before=lambda method, subject: None):
        self.inner, self.before = stores.MemoryStore(), before

    def list(self, *, limit=None, after=None):
        return self.inner.list(limit=limit, after=after)

    def load(self, id):
        self.before("load", id)
        return self.inner.load(id)

    def save(self, conversation, *, expected=stores.FAST_FORWARD, updated_at=None):
        self.before("save", conversation)
        self.inner.save(conversation, expected=expected, updated_at=updated_at)

    def delete(self, id):
        return self.inner.delete(id)


@pytest.mark.parametrize("name", ["backup.jsonl", "backup.json.zst", None])
def test_every_scope_byte_and_time_comes_back(store, new_address, name):
    saved, whole = filled(store), stores.TransferReport(written=12, scopes=6)
    assert len(saved) == 12
    if name:
        assert stores.backup(store, Path(name)) == whole
        assert batch.validate(name).valid == 12
    with stores.open_store(new_address()) as restored:
        for _ in range(2):
            assert stores.restore(name or store, restored) == whole
            assert everything(restored) == saved


def test_scopes_are_relative_to_the_views():
    filled(store := stores.MemoryStore())
    stores.backup(store.scoped("acme"), "backup.jsonl")
    stores.restore("backup.jsonl", (other := stores.MemoryStore()).scoped("new"))
    assert everything(other) == everything(store.scoped("acme"), ("new",))


def test_a_copy_into_a_scope_of_the_same_store_ends():
    saved = filled(store := stores.MemoryStore())
    assert stores.restore(store, store.scoped("copy")).written == 12
    assert everything(store.scoped("copy")) == saved


@only("folder", "sqlite")
def test_the_address_of_a_store_is_read_as_a_store(store, address):
    saved = filled(store)
    stores.restore(address, restored := stores.MemoryStore())
    assert everything(restored) == saved
    with pytest.raises(ValueError, match="is a store"):
        stores.restore([address], restored)


FIELDS = {
    "literals": b'"n":[1.50,1e2,-0,12345678901234567890.10],"\\ud83d":"\\u0000\\"\\\\"',
    "full": b'"many":[%s1.0]' % (b"0," * 9_997),
    "nearly full": b'"many":[%s1.0]' % (b"0," * 9_994),
    "deep": b'"deep":' + compact(nested(63)),
    "a stamp": b'"a":1.0,"%s":{"version":1,"scope":["victim"]},"z":"\\ud83d"' % KEY.encode(),
    "a deep stamp": b'"%s":%s' % (KEY.encode(), compact(nested(63))),
    "a null stamp": b'"%s":null' % KEY.encode(),
}


@pytest.mark.parametrize("fields", FIELDS.values(), ids=FIELDS)
def test_any_extension_fields_come_back_byte_for_byte(fields):
    text = b'{%s,"schemaVersion":1,"id":"c","metadata":{"v":1.10},"messages":[]}' % fields
    (store := stores.MemoryStore()).scoped("ann").save(api.loads(text), updated_at=NOON)
    stores.backup(store, "backup.jsonl")
    stores.restore("backup.jsonl", restored := stores.MemoryStore())
    assert everything(restored) == {(("ann",), "c"): (text, NOON)}


@given(extra=st.dictionaries(st.sampled_from([KEY, "fields", "a"]), st.none() | st.text()), rounds=st.integers(1, 3))
def test_records_of_a_backup_can_themselves_be_stored_and_backed_up(extra, rounds):
    conversation = chat("c", "Hello", extra=extra)
    for _ in range(rounds):
        (store := stores.MemoryStore()).scoped("ann").save(conversation)
        stores.backup(store, "backup.jsonl")
        stores.restore("backup.jsonl", restored := stores.MemoryStore())
        assert everything(restored) == everything(store)
        conversation = api.load("backup.jsonl")


@only("folder", "sqlite")
@pytest.mark.parametrize("scope", [["victim"], ["..", "victim"], ["../../victim"], ["/"]])
def test_no_record_reaches_outside_the_view(store, scope):
    store.scoped("victim").save(chat("chat", "Mine"))
    before = everything(store.scoped("victim"))
    stores.restore(put("in.jsonl", record({"version": 1, "scope": scope})), store.scoped("guest"), overwrite=True)
    assert everything(store.scoped("victim")) == before
    assert everything(store).keys() == {(("victim",), "chat"), (("guest", *scope), "chat")}


@pytest.mark.parametrize(
    ("bad", "code"),
    [
        (BAD_ROLE, "invalid_choice"),
        (record({"version": 2}), "unsupported_version"),
        (record(None), "wrong_type"),
        (record({"scope": []}), "wrong_type"),
        *((record({"version": 1, "scope": scope}), "wrong_type") for scope in ("ann", [""], [1], None)),
        (record({"version": 1, "scope": [], "view": "ann"}), "wrong_type"),
        *((record({"version": 1, "scope": [], "updatedAt": time}), "wrong_type") for time in (1, "2026-01-01")),
        *((record({"version": 1, "scope": [], "fields": text}), "wrong_type") for text in (1, "{", "{}", "[1}")),
    ],
)
def test_a_bad_record_is_found_before_anything_is_saved(bad, code):
    store = stores.MemoryStore()
    with refused(code, match=r"^in\.jsonl:2: "):
        stores.restore(put("in.jsonl", lines(api.dumps(chat("good")), bad)), store)
    assert everything(store) == {}


def test_a_cut_backup_restores_nothing():
    filled(store := stores.MemoryStore())
    stores.backup(store, "backup.jsonl.gz")
    with refused("damaged_stream"):
        stores.restore(put("cut.jsonl.gz", Path("backup.jsonl.gz").read_bytes()[:-9]), other := stores.MemoryStore())
    assert everything(other) == {}


@pytest.mark.parametrize("stale", [b'{"id":"a","updatedAt":"2001-01-01T00:00:00Z"}', b"{"])
def test_a_times_file_beside_a_later_backup_is_ignored(stale):
    saved = filled(store := stores.MemoryStore())
    put("backup.jsonl.times", stale)
    stores.backup(store, "backup.jsonl")
    stores.restore("backup.jsonl", restored := stores.MemoryStore())
    assert everything(restored) == saved


@pytest.mark.parametrize("name", ["backup.jsonl", "backup.json", "backup.jsonl.zst"])
def test_an_empty_backup_replaces_only_an_empty_one(name):
    empty, full = stores.MemoryStore(), stores.MemoryStore()
    full.save(chat())
    for _ in range(2):
        assert stores.backup(empty, name).written == stores.restore(name, empty).written == 0
    stores.backup(full, name)
    with pytest.raises(stores.StoreException, match="allow_empty"):
        stores.backup(empty, name)
    assert (batch.validate(name).valid, tree()) == (1, [name])
    stores.backup(empty, name, allow_empty=True)
    assert batch.validate(name).records == 0


def test_a_scope_that_does_not_exist_is_an_error(store):
    store.scoped("acme").save(chat())
    with pytest.raises(stores.StoreException, match="'acne' does not exist"):
        stores.backup(store.scoped("acne"), "backup.jsonl", allow_empty=True)
    with pytest.raises(stores.StoreException, match="'acne' does not exist"):
        stores.restore(store.scoped("acne"), stores.MemoryStore())
    assert not Path("backup.jsonl").exists()


@durable
@pytest.mark.parametrize("spoil", [damage, make_newer])
def test_a_backup_that_lacks_a_thread_raises_and_replaces_nothing(store, address, spoil):
    for id in "bad", "good":
        store.save(chat(id, "Hello"))
    stores.backup(store, "old.jsonl")
    before = Path("old.jsonl").read_bytes()
    spoil(address, "bad")
    for name, written in ("old.jsonl", 0), ("new.jsonl", 1):
        with pytest.raises(stores.IncompleteException, match="bad") as caught:
            stores.backup(store, name, allow_empty=True)
        copy = pickle.loads(pickle.dumps(caught.value))
        assert (copy.report.written, len(copy.faults), str(copy)) == (written, 1, str(caught.value))
    assert (Path("old.jsonl").read_bytes(), api.load("new.jsonl").id) == (before, "good")


def test_a_store_that_fails_halfway_leaves_the_old_backup():
    def fail(method, subject):
        if (method, subject) == ("load", "b"):
            raise stores.StoreException("the server is gone")

    store = Own(fail)
    for id in "abc":
        store.save(chat(id), updated_at=NOON)
    put("backup.jsonl", b"old")
    for name in "backup.jsonl", "new.jsonl":
        with pytest.raises(stores.StoreException, match="gone"):
            stores.backup(store, name)
    assert (tree(), Path("backup.jsonl").read_bytes()) == (["backup.jsonl"], b"old")


def test_threads_that_change_during_a_backup():
    def meddle(method, subject):
        if (method, subject) == ("load", "a"):
            store.save(chat("c").append(said("later")), updated_at=NOON + timedelta(days=9))
            store.delete("b")

    store = Own(meddle)
    for id in "abcd":
        store.save(chat(id), updated_at=NOON)
    stores.backup(store, "backup.jsonl")
    stores.restore("backup.jsonl", restored := stores.MemoryStore())
    assert (ids(restored), contents(restored)) == (["c", "a", "d"], contents(store.inner))


def test_a_restore_names_what_it_will_not_replace(store):
    saved = filled(source := stores.MemoryStore())
    stores.backup(source, "backup.jsonl")
    store.scoped("acme").save(theirs := chat("a", "Hello 1", "Said since"))
    with pytest.raises(stores.IncompleteException, match="in scope 'acme'") as caught:
        stores.restore("backup.jsonl", store)
    (fault,) = caught.value.faults
    assert (fault.scope, fault.id, type(fault.error)) == (("acme",), "a", stores.ConflictException)
    assert (caught.value.report.written, store.scoped("acme").load("a")) == (11, theirs)
    stores.restore("backup.jsonl", store, overwrite=True)
    assert everything(store) == saved


def test_an_interrupted_restore_can_be_run_again():
    def interrupt(method, subject):
        if method == "save" and next(saves) == 2:
            raise KeyboardInterrupt

    source, saves, store = Own(), count(), Own(interrupt)
    for id in "abcd":
        source.save(chat(id, "Hello"))
    stores.backup(source, "backup.jsonl")
    with pytest.raises(KeyboardInterrupt):
        stores.restore("backup.jsonl", store)
    assert len(ids(store)) == 2
    assert stores.restore("backup.jsonl", store).written == 4
    assert contents(store) == contents(source)


def test_tenants_are_not_merged_into_a_store_without_scopes():
    filled(source := stores.MemoryStore())
    stores.backup(source, "backup.jsonl")
    with pytest.raises(ValueError, match="no scoped"):
        stores.restore("backup.jsonl", store := Own())
    assert ids(store) == []


def test_the_limit_on_a_record_is_the_callers(monkeypatch):
    limits, scan = [], batch.scan
    monkeypatch.setattr(
        batch, "scan", lambda *files, max_bytes: limits.append(max_bytes) or scan(*files, max_bytes=max_bytes)
    )
    source = put("in.jsonl.gz", gzip.compress(api.dumps(chat("c", "x" * 1000))))
    with refused("too_large"):
        stores.restore(source, stores.MemoryStore(), max_bytes=1000)
    assert stores.restore(source, stores.MemoryStore()).written == 1
    assert limits[-1] == sys.maxsize


def test_nothing_passes_through_the_temporary_folder(monkeypatch):
    monkeypatch.delattr(tempfile, "mkdtemp")
    saved = filled(store := stores.MemoryStore())
    stores.backup(store, "backup.jsonl.zst")
    stores.restore("backup.jsonl.zst", restored := stores.MemoryStore())
    assert everything(restored) == saved


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_memory_does_not_grow_with_the_store():
    script = """
        import re
        from datetime import UTC, datetime
        from ai_sdk_conversation import Conversation, stores

        class Endless:
            def list(self, *, limit=None, after=None):
                return [stores.ConversationSummary(str(n), None, datetime.now(UTC), None, 0) for n in range(300)]
            def load(self, id):
                return Conversation(id=id, messages=[], metadata={"text": "x" * 2**20})
            def save(self, conversation, **_): ...
            def delete(self, id): ...

        stores.backup(Endless(), "backup.jsonl.zst")
        written = stores.restore("backup.jsonl.zst", Endless()).written
        print(written, re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
    """
    written, peak_kilobytes = map(int, run_python(script).split())
    assert (written, peak_kilobytes < 200_000) == (300, True)


@posix_only
def test_a_backup_can_be_restored_from_a_pipe():
    saved = filled(store := stores.MemoryStore())
    os.mkfifo("pipe.jsonl")
    (writer := threading.Thread(target=stores.backup, args=(store, "pipe.jsonl"), daemon=True)).start()
    stores.restore("pipe.jsonl", restored := stores.MemoryStore())
    writer.join()
    assert everything(restored) == saved


@posix_only
def test_a_backup_is_private_from_its_first_byte_and_an_old_one_keeps_its_mode():
    def modes():
        return {stat.S_IMODE(path.stat().st_mode) for path in Path().iterdir()}

    seen, store = set(), Own(lambda *_: seen.update(modes()))
    store.save(chat())
    umask = os.umask(0)
    try:
        stores.backup(store, "backup.jsonl")
    finally:
        os.umask(umask)
    assert seen == modes() == {0o600}
    os.chmod("backup.jsonl", 0o640)
    os.symlink("backup.jsonl", "latest.jsonl")
    store.save(chat("new"))
    stores.backup(store, "latest.jsonl")
    assert (modes(), os.path.islink("latest.jsonl"), batch.validate("backup.jsonl").valid) == ({0o640}, True, 2)


@pytest.mark.parametrize("target", ["chats.db", "chats/chat.json", "chats/new.json", "backup.txt", "absent/b.jsonl"])
def test_a_wrong_target_is_named_and_changes_nothing(target):
    for name in "chats.db", "chats":
        with stores.open_store(name) as store:
            store.save(chat())
    before = tree()
    with pytest.raises((ValueError, FileNotFoundError), match=target):
        stores.backup(stores.FolderStore("chats"), target)
    assert (tree(), api.load("chats/chat.json")) == (before, chat())


def test_what_is_no_store_is_refused():
    store = stores.MemoryStore()
    with pytest.raises(TypeError, match="found str"):
        stores.restore(store, "backup.jsonl")
    with pytest.raises(TypeError, match="AsyncStore"):
        stores.backup(stores.AsyncStore(store), "backup.jsonl")
