"""A writer that holds a lock and does nothing, as a suspended process does."""

import os
from contextlib import suppress

import pytest

from ai_sdk_conversation import stores
from ai_sdk_conversation._shared import locking
from ai_sdk_conversation.stores import _postgres
from tests.stores.support import chat, only


@only("folder")
def test_a_folders_other_writers_give_up(store, address, monkeypatch):
    monkeypatch.setattr(locking, "PATIENCE_SECONDS", 0.01)
    with locking.locked(os.path.join(address, ".aiconv-lock")), pytest.raises(stores.StoreException, match="lock"):
        store.save(chat())
    store.save(chat())


@only("postgres")
def test_postgres_drops_it(store, monkeypatch):
    monkeypatch.setattr(_postgres, "_SILENCE_MILLISECONDS", 50)
    with suppress(stores.StoreException), store._database.transaction(b"\0".join(store._place("chat"))):
        monkeypatch.setattr(_postgres, "_SILENCE_MILLISECONDS", 60_000)
        store.save(chat())
    assert store.load("chat") == chat()
