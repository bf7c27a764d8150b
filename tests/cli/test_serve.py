"""What `aiconv serve` hands to the server."""

import pytest

from ai_sdk_conversation import stores
from tests.stores.support import NOON, chat, contents

web = pytest.importorskip("ai_sdk_conversation.web")


@pytest.fixture
def served(monkeypatch):
    with stores.open_store("chats.db") as store:
        store.scoped("acme").save(chat(), updated_at=NOON)
        stores.backup(store, "backup.jsonl")
    shown = {}
    monkeypatch.setattr(web, "serve", lambda store, *_: shown.update(contents(store)) or 0)
    return shown


def test_an_empty_view_points_to_the_scopes_below(aiconv, served):
    assert "add --scope 'acme'" in aiconv("serve", "chats.db")[2]
    assert aiconv("serve", "chats.db", "--scope", "acme")[2] == ""


def test_a_backup_shows_its_threads_as_the_store_had_them(aiconv, served):
    aiconv("serve", "backup.jsonl")
    with stores.open_store("chats.db") as store:
        assert served == contents(store.scoped("acme"))
