"""Stores and backups as releases wrote them. Never regenerate these files: a new layout gets a folder of its own."""

import gzip
import shutil
from datetime import timedelta

import pytest

import ai_sdk_conversation as api
from ai_sdk_conversation import stores
from tests.batch.support import aiconv
from tests.stores.support import NOON, chat, contents, sql
from tests.support import DATA, said

THREADS = [chat("trip", "To Skagen?", "Ferry \0 \ud83d", metadata={"zz": 0.5, "a": 1}), chat("../Ünï")]
SCOPED = chat("trip", "Ann's own")


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(DATA / "stores-0.1.0", tmp_path / "stored")


def check(address, *, has_times=True, has_scopes=True):
    with stores.open_store(address) as store:
        found = contents(store)
        assert {id: text for id, (text, _) in found.items()} == {each.id: api.dumps(each) for each in THREADS}
        assert not has_times or {time for _, time in found.values()} == {NOON}
        assert not has_scopes or store.scoped("acme").scoped("Ann").load("trip") == SCOPED
        assert [(hit.summary.metadata, hit.message_id) for hit in store.search("ferry")] == [
            ({"zz": 0.5, "a": 1}, "m1")
        ]
        assert [each.id for each in store.list(where={"zz": 0.5})] == ["trip"]
        assert list(store.messages("trip", last=1, before="m1")) == [THREADS[0].messages[0]]
        store.save(longer := THREADS[0].append(said("new")), expected=THREADS[0])
        store.save(chat("new"), expected=None)
        assert (store.load("trip"), store.load("new")) == (longer, chat("new"))
        count = len(list(stores.conversations(store)))
        assert (store.clear(), store.scopes(), store.list()) == (count, [], [])


def test_a_folder(stored):
    check(stored / "folder", has_times=False)  # a checkout keeps no modification times


def test_a_sqlite_file(stored):
    check(stored / "chats.db")


def test_a_postgresql_dump(stored, postgres):
    sql(address := postgres.new_url(), (stored / "postgresql.sql").read_text("utf-8"))
    check(address)


def test_a_backup_with_its_times(stored):
    assert aiconv("convert", stored / "backup.jsonl", "-o", stored / "restored.db")[0] == 0
    check(stored / "restored.db", has_scopes=False)


@pytest.mark.parametrize("name", ["written.jsonl.zst", "written.json.gz", "recompressed.jsonl.zst"])
def test_a_compressed_backup_with_its_times(name):
    """`recompressed` was made from a plain backup by that release's `convert`, which left the times behind."""
    with stores.open_store("restored.db") as store:
        stores.restore(DATA / "backups-0.1.0" / name, store)
    check("restored.db", has_scopes=False)


def test_a_backup_that_was_compressed_by_hand_finds_its_times(stored):
    (stored / "backup.jsonl.gz").write_bytes(gzip.compress((stored / "backup.jsonl").read_bytes()))
    (stored / "backup.jsonl").unlink()
    assert aiconv("convert", stored / "backup.jsonl.gz", "-o", "restored.db")[0] == 0
    check("restored.db", has_scopes=False)


def test_converting_a_backup_takes_its_times_into_the_records(stored):
    assert aiconv("convert", stored / "backup.jsonl", "-o", "elsewhere.jsonl.zst")[0] == 0
    assert aiconv("convert", "elsewhere.jsonl.zst", "-o", "restored.db")[0] == 0
    check("restored.db", has_scopes=False)


def test_a_backup_of_version_1():
    assert stores.restore(DATA / "backups-0.2.0" / "backup.jsonl", stores.MemoryStore().scoped("acme")).written == 2
    with stores.open_store("restored.db") as store:
        assert stores.restore(DATA / "backups-0.2.0" / "backup.jsonl", store).written == 4
        marked = b'{"n":1.50,"x-aiconv-backup":{"scope":["other"]},"schemaVersion":1,"id":"marked","messages":[]}'
        assert contents(store.scoped("acme")) == {"marked": (marked, NOON - timedelta(days=1))}
    check("restored.db")
