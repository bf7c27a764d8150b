"""A folder's times survive a copy, in this layout and from the one before."""

import json
import os
import shutil
import signal
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import ai_sdk_conversation as api
from ai_sdk_conversation import stores
from tests.batch.support import posix_only
from tests.stores.support import NOON, chat, exit_code, forked, forks
from tests.support import DATA

LATER = NOON + timedelta(days=1)


def times(store):
    """Of this scope and all below it."""
    below = {f"{name}/{id}": time for name in store.scopes() for id, time in times(store.scoped(name)).items()}
    return {each.id: each.updated_at for each in store.list()} | below


def copied(folder, to="copy"):
    return stores.FolderStore(shutil.copytree(folder, to, copy_function=shutil.copyfile))


@pytest.fixture
def store():
    store = stores.FolderStore("chats")
    store.save(chat("chat", "Hello"), updated_at=NOON)
    return store


@posix_only
@pytest.mark.parametrize(
    "command",
    [
        "cp -r chats copy",
        "mkdir copy && tar -C chats -cf - . | tar -C copy -xmf -",
        "cd chats && git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm a"
        " && git clone -q . ../copy",
    ],
    ids=["cp", "tar", "git"],
)
def test_times_survive_a_copy(store, command):
    store.scoped("Ann").save(chat("Ünï"), updated_at=(far := datetime(1, 2, 3, tzinfo=UTC)))
    subprocess.run(command, shell=True, check=True, capture_output=True)
    copy = stores.FolderStore("copy")
    assert times(copy) == {"chat": NOON, "Ann/Ünï": far}
    copy.save(chat("new"), updated_at=LATER)
    assert times(copied("copy", "again")) == {"chat": NOON, "Ann/Ünï": far, "new": LATER}


def test_a_copy_of_the_snapshots_alone_has_their_modification_times(store):
    shutil.copytree("chats", "copy", ignore=shutil.ignore_patterns(".*"))
    assert times(stores.FolderStore("copy")) == {"chat": NOON}


def test_a_copy_made_of_hard_links_keeps_its_own_times(store):
    shutil.copytree("chats", "links", copy_function=os.link)
    for text in "ab":
        store.save(chat("chat", text), expected=stores.ANY)
    assert times(copied("links")) == {"chat": NOON}


def test_a_time_that_arrives_after_its_snapshot_counts(store):
    copy = stores.FolderStore("copy")
    shutil.copyfile("chats/chat.json", "copy/chat.json")
    assert times(copy) != {"chat": NOON}
    shutil.copytree("chats/.aiconv", "copy/.aiconv")
    assert times(copy) == {"chat": NOON}


def test_another_programs_edit_moves_the_time_and_its_indenting_does_not(store):
    api.dump(chat("chat", "Hello"), "chats/chat.json", indent=2)
    assert times(store) == {"chat": NOON}
    api.dump(chat("chat", "Edited"), "chats/chat.json")
    os.utime("chats/chat.json", (1000, 1000))
    assert times(store) == {"chat": (edited := datetime.fromtimestamp(1000, UTC))}
    store.save(chat("other"), updated_at=LATER)
    assert times(copied("chats")) == {"chat": edited, "other": LATER}


@pytest.mark.parametrize("content", [b"", b"\0" * 200, b"chat\n2026-05-18T12", b"\xff", b"chat\n2026-01-01 00"])
def test_a_time_that_a_power_cut_spoiled_costs_nothing(store, content):
    Path("chats/.aiconv/times/chat").write_bytes(content)
    assert (times(store), store.faults()) == ({"chat": NOON}, ())
    store.save(chat("other"), updated_at=LATER)
    assert times(copied("chats")) == {"chat": NOON, "other": LATER}


@forks
@pytest.mark.parametrize("is_renamed", [False, True])
def test_whichever_version_a_killed_writer_leaves_has_its_own_time(store, is_renamed):
    def save_and_die():
        os.replace = lambda *names: (is_renamed and os.rename(*names), os.kill(os.getpid(), signal.SIGKILL))
        copy.save(chat("chat", "Hello", "More"), updated_at=LATER)

    copy = copied("chats")
    assert exit_code(forked(save_and_die)) == -signal.SIGKILL
    for survivor in (copy, copied("copy", "again")):
        (summary,) = survivor.list()
        assert (summary.message_count, summary.updated_at) == ((2, LATER) if is_renamed else (1, NOON))


def test_a_folder_of_layout_1_is_read_untouched_and_dated_whole_by_its_first_write():
    shutil.copytree(DATA / "stores-0.1.0" / "folder", "old")
    for path in Path("old").rglob("*.json"):
        os.utime(path, (1000, 1000))  # a checkout keeps no modification times
    expected = dict.fromkeys(["trip", "../Ünï", "acme/Ann/trip"], datetime.fromtimestamp(1000, UTC))
    before = sorted(Path("old").rglob("*"))
    store = stores.FolderStore("old")
    assert (times(store), store.load("missing"), store.faults()) == (expected, None, ())
    assert sorted(Path("old").rglob("*")) == before
    store.scoped("new").save(chat(), updated_at=NOON)
    assert times(copied("old")) == expected | {"new/chat": NOON}
    assert json.loads(Path("old/.aiconv-store").read_text())["layout"] == 2


def test_the_frozen_folder_of_layout_2():
    """Never regenerate it: a new layout gets a folder of its own."""
    store = copied(DATA / "folder-layout-2")
    assert times(store) == {"trip": LATER, "../Ünï": NOON, "Acme/ann/trip": NOON}
    assert store.load("trip") == chat("trip", "To Skagen?", "By ferry")
    assert store.scoped("Acme").scoped("ann").load("trip") == chat("trip", "Ann's own")
