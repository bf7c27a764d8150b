"""What every store does alike."""

import asyncio
import sys
import threading
from datetime import datetime, timedelta
from functools import reduce
from itertools import count
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings

import ai_sdk_conversation as api
from ai_sdk_conversation import stores
from ai_sdk_conversation.stores.testing import StoreContract
from tests.stores.support import NOON, chat, damage, durable, ids, make_newer, only
from tests.strategies import documents
from tests.support import ROOT, compact, said
from tests.test_docs import blocks


class TestContract(StoreContract):
    pass


class TestContractOnAView(StoreContract):
    @pytest.fixture
    def store(self, store):
        for neighbour in (store, store.scoped("acme"), store.scoped("acme").scoped("bob")):
            neighbour.save(chat("chat", "Not yours"))
        return store.scoped("acme").scoped("ann")


class TestContractOnTheManualsOwnStore(StoreContract):
    @pytest.fixture
    def store(self):
        (source,) = [source for _, source in blocks(ROOT / "docs" / "stores.md", "python") if "class MyStore" in source]
        exec(source, namespace := {})
        return namespace["MyStore"]()


class IgnoresExpected(stores.MemoryStore):
    def save(self, conversation, *, expected=stores.ANY, updated_at=None):
        super().save(conversation, expected=stores.ANY, updated_at=updated_at)


class OnlyCountsMessages(stores.MemoryStore):
    def save(self, conversation, *, expected=stores.FAST_FORWARD, updated_at=None):
        old = self.load(conversation.id)
        if expected is stores.FAST_FORWARD and old and len(conversation.messages) >= len(old.messages):
            expected = stores.ANY
        super().save(conversation, expected=expected, updated_at=updated_at)


class NeverReplacesPlainly(stores.MemoryStore):
    def save(self, conversation, *, expected=None, updated_at=None):
        super().save(conversation, expected=expected, updated_at=updated_at)


class ForgivesTheSameValue(stores.MemoryStore):
    def save(self, conversation, *, expected=stores.ANY, updated_at=None):
        is_there = self.load(conversation.id) == conversation
        super().save(conversation, expected=stores.ANY if is_there else expected, updated_at=updated_at)


class FoldsCase(stores.MemoryStore):
    def load(self, id):
        return super().load(id.lower())


class SortsKeys(stores.MemoryStore):
    def load(self, id):
        loaded = super().load(id)
        return loaded and loaded.replace(metadata=dict(sorted(loaded.metadata.items())))


class IgnoresAfter(stores.MemoryStore):
    def list(self, *, limit=None, after=None):
        return super().list(limit=limit)


class NeverDeletes(stores.MemoryStore):
    def delete(self, id):
        return self.load(id) is not None


@pytest.mark.parametrize(
    ("broken", "check"),
    [
        (IgnoresExpected, StoreContract.test_of_two_writers_one_wins),
        (ForgivesTheSameValue, StoreContract.test_saving_what_is_already_there_is_still_a_conflict),
        (IgnoresExpected, StoreContract.test_racing_plain_saves_lose_nothing),
        (OnlyCountsMessages, StoreContract.test_a_plain_save_may_not_change_drop_or_move_a_message),
        (OnlyCountsMessages, StoreContract.test_a_plain_save_may_change_only_an_unfinished_last_message),
        (OnlyCountsMessages, StoreContract.test_a_plain_save_undoes_no_claim_and_no_result),
        (NeverReplacesPlainly, StoreContract.test_a_plain_save_may_add_messages_and_change_own_fields),
        (NeverReplacesPlainly, StoreContract.test_a_refused_plain_save_names_two_remedies_that_work),
        (FoldsCase, StoreContract.test_awkward_ids_are_distinct),
        (SortsKeys, StoreContract.test_what_is_saved_loads_byte_for_byte),
        (IgnoresAfter, StoreContract.test_pages_are_newest_first_with_ties_by_id),
        (NeverDeletes, StoreContract.test_a_deleted_conversation_is_not_brought_back),
    ],
)
def test_the_contract_fails_a_broken_store(broken, check):
    with pytest.raises(AssertionError):
        check(StoreContract(), broken())


@durable
@settings(max_examples=25, suppress_health_check=list(HealthCheck))
@given(document=documents)
def test_any_conversation_comes_back_exactly(store, document):
    saved = api.loads(compact(document))
    store.save(saved, expected=stores.ANY)
    assert api.dumps(store.load(saved.id)) == api.dumps(saved)
    assert saved.id in ids(store)


@pytest.mark.parametrize("step", [0, -1], ids=["frozen", "backward"])
def test_the_clock_decides_nothing(store, step, monkeypatch):
    ticks = count()

    class Clock(datetime):
        @classmethod
        def now(cls, zone):
            return NOON + timedelta(seconds=step * next(ticks))

    monkeypatch.setattr(sys.modules[type(store)._save.__module__], "datetime", Clock)
    store.save(thread := chat())
    for number in range(100):
        store.save(longer := thread.append(said(f"n{99 - number}")), expected=thread)
        store.save(chat(f"other{number:02}"))
        thread = longer
    assert store.load("chat") == thread
    paged = list(store.list(limit=7))
    while page := store.list(limit=7, after=paged[-1]):
        paged += page
    assert paged == store.list()
    assert len({summary.id for summary in paged}) == 101
    assert paged[0].updated_at <= NOON


def test_no_scope_sees_another(store):
    paths = [(), ("a",), ("A",), ("a", "b"), ("a/b",), ("b", "a"), ('a","b',), ("..",), ("scopes",), ("\0\ud83d",)]
    paths += [("x" * 3000,), ("x" * 3000 + "y",)]
    views = []
    for path in paths:
        views.append(view := store)
        for name in path:
            views[-1] = view = view.scoped(name)
        assert (view.list(), view.load("chat"), view.delete("chat")) == ([], None, False)
        view.save(chat("chat", ascii(path)), expected=None)
    assert [view.load("chat") for view in views] == [chat("chat", ascii(path)) for path in paths]
    assert views[1].delete("chat")
    assert [len(view.list()) for view in views] == [1, 0] + [1] * (len(paths) - 2)


def walk(store, path=()):
    assert list(store.faults()) == []
    yield from [path] * len(store.list())
    for name in store.scopes():
        yield from walk(store.scoped(name), (*path, name))


def test_scopes_lead_to_every_thread_whatever_their_names(store):
    paths = [(), ("a",), ("a", "b", "c"), ("a!",), ("ab", "c"), ('a","b',), ("a\\",), ("\0\ud83d", "é")]
    # Names and paths on either side of the length at which a key is cut.
    paths += [("x" * length, *below) for length in range(1017, 1025) for below in ((), ("y",))]
    paths += [("中" * 1000, "a"), ("中" * 1000, "b", "c"), ("中" * 1000 + "!",), ("m" * 600, "n" * 600, "o")]
    views = [reduce(lambda view, name: view.scoped(name), path, store) for path in paths]
    for view in views:
        view.save(chat())
    assert sorted(walk(store)) == sorted(paths)
    assert list(store.scopes()) == sorted({path[0] for path in paths if path})
    for view in views[:-1]:
        view.delete("chat")
    assert (list(store.scopes()), list(walk(store))) == ([paths[-1][0]], paths[-1:])


def test_closing_a_store_closes_its_views_but_not_the_reverse(store):
    with store.scoped("ann") as view:
        view.save(chat())
    assert ids(view) == ["chat"]
    store.close()
    for call in (view.list, lambda: view.load("chat"), lambda: store.save(chat()), lambda: store.delete("chat")):
        with pytest.raises(stores.StoreException, match="closed"):
            call()


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (TypeError, lambda store: store.save({"id": "chat"})),
        (TypeError, lambda store: store.save(chat(), expected="chat")),
        (TypeError, lambda store: store.save(chat(), updated_at=1.5)),
        (ValueError, lambda store: store.save(chat(), updated_at=datetime(2026, 1, 1))),
        (TypeError, lambda store: store.load(1)),
        (TypeError, lambda store: stores.is_fast_forward(chat(), None)),
        (TypeError, lambda store: store.list(after="chat")),
        (TypeError, lambda store: store.list(limit=1.5)),
        (ValueError, lambda store: store.list(limit=-1)),
        (ValueError, lambda store: store.scoped("")),
        (TypeError, lambda store: store.scoped(None)),
    ],
)
@only("memory")
def test_a_wrong_argument_is_refused(store, error, call):
    with pytest.raises(error):
        call(store)
    assert store.list() == []


def test_a_limit_may_be_any_size(store):
    store.save(chat())
    assert len(store.list(limit=10**30)) == 1


@durable
def test_missing_damaged_too_new_and_in_conflict_are_four_outcomes(store, address):
    for id in ("sound", "damaged", "newer"):
        store.save(chat(id, "Hello"))
    damage(address, "damaged")
    make_newer(address, "newer")
    assert "sound" in ids(store)
    assert store.load("missing") is None
    with pytest.raises(stores.DamagedException, match="damaged"):
        store.load("damaged")
    with pytest.raises(stores.LayoutException, match="upgrade"):
        store.load("newer")
    with pytest.raises(stores.ConflictException, match="sound"):
        store.save(chat("sound"), expected=None)


@durable
def test_damage_is_replaced_only_on_purpose(store, address):
    store.save(whole := chat("chat", "Hello"))
    damage(address, "chat")
    with pytest.raises(stores.StoreException):
        store.save(chat(), expected=None)
    for plain in (whole, whole.append(said("more"))):
        with pytest.raises(stores.DamagedException):
            store.save(plain)
    store.save(whole, expected=stores.ANY)
    assert store.load("chat") == whole
    damage(address, "chat")
    assert (store.delete("chat"), store.load("chat")) == (True, None)


@durable
def test_a_newer_conversation_is_not_replaced(store, address):
    store.save(chat("chat", "Hello"))
    make_newer(address, "chat")
    for expected in (stores.FAST_FORWARD, stores.ANY):
        with pytest.raises(stores.LayoutException):
            store.save(chat("chat", "Hello", "More"), expected=expected)
    with pytest.raises(stores.LayoutException):
        store.load("chat")


def test_an_async_store_has_the_four_methods_and_scopes(store):
    async def main():
        view = stores.AsyncStore(store).scoped("ann")
        await asyncio.gather(*(view.save(chat(id), expected=None, updated_at=NOON) for id in "abc"))
        with pytest.raises(stores.ConflictException):
            await view.save(chat("a"), expected=None)
        (first,) = await view.list(limit=1)
        assert (list(await stores.AsyncStore(store).scopes()), list(await view.faults())) == (["ann"], [])
        return await view.load("a"), await view.delete("b"), await view.list(after=first)

    last = stores.ConversationSummary("c", None, NOON, None, 0)
    assert asyncio.run(main()) == (chat("a"), True, [last])
    assert (ids(store), ids(store.scoped("ann"))) == ([], ["a", "c"])


def test_an_async_call_leaves_the_loop_free():
    released = threading.Event()

    class Slow(stores.MemoryStore):
        def delete(self, id):
            return released.wait(60)

    async def main():
        asyncio.get_running_loop().call_soon(released.set)
        return await stores.AsyncStore(Slow()).delete("chat")

    assert asyncio.run(main())


@pytest.mark.parametrize(
    ("name", "kind", "made"),
    [
        ("memory://", stores.MemoryStore, []),
        ("chats", stores.FolderStore, ["chats"]),
        ("chats.db/", stores.FolderStore, ["chats.db"]),
        (Path("deep/chats.DB"), stores.SQLiteStore, ["deep", "deep/chats.DB"]),
        ("chats.sqlite3", stores.SQLiteStore, ["chats.sqlite3"]),
        ("sqlite:///a #1?", stores.SQLiteStore, ["a #1?"]),
    ],
)
@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX file names")
def test_open_store_goes_by_the_name_and_then_the_content(name, kind, made, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with stores.open_store(name) as store:
        assert type(store) is kind
        assert isinstance(store, stores.ConversationStore)
    assert sorted(map(str, Path().rglob("*"))) == made
    for path in made[-1:]:
        with stores.open_store(Path(path).rename("renamed #1?")) as store:
            assert type(store) is kind


@pytest.mark.parametrize("name", ["", "notes.txt", "sqlite://", "sqlite:///:memory:", "my-sql://a:s3cret@/", "PG://"])
def test_open_store_refuses_what_is_no_store(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("notes.txt").write_text("Mine" * 1000)
    with pytest.raises(ValueError, match=r"neither|path of a file|scheme") as caught:
        stores.open_store(name)
    assert "s3cret" not in str(caught.value)
    assert list(map(str, Path().iterdir())) == ["notes.txt"]


@pytest.mark.parametrize("kind", [stores.FolderStore, stores.SQLiteStore])
def test_a_place_that_cannot_be_made_is_a_store_exception(kind, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(stores.StoreException, match="file"):
        kind(tmp_path / "file" / "chats")
