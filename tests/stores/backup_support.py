"""Stores with many scopes, and records of backups."""

from datetime import timedelta
from itertools import count

from tests.stores.support import NOON, chat, contents
from tests.support import compact

KEY = "x-aiconv-backup"
SCOPES = [(), ("acme",), ("acme", "Ann"), ("empty", "deep"), ("../\0\ud83d",), ("long" * 300,)]


def view(store, scope):
    for name in scope:
        store = store.scoped(name)
    return store


def everything(store, scope=()):
    """The bytes and the time of each thread, by scope and id."""
    found = {(scope, id): each for id, each in contents(store).items()}
    for name in store.scopes():
        found |= everything(store.scoped(name), (*scope, name))
    return found


def filled(store):
    """The same two ids in each scope."""
    days = count()
    for number, scope in enumerate(SCOPES):
        for id in "a", "\0B":
            view(store, scope).save(chat(id, f"Hello {number}"), updated_at=NOON - timedelta(days=next(days)))
    return everything(store)


def record(stamp, id="chat"):
    return compact({KEY: stamp, "schemaVersion": 1, "id": id, "messages": []})
