"""What is deleted or replaced leaves SQLite's files, and a chat's routine does not pay for that."""

import sqlite3
import threading
import time
from contextlib import closing

import pytest

from ai_sdk_conversation import approvals, stores
from ai_sdk_conversation.stores import _sqlite_wiper
from tests.stores.support import chat, sql
from tests.support import call, message, result, run_python, said

SECRET = "hunter2"


def files_with_secret():
    """In another process, since closing the file in this one would drop SQLite's locks."""
    source = (
        "import pathlib, sys; print(*(p for p in pathlib.Path().iterdir() if sys.argv[1].encode() in p.read_bytes()))"
    )
    return run_python(source, SECRET).split()


def await_wipe():
    deadline = time.monotonic() + 60
    while files_with_secret():
        assert time.monotonic() < deadline


@pytest.fixture
def store():
    with stores.SQLiteStore("chats.db") as store, stores.SQLiteStore("chats.db") as neighbour:
        neighbour.save(chat("other", "Stays"))
        yield store
        assert neighbour.load("other") == chat("other", "Stays")


@pytest.fixture
def reader(store):
    """Another connection, in the middle of reading the secret."""
    store.save(chat("chat", SECRET))
    with closing(sqlite3.connect("chats.db", check_same_thread=False)) as connection:
        connection.execute("BEGIN")
        connection.execute("SELECT * FROM aiconv_messages").fetchall()
        yield connection


@pytest.mark.parametrize("size", [1, 5000])
@pytest.mark.parametrize("is_checkpointed", [True, False])
def test_deleted_text_is_gone_when_delete_returns(store, size, is_checkpointed):
    (view := store.scoped(SECRET * size)).save(chat(SECRET, SECRET * size, metadata={"title": SECRET}))
    if is_checkpointed:
        sql("chats.db", "PRAGMA wal_checkpoint")
    assert files_with_secret()
    view.delete(SECRET)
    assert files_with_secret() == []


def test_so_too_in_an_apps_database():
    sql("app.db", "CREATE TABLE users (name)")
    with stores.SQLiteStore("app.db") as store:
        store.save(chat("chat", SECRET))
        store.delete("chat")
        assert files_with_secret() == []


def with_output(output):
    return chat().append(message("m", call("c", "k"), result("r", "k", output)))


REMOVALS = {
    "redacted": (chat("chat", f"It is {SECRET}", "b"), chat("chat", "It is [a secret, since removed]", "b")),
    "cut short": (chat("chat", f"It is {SECRET}"), chat("chat", "It is")),
    "dropped": (chat("chat", "a", SECRET), chat("chat", "a")),
    "trimmed": (chat("chat", SECRET, "b"), chat().append(said("m1", "b"), said("m2"))),
    "renamed": (chat(metadata={"title": SECRET}), chat(metadata={"title": "New"})),
    "in an output": (with_output({"rows": [1, SECRET]}), with_output({"rows": [1]})),
    "withdrawn": (chat().append(said("m", SECRET, status="streaming")), chat().append(said("m", "Blocked"))),
}


@pytest.mark.parametrize("overwrites", [True, False])
@pytest.mark.parametrize("removal", REMOVALS)
def test_replaced_text_is_gone_when_save_returns(store, removal, overwrites):
    old, new = REMOVALS[removal]
    store.save(old)
    store.save(new, expected=stores.ANY if overwrites else old)
    assert files_with_secret() == []


def test_turns_checkpoints_and_approvals_wait_for_no_wipe(store):
    asking = message("ask", pay := call("c", "k"), approvals.request(pay, id="a", policy_version="1"))
    steps = [
        lambda old: old.append(said("question")).replace(metadata={"updatedAt": "noon"}),
        lambda old: old.append(said("reply", "", status="pending", metadata={"beat": "one"})),
        lambda old: old.with_message(said("reply", "Hel", status="streaming", metadata={"beat": "two"})),
        lambda old: old.with_message(said("reply", "Hello")).replace(metadata={"updatedAt": "night"}),
        lambda old: old.append(asking.replace(status="pending_approval")),
        lambda old: approvals.decide(old, "a", approved=True),
        lambda old: approvals.claim(old, "k", policy_version="1"),
    ]
    store.save(thread := chat())
    statements = []
    store._database.writer.opened().set_trace_callback(statements.append)
    for step in steps:
        store.save(changed := step(thread), expected=thread)
        thread = changed
    assert statements.count("COMMIT") == len(steps)
    assert [statement for statement in statements if "PRAGMA" in statement] == []


@pytest.mark.parametrize("closes", [True, False])
def test_what_a_turn_replaces_goes_later(store, closes, monkeypatch):
    monkeypatch.setattr(_sqlite_wiper, "LATER_SECONDS", 3600 if closes else 0.01)
    store.save(chat(metadata={"note": SECRET}))
    store.save(chat("chat", "Hello"))
    if closes:
        store.close()
    await_wipe()


def test_delete_waits_for_a_reader(store, reader, monkeypatch):
    monkeypatch.setattr(_sqlite_wiper, "WAIT_SECONDS", 60)
    (ending := threading.Timer(0.2, reader.rollback)).start()
    store.delete("chat")
    assert not reader.in_transaction
    assert files_with_secret() == []
    ending.join()


def test_a_reader_that_stays_fails_nothing_and_the_text_goes_when_it_does(store, reader, monkeypatch):
    monkeypatch.setattr(_sqlite_wiper, "WAIT_SECONDS", 0)
    assert store.delete("chat")
    monkeypatch.setattr(_sqlite_wiper, "WAIT_SECONDS", 3600)
    store.save(chat("next"))
    assert store.delete("next")
    assert files_with_secret()
    reader.rollback()
    await_wipe()


def test_a_program_that_ends_without_closing_wipes_what_it_owes(store):
    source = """
        from ai_sdk_conversation import ConversationMessage, stores
        store = stores.SQLiteStore("chats.db")
        old = store.load("chat")
        store.save(old.replace(metadata={}).append(ConversationMessage(id="m", role="user", parts=[])))
    """
    store.save(chat(metadata={"note": SECRET}))
    run_python(source)
    assert files_with_secret() == []
