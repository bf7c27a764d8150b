"""A copy keeps each tenant's threads apart, and says what it leaves out."""

import os
import shutil
from datetime import timedelta
from pathlib import Path

import pytest

import ai_sdk_conversation as api
from ai_sdk_conversation import batch, stores
from tests.batch.support import good, lines, posix_only, put
from tests.stores.backup_support import everything, record
from tests.stores.support import NOON, chat
from tests.support import compact


@pytest.fixture
def store():
    store = stores.FolderStore("data/chats")
    for view in store, store.scoped("acme"), store.scoped("acme").scoped("Ann"):
        view.save(chat("trip", "Ours"), updated_at=NOON)
    store.scoped("globex").save(chat("plan", "Theirs"))
    stores.backup(store, "full.jsonl")
    return store


def held(address):
    with stores.open_store(address) as store:
        return everything(store)


@pytest.mark.parametrize(
    "sources",
    ["data", "data/*", "data/**/*.json", "data/chats/scopes", "data/chats/scopes/acme data/chats/scopes/globex"],
)
@pytest.mark.parametrize("target", ["out.jsonl", "out.db"])
def test_scopes_are_not_flattened(aiconv, store, sources, target):
    status, _, err = aiconv("convert", *sources.split(), "-o", target)
    assert (status, "would lose their scope" in err, os.path.exists(target)) == (2, True, False)
    assert aiconv("validate", *sources.split())[0] == 0


def test_restore_flattens_no_scopes_but_takes_the_files_of_one(store):
    with pytest.raises(ValueError, match="would lose their scope"):
        stores.restore("data", stores.MemoryStore())
    assert stores.restore("data/chats/scopes/globex/*.json", stores.MemoryStore()).written == 1


def test_a_copy_without_its_own_marker_is_a_store(aiconv, store):
    os.remove("data/chats/.aiconv-store")
    assert aiconv("convert", "data/chats", "-o", "out.db")[0] == 0
    assert held("out.db") == everything(store)


@posix_only
@pytest.mark.parametrize("link", ["scopes", "scopes/globex", "scopes/acme/scopes"])
def test_a_scope_behind_a_broken_link_is_a_fault(aiconv, store, link):
    store.scoped("acme").delete("trip")
    shutil.rmtree(path := f"data/chats/{link}")
    os.symlink("unmounted", path)
    before = Path("full.jsonl").read_bytes()
    status, _, err = aiconv("convert", "data/chats", "-o", "full.jsonl")
    assert (status, f"{link} is a broken link" in err, Path("full.jsonl").read_bytes()) == (1, True, before)


@pytest.mark.parametrize("options", ["", "--recover"])
def test_one_tenant_is_restored_from_a_full_backup(aiconv, store, options):
    command = "convert", "full.jsonl", "-o", "out.db", *options.split(), "--scope"
    status, _, err = aiconv(*command, "acne")
    assert (status, "no scope 'acne'" in err, os.path.exists("out.db")) == (2, True, False)
    assert aiconv(*command, "acme")[0] == 0
    assert held("out.db") == everything(store.scoped("acme"), ("acme",))


def test_an_export_of_one_tenant_has_no_other(aiconv, store):
    assert aiconv("convert", "full.jsonl", "data/chats", "--scope", "acme", "-o", "acme.jsonl")[0] == 0
    assert (batch.validate("acme.jsonl").valid, b"Theirs" in Path("acme.jsonl").read_bytes()) == (4, False)
    stores.backup(store.scoped("globex"), "globex.jsonl")
    assert aiconv("convert", "globex.jsonl", "data/chats", "--scope", "acme", "-o", "out.jsonl")[0] == 2
    assert not os.path.exists("out.jsonl")


def test_a_parquet_file_of_one_tenant_has_no_other(aiconv, store):
    parquet = pytest.importorskip("pyarrow.parquet")
    assert aiconv("convert", "full.jsonl", "data/chats", "--scope", "acme", "-o", "acme.parquet")[0] == 0
    rows = parquet.read_table("acme.parquet").to_pylist()
    assert (len({row["record"] for row in rows}), "Theirs" in str(rows)) == (4, False)


def test_a_restore_that_would_mix_tenants_or_find_none_saves_nothing(store):
    for name in "acme", "globex":
        stores.backup(store.scoped(name), f"{name}.jsonl")
    with pytest.raises(ValueError, match="different scopes"):
        stores.restore(["acme.jsonl", "globex.jsonl"], other := stores.MemoryStore())
    with pytest.raises(ValueError, match="no scope 'acne'"):
        stores.restore("full.jsonl", other.scoped("acne"))
    assert everything(other) == {}


def test_the_backup_of_a_store_without_scopes_goes_into_any_view():
    (own := stores.MemoryStore()).save(chat())
    stores.backup(own, "own.jsonl")
    stores.restore("own.jsonl", (shared := stores.MemoryStore()).scoped("ann"))
    assert everything(shared) == everything(own, ("ann",))


@pytest.mark.parametrize(("view", "scope"), [(["victim"], []), ([], ["guest", ".."]), (["guest", ".."], ["victim"])])
def test_the_view_in_a_record_never_says_where_to_write(view, scope):
    source = put("in.jsonl", record({"version": 1, "scope": scope, "view": view}))
    stores.restore(source, (store := stores.MemoryStore()).scoped("guest"))
    assert (store.scopes(), len(everything(store))) == (["guest"], 1)


@pytest.mark.parametrize("name", ["old.jsonl", "2024/d.json", "scopes/acme/old.jsonl", "array.json"])
def test_conversations_that_are_no_threads_stop_a_backup(aiconv, store, name):
    store.save(chat("new"))
    put(f"data/chats/{name}", b"[%s]" % good() if name == "array.json" else good())
    status, _, err = aiconv("convert", "data/chats", "-o", "full.jsonl")
    assert (status, name in err, "move it out" in err, "left as it is" in err) == (1, True, True, True)


def test_other_json_and_backups_in_the_folder_stop_nothing(aiconv, store):
    for name in "package.json", "tools/package.json", "log.jsonl":
        put(f"data/chats/{name}", b'{"name":"x"}')
    for id in "ab":
        store.save(chat(id))
        assert aiconv("convert", "data/chats", "-o", "data/chats/nightly.jsonl")[::2] == (0, "")
    assert batch.validate("data/chats/nightly.jsonl").valid == 6


def test_other_json_in_the_place_of_a_thread_stops_a_backup(aiconv, store):
    put("data/chats/trip.json", b'{"name":"x"}')
    assert aiconv("convert", "data/chats", "-o", "full.jsonl")[0] == 1


def test_each_old_backup_has_its_own_times(aiconv):
    times = {"a.jsonl": NOON, "b.jsonl": NOON + timedelta(days=1)}
    for name, time in times.items():
        put(name, lines(api.dumps(chat("trip"))))
        put(f"{name}.times", compact({"id": "trip", "updatedAt": time.isoformat()}))
    assert aiconv("convert", *times, "-o", "both.jsonl")[0] == 0
    found = [each.conversation.extra["x-aiconv-backup"]["updatedAt"] for each in batch.scan("both.jsonl")]
    assert found == [time.isoformat() for time in times.values()]
