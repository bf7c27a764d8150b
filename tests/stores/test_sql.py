"""The rows behind SQLite and PostgreSQL, and the hash that guards them."""

import hashlib
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ai_sdk_conversation as api
from ai_sdk_conversation import _core, stores
from ai_sdk_conversation._shared.native import digest
from tests.postgres_server import PASSWORD
from tests.stores.support import append_retrying, chat, edit_stored, ids, in_sql, only, sql
from tests.support import compact, said

LOG_WRITES = {
    "sqlite": [
        f"""CREATE TRIGGER log_{event} AFTER {event} ON aiconv_messages
        BEGIN INSERT INTO written VALUES (NEW.position, length(NEW.body)); END"""
        for event in ("INSERT", "UPDATE")
    ],
    "postgres": [
        """CREATE FUNCTION log_write() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN INSERT INTO written VALUES (NEW.position, length(NEW.body)); RETURN NULL; END'""",
        "CREATE TRIGGER log AFTER INSERT OR UPDATE ON aiconv_messages FOR EACH ROW EXECUTE FUNCTION log_write()",
    ],
}


@pytest.fixture
def written(store, store_kind, address):
    """Gives the position and size of each row written since it was last asked, as the database saw them."""
    for statement in ("CREATE TABLE written (place BIGINT, size BIGINT)", *LOG_WRITES[store_kind]):
        sql(address, statement)

    def take():
        rows = sql(address, "SELECT place, size FROM written ORDER BY place")
        sql(address, "DELETE FROM written")
        return rows

    return take


@in_sql
@pytest.mark.parametrize("with_expected", [True, False])
def test_only_changed_messages_are_written(store, written, with_expected):
    store.save(base := chat("chat", *"abcde"))
    changes = [
        (base.append(said("new")), [5]),
        (base.with_message(said("m2", "Edited")), [2]),
        (base.replace(metadata={"title": "New"}), [-1]),
        (base.replace(messages=base.messages[:2]), []),
        (api.loads(api.dumps(base, indent=2)), []),
    ]
    for changed, positions in changes:
        store.save(base)
        written()
        store.save(changed, expected=store.load("chat") if with_expected else stores.ANY)
        assert [position for position, _ in written()] == positions
        assert store.load("chat") == changed


@in_sql
def test_a_thousand_turns_write_each_message_once(store, written):
    store.save(thread := chat())
    for number in range(1000):
        store.save(longer := thread.append(said(f"n{number}")), expected=thread)
        thread = longer
    commas = len(thread.messages) - 1
    assert sum(size for _, size in written()) == len(api.dumps(thread)) - commas


@in_sql
def test_delete_leaves_no_row(store, address):
    store.save(chat("chat", *"abc"))
    store.save(chat("chat", "a"))
    store.scoped("ann").save(chat("chat", *"abc"))
    assert [store.delete("chat"), store.scoped("ann").delete("chat")] == [True, True]
    assert [sql(address, f"SELECT * FROM aiconv_{table}") for table in ("threads", "messages")] == [[], []]


@only("sqlite")
def test_deleted_text_is_not_in_the_closed_file(store, address):
    store.save(chat("chat", "A secret " * 2000))
    store.delete("chat")
    store.close()
    assert [b"secret" in path.read_bytes() for path in Path(address).parent.iterdir()] == [False]


@in_sql
@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM aiconv_messages",
        "DELETE FROM aiconv_messages WHERE position = -1",
        "DELETE FROM aiconv_messages WHERE position = 1",
        "DELETE FROM aiconv_messages WHERE position = 2",
        "UPDATE aiconv_messages SET position = 7 WHERE position = 0",
        "UPDATE aiconv_messages SET body = '' WHERE position = 0",
    ],
)
def test_lost_or_moved_rows_are_damage_that_a_save_repairs(store, address, statement):
    store.save(whole := chat("chat", *"abc"))
    sql(address, statement)
    with pytest.raises(stores.DamagedException):
        store.load("chat")
    store.save(whole)
    assert store.load("chat") == whole


@in_sql
def test_a_changed_row_that_is_still_valid_is_damage(store, address):
    store.save(chat("chat", "Pay 10"))
    edit_stored(address, "chat", b"10", b"90")
    with pytest.raises(stores.DamagedException, match="not those that were saved"):
        store.load("chat")


@in_sql
def test_rows_edited_by_hand_do_not_harm_other_threads(store, address):
    store.save(chat("old", *"abc"))
    sql(address, "UPDATE aiconv_threads SET title = 'By hand'")
    assert store.list()[0].title == "By hand"
    sql(address, "DELETE FROM aiconv_threads")
    store.save(new := chat("new", "x"), expected=None)
    assert store.load("new") == new


@in_sql
@pytest.mark.parametrize(("version", "error"), [(2, stores.LayoutException), (0, stores.DamagedException)])
def test_another_layout_is_refused_and_left_alone(store, address, version, error):
    store.close()
    sql(address, "UPDATE aiconv_layout SET version = ?", version)
    with pytest.raises(error, match="layout"):
        stores.open_store(address)
    assert sql(address, "SELECT version FROM aiconv_layout") == [(version,)]


def test_a_file_that_is_no_database_is_damaged_and_left_alone(tmp_path):
    (path := tmp_path / "chats.db").write_bytes(b"Mine" * 1000)
    with pytest.raises(stores.DamagedException, match=r"chats\.db"):
        stores.open_store(path)
    assert path.read_bytes() == b"Mine" * 1000


@only("sqlite")
def test_sqlite_logs_ahead_and_waits_for_the_disk(store):
    assert [store._database.rows(f"PRAGMA {name}") for name in ("journal_mode", "synchronous")] == [[(b"wal",)], [(2,)]]


def test_postgres_loses_no_append_whatever_the_default_isolation(postgres):
    with stores.PostgresStore(postgres.new_url("default_transaction_isolation=serializable")) as store:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda number: append_retrying(store, said(f"n{number}")), range(40)))
        assert len(store.load("chat").messages) == 40


def test_postgres_replaces_a_connection_that_the_server_ended(postgres):
    with stores.PostgresStore(postgres.new_url() + "&application_name=ended", max_connections=1) as store:
        store.save(chat())
        end = "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE application_name = 'ended'"
        assert (True,) in sql(postgres.url, end)
        assert ids(store) == ["chat"]


def test_a_wrong_address_fails_without_showing_the_password(postgres):
    with pytest.raises(stores.StoreException, match="absent") as missing:
        stores.PostgresStore(postgres.url + "&dbname=absent")
    with pytest.raises(ValueError, match="malformed") as malformed:
        stores.PostgresStore(postgres.url.replace(PASSWORD, f"{PASSWORD}%zz"))
    assert PASSWORD not in f"{missing.value} {malformed.value}"


def test_postgres_names_its_extra(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "psycopg_pool", None)
    with pytest.raises(ImportError, match=r"\[postgres\]"):
        stores.open_store(f"postgresql:///chats?host={tmp_path}")


def plain_digest(conversation):
    document, link = json.loads(api.dumps(conversation)), bytes(32)
    for message in document["messages"]:
        link = hashlib.sha256(link + compact(message)).digest()
    return hashlib.sha256(link + compact(document | {"messages": []})).digest()


STEPS = st.tuples(st.sampled_from(["append", "replace", "cut", "reload", "rename"]), *[st.integers(0, 99)] * 2)


@given(st.lists(st.tuples(STEPS, st.booleans()), min_size=5, max_size=40))
def test_the_digest_and_the_diff_hold_across_appends_replacements_and_branches(steps):
    family = [chat("chat", *"abc")]
    for number, ((change, back, where), is_hashed) in enumerate(steps):
        old = family[-1 - back % len(family) * (back % 2)]
        index = where % (len(old.messages) or 1)
        if change == "append" or not old.messages:
            new = old.append(*(said(f"n{number}-{n}") for n in range(1 + where % 40)))
        elif change == "replace":
            new = old.with_message(said(old.messages[index].id, f"é\ud83d {number}"))
        elif change == "cut":
            new = old.replace(messages=old.messages[:index])
        else:
            new = api.loads(api.dumps(old)) if change == "reload" else old.replace(metadata={"n": number})
        family.append(new)
        before, after = (list(map(compact, json.loads(api.dumps(each))["messages"])) for each in (old, new))
        differing = [(n, text) for n, text in enumerate(after) if before[n : n + 1] != [text]]
        assert _core._changed_messages(old, new) == differing
        # Which ancestors have been hashed decides what is cached.
        assert not is_hashed or digest(new) == plain_digest(new)
    assert list(map(digest, family)) == list(map(plain_digest, family))
