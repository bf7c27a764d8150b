"""Who may use the files that are written: by `dump`, a batch, a folder store and a blob store."""

import errno
import os
import stat
import struct
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from ai_sdk_conversation import batch, blobs, dump, dumps, load, stores
from tests.batch.support import TORN, aiconv, good, lines, put
from tests.stores.support import chat

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's ACLs")
as_root = pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="needs to act as other users")

ACL, DEFAULT_ACL = "system.posix_acl_access", "system.posix_acl_default"
ANN, BOB, TEAM = 2001, 2002, 3000


@pytest.fixture(autouse=True)
def in_open_folder(in_scratch_folder, monkeypatch):
    """Other users can reach the working folder, and the umask is the usual one."""
    previous = os.umask(0o022)
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        monkeypatch.chdir(folder)
        yield
    os.umask(previous)


@contextmanager
def acting_as(user, *groups):
    before = os.getgroups()
    os.setgroups(groups)
    os.setegid(user)
    os.seteuid(user)
    try:
        yield
    finally:
        os.seteuid(0)
        os.setegid(0)
        os.setgroups(before)


def acl(user, rights, *, group=0, others=0):
    """An ACL that gives the owner and one more user these rights."""
    entries = [(1, rights, -1), (2, rights, user), (4, group, -1), (16, rights, -1), (32, others, -1)]
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


def modes(folder):
    return {mode(path) for path in Path(folder).rglob("*")}


def made(name, mode, owner=-1, group=-1):
    os.mkdir(name) if name.endswith("/") else put(name, lines(good(), TORN))
    os.chown(name, owner, group)
    os.chmod(name, mode)
    return name


def test_a_replaced_file_keeps_its_acl_and_attributes():
    attributes = {ACL: acl(ANN, 6), "user.origin": b"export"}
    made("a.json", 0o600)
    for name, value in attributes.items():
        os.setxattr("a.json", name, value)
    dump(chat(), "a.json")
    assert {name: os.getxattr("a.json", name) for name in attributes} == attributes
    assert load("a.json") == chat()


def test_a_replaced_file_does_not_take_its_folders_default_acl():
    made("a.json", 0o640)
    os.setxattr(".", DEFAULT_ACL, acl(ANN, 7))
    dump(chat(), "a.json")
    assert (ACL in os.listxattr("a.json"), mode("a.json")) == (False, 0o640)


def test_an_acl_that_cannot_be_kept_does_not_become_group_rights(monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOTSUP, "not supported")

    os.setxattr(made("a.json", 0o600), ACL, acl(ANN, 6))
    monkeypatch.setattr(os, "setxattr", refuse)
    dump(chat(), "a.json")
    assert mode("a.json") == 0o600


@as_root
@pytest.mark.parametrize(("before", "after"), [(0o660, 0o600), (0o664, 0o644), (0o604, 0o600)])
def test_a_group_that_cannot_be_kept_passes_its_rights_to_no_other(before, after):
    made("a.json", before, ANN, TEAM)
    with acting_as(ANN):
        dump(chat(), "a.json")
    assert (os.stat("a.json").st_gid, mode("a.json")) == (ANN, after)


@as_root
def test_a_guest_who_saves_does_not_lock_the_owner_out():
    os.setxattr(made("a.json", 0o600, ANN, ANN), ACL, acl(BOB, 6))
    for user in (BOB, ANN, BOB):
        with acting_as(user):
            dump(chat(str(user)), "a.json")
            assert load("a.json").id == str(user)
    with acting_as(2003, BOB), pytest.raises(PermissionError):
        load("a.json")


def use(folder, text):
    """Write to the root and the scopes of a store and to its blobs, and return what they hold."""
    store, blob_store = stores.FolderStore(folder), blobs.FolderBlobStore(folder)
    for view in (store, store.scoped("ours"), store.scoped(text).scoped("inner")):
        view.save(chat(text))
        view.save(chat("common", text), expected=stores.ANY)
    store.scoped("ours").delete("common")
    assert blob_store.get(blob_store.put(text.encode())) == text.encode()
    assert blob_store.get(blob_store.put(b"common")) == b"common"
    assert store.faults() == ()
    return sorted(each.id for each in store.scoped("ours").list())


@pytest.mark.parametrize("existing", [None, 0o755, 0o777, 0o1777, 0o2755])
def test_a_store_is_private_whatever_the_umask(existing):
    if existing:
        made("chats/", existing)
    os.umask(0)
    use("chats", "a")
    assert {each & 0o777 for each in modes("chats")} == {0o600, 0o700}
    assert mode("chats") == (existing or 0o700)


@as_root
@pytest.mark.parametrize("sharing", ["group", "set-group-id", "acl", "default acl"])
def test_a_store_that_was_shared_stays_usable_by_those_who_share_it_and_no_others(sharing):
    made("chats/", {"group": 0o775, "set-group-id": 0o2770}.get(sharing, 0o700), ANN, TEAM)
    for name in {"acl": [ACL], "default acl": [ACL, DEFAULT_ACL]}.get(sharing, ()):
        os.setxattr("chats", name, acl(BOB, 7))
    groups = () if "acl" in sharing else (TEAM,)
    for user, text in ((ANN, "a"), (BOB, "b"), (ANN, "c"), (BOB, "d")):
        with acting_as(user, *groups):
            held = use("chats", text)
    assert held == ["a", "b", "c", "d"]
    assert {each & 0o7 for each in modes("chats")} == {0}


@as_root
def test_what_root_adds_to_a_users_store_is_that_users():
    with acting_as(ANN):
        use("chats", "a")
    use("chats", "b")
    assert {path.stat().st_uid for path in Path("chats").rglob("*")} == {ANN}


@as_root
def test_what_may_not_be_read_is_never_taken_for_missing_or_replaced():
    with acting_as(ANN):
        use("chats", "a")
    os.chmod("chats/a.json", 0o200)
    os.chmod("chats/scopes/ours", 0)
    with acting_as(ANN):
        store = stores.FolderStore("chats")
        assert (store.scopes(), len(store.faults())) == (["a", "ours"], 1)
        for attempt in (
            store.scoped("ours").list,
            lambda: store.scoped("ours").load("a"),
            lambda: store.scoped("ours").delete("a"),
            lambda: store.load("a"),
            lambda: store.save(chat("a"), expected=stores.ANY),
            lambda: store.delete("a"),
        ):
            with pytest.raises(stores.StoreException):
                attempt()
    assert Path("chats/a.json").read_bytes() == dumps(chat("a"))


def outputs(*sources, folder="."):
    """The modes of a batch's new files, both while they are written and afterwards."""
    seen = set()

    def look(conversation):
        seen.update(map(mode, Path(folder).glob(".aiconv-*")))
        return conversation

    batch.transform(look, *sources, target=f"{folder}/out.jsonl.gz", rejects=f"{folder}/bad.txt")
    return seen | {mode(f"{folder}/out.jsonl.gz"), mode(f"{folder}/bad.txt")}


@pytest.mark.parametrize(
    ("inputs", "expected"),
    [([0o644], 0o644), ([0o666], 0o644), ([0o444], 0o644), ([0o644, 0o640], 0o640), ([0o600, 0o644], 0o600)],
)
def test_an_output_is_no_more_open_than_any_input(inputs, expected):
    assert outputs(*(made(f"{number}.jsonl", each) for number, each in enumerate(inputs))) == {expected}


@pytest.mark.parametrize("source", ["in/deep/a.jsonl", "in", "link.jsonl"])
@pytest.mark.parametrize(("folder_mode", "expected"), [(0o700, 0o600), (0o750, 0o640), (0o711, 0o644)])
def test_the_folders_above_an_input_count(source, folder_mode, expected):
    made("in/", folder_mode)
    os.symlink(made("in/deep/a.jsonl", 0o644), "link.jsonl")
    assert outputs(source) == {expected}


def test_a_folder_that_guards_the_output_too_does_not_count():
    made("home/", 0o700)
    assert outputs(made("home/a.jsonl", 0o644), folder="home") == {0o644}


@as_root
def test_an_inputs_group_rights_go_to_that_group_alone():
    source = made("a.jsonl", 0o640, group=TEAM)
    assert outputs(source) == {0o600}
    assert outputs(source, folder=made("team/", 0o2775, group=TEAM)) == {0o640}
    assert outputs(source, made("b.jsonl", 0o640, group=ANN), folder=made("two/", 0o2775, group=TEAM)) == {0o600}


def test_an_acl_does_not_widen_an_output():
    os.setxattr(made("a.jsonl", 0o600), ACL, acl(ANN, 6))
    assert outputs("a.jsonl") == {0o600}
    os.setxattr(made("shared/", 0o755), DEFAULT_ACL, acl(ANN, 7, others=5))
    assert outputs(made("b.jsonl", 0o640), folder="shared") == {0o600}


@pytest.mark.parametrize("source", ["-", "/dev/stdin"])
def test_what_is_made_from_a_pipe_is_private(source):
    assert aiconv("convert", source, "-o", "out.jsonl", stdin=lines(good()))[0] == 0
    assert mode("out.jsonl") == 0o600


def test_parquet_is_limited_too():
    pytest.importorskip("pyarrow")
    batch.transform(None, made("a.jsonl", 0o600), target="out.parquet", rejects="bad.txt")
    assert mode("out.parquet") == 0o600


def test_an_existing_output_keeps_its_mode_and_is_private_until_it_is_whole():
    made("out.jsonl.gz", 0o664)
    assert outputs(made("a.jsonl", 0o600)) == {0o600, 0o664}
    assert mode("out.jsonl.gz") == 0o664
