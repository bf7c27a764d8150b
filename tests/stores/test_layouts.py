"""Stores as release 0.1.0 wrote them. Never regenerate these files: a new layout gets a folder of its own."""

import shutil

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
        store.save(longer := THREADS[0].append(said("new")), expected=THREADS[0])
        store.save(chat("new"), expected=None)
        assert (store.load("trip"), store.load("new")) == (longer, chat("new"))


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
