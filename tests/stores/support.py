"""Builders for the store tests, and ways to reach behind a store."""

import os
import sqlite3
import sys
import traceback
import warnings
from contextlib import closing, suppress
from datetime import UTC, datetime

import pytest

import ai_sdk_conversation as api
from ai_sdk_conversation import stores
from tests import postgres_server
from tests.support import said

NOON = datetime(2026, 5, 18, 12, 0, 0, 123456, tzinfo=UTC)


def only(*kinds):
    return pytest.mark.parametrize("store_kind", kinds)


durable = only("folder", "sqlite", "postgres")
in_sql = only("sqlite", "postgres")
forks = pytest.mark.skipif(sys.platform != "linux", reason="forks")


def chat(id="chat", *texts, **fields):
    return api.Conversation(id=id, messages=[said(f"m{n}", text) for n, text in enumerate(texts)], **fields)


def ids(store):
    return [summary.id for summary in store.list()]


def contents(store):
    return {summary.id: (api.dumps(store.load(summary.id)), summary.updated_at) for summary in store.list()}


def sql(address, statement, *parameters):
    if address.startswith("postgresql:"):
        return postgres_server.execute(address, statement.replace("?", "%s"), parameters or None)
    with closing(sqlite3.connect(address, isolation_level=None)) as connection:
        return connection.execute(statement, parameters).fetchall()


def edit_stored(address, id, old, new):
    """Change the bytes of a stored conversation behind the store's back."""
    if os.path.isdir(address):
        with open(os.path.join(address, f"{id}.json"), "r+b") as file:
            text = file.read().replace(old, new)
            file.seek(0)
            file.truncate(file.write(text))
        return
    select = "SELECT thread, position, body FROM aiconv_messages JOIN aiconv_threads USING (thread) WHERE id = ?"
    for thread, position, body in sql(address, select, id.encode()):
        update = "UPDATE aiconv_messages SET body = ? WHERE thread = ? AND position = ?"
        sql(address, update, body.replace(old, new), thread, position)


def damage(address, id):
    edit_stored(address, id, b'"role"', b'"ro')


def make_newer(address, id):
    edit_stored(address, id, b'"schemaVersion":1', b'"schemaVersion":2')


def append_retrying(store, message):
    while True:
        old = store.load("chat")
        with suppress(stores.ConflictException):
            return store.save((old or chat()).append(message), expected=old)


def forked(function, *arguments):
    """The id of a child process that runs the function."""
    with warnings.catch_warnings():
        # Forking beside a connection pool's threads is what servers do, and what the stores must survive.
        warnings.filterwarnings("ignore", "This process .* is multi-threaded", DeprecationWarning)
        if process := os.fork():
            return process
    try:
        function(*arguments)
        os._exit(0)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def exit_code(process):
    return os.waitstatus_to_exitcode(os.waitpid(process, 0)[1])
