"""Backups through `aiconv convert`, and what it will not replace."""

import gzip
import json
import os
import stat
import tempfile
from pathlib import Path

import pytest

import ai_sdk_conversation as api
from ai_sdk_conversation import batch, stores
from tests.batch.support import BAD_ROLE, good, lines, posix_only, put, tree
from tests.batch.support import aiconv as in_own_process
from tests.stores.backup_support import KEY, everything, filled, record
from tests.stores.support import NOON, chat, damage
from tests.support import message


@pytest.fixture
def saved():
    with stores.open_store("chats.db") as store:
        return filled(store)


def held(address):
    with stores.open_store(address) as store:
        return everything(store)


@pytest.mark.parametrize("options", ["", "--recover", "--strip-bytes", "--rejects bad.txt", "--max-bytes 9999"])
@pytest.mark.parametrize("route", ["b.jsonl", "b.jsonl b.json.zst", "moved/"])
def test_scopes_and_times_survive_every_route(aiconv, saved, route, options):
    source = "chats.db"
    for target in *route.split(), "restored.db":
        status, out, err = aiconv("convert", source, "-o", target, *options.split())
        assert (status, f"Wrote 12 to {target}" in out, err) == (0, True, "")
        source = target
    assert held("restored.db") == saved


def test_a_scope_names_the_view_on_both_sides(aiconv, saved):
    for source, target in ("chats.db", "b.jsonl"), ("b.jsonl", "restored.db"), ("chats.db", "moved.db"):
        assert aiconv("convert", source, "-o", target, "--scope", "acme")[0] == 0
    acme = {key: each for key, each in saved.items() if key[0][:1] == ("acme",)}
    assert held("restored.db") == held("moved.db") == acme


@pytest.mark.parametrize("name", ["-", pytest.param("/dev/stdout", marks=posix_only)])
def test_a_backup_goes_through_a_pipe_without_its_report(saved, name):
    status, out, err = in_own_process("convert", "chats.db", "-o", name)
    assert (status, "Wrote 12" in err) == (0, True)
    assert in_own_process("convert", "-", "-o", "restored.db", stdin=out.encode())[0] == 0
    assert held("restored.db") == saved


@posix_only
@pytest.mark.parametrize(
    ("options", "added"), [("-o /dev/stdout", good("new")), ("-o out.jsonl --rejects /dev/fd/1", BAD_ROLE)]
)
def test_the_report_stays_out_of_a_file_that_the_shell_opened(options, added):
    source = put("in.jsonl", lines(good("new"), BAD_ROLE) if "--rejects" in options else added)
    with open(put("all.jsonl", lines(good("old"))), "ab") as file:
        status, _, err = in_own_process("convert", source, *options.split(), stdout=file)
    assert (status, "Wrote" in err, Path("all.jsonl").read_bytes()) == (0, True, lines(good("old"), added))


def test_a_plain_backup_restore_or_move_needs_no_temporary_folder(aiconv, saved, monkeypatch):
    monkeypatch.delattr(tempfile, "mkdtemp")
    for source, target in ("chats.db", "b.jsonl.zst"), ("b.jsonl.zst", "restored.db"), ("restored.db", "moved.db"):
        assert aiconv("convert", source, "-o", target)[0] == 0
    assert held("moved.db") == saved


@pytest.mark.parametrize("source", ["chats.db", "b.jsonl"])
@pytest.mark.parametrize("format", ["openai", "anthropic", "bit"])
def test_another_format_gets_no_stamp_and_reports_none_lost(aiconv, source, format):
    with stores.open_store("chats.db") as store:
        store.scoped("tenant").save(chat("a", "Hello"))
        stores.backup(store, "b.jsonl")
    batch.write([chat("a", "Hello")], "plain.jsonl")
    plain, ours = (aiconv("convert", name, "-o", "-", "--to", format) for name in ("plain.jsonl", source))
    assert ours == plain
    assert "Hello" in ours[1]


def test_parquet_has_the_rows_of_every_scope_and_no_stamp(aiconv, saved):
    parquet = pytest.importorskip("pyarrow.parquet")
    assert aiconv("convert", "chats.db", "-o", "rows.parquet")[0] == 0
    rows = parquet.read_table("rows.parquet").to_pylist()
    assert (len(rows), KEY in str(rows), {row["source"] for row in rows}) == (12, False, {"chats.db"})


def test_stripping_a_backup_changes_the_thread_and_not_its_stamp(aiconv):
    image = api.ImagePart(id="p", data=b"secret bytes")
    (store := stores.MemoryStore()).scoped("ann").save(
        chat(extra={KEY: "own"}).append(message("m", image)), updated_at=NOON
    )
    stores.backup(store, "b.jsonl")
    assert aiconv("convert", "b.jsonl", "-o", "chats.db", "--strip-bytes")[0] == 0
    ((key, (text, time)),) = held("chats.db").items()
    assert (key, time, b"c2VjcmV0" in text, json.loads(text)[KEY]) == ((("ann",), "chat"), NOON, False, "own")


def test_a_bad_stamp_is_found_before_a_store_is_made(aiconv):
    status, _, err = aiconv("convert", put("b.jsonl", record({"version": 2})), "-o", "chats.db")
    assert (status, "upgrade the package" in err, "b.jsonl" in err, tree()) == (1, True, True, ["b.jsonl"])


@pytest.mark.parametrize(
    "source", ["empty.db", "empty.db --recover", "empty.jsonl", "empty.json", "bad.jsonl --rejects bad.txt"]
)
@pytest.mark.parametrize("target", ["b.jsonl", "b.json.gz"])
def test_an_empty_result_replaces_a_file_only_on_request(aiconv, source, target):
    stores.open_store("empty.db").close()
    put("empty.jsonl", b""), put("empty.json", b"[]"), put("bad.jsonl", BAD_ROLE), put("bad.txt", b"")
    batch.write([chat()], target)
    before, command = tree(), ["convert", *source.split(), "-o", target]
    status, _, err = aiconv(*command)
    assert (status, "--allow-empty" in err, batch.validate(target).valid, tree()) == (2, True, 1, before)
    expected = 1 if source.startswith("bad") else 0
    assert (aiconv(*command, "--allow-empty")[0], batch.validate(target).records) == (expected, 0)
    assert aiconv(*command)[0] == expected


def test_a_pipe_that_gave_nothing_replaces_no_file():
    status, _, _ = in_own_process("convert", "-", "-o", put("b.jsonl", lines(good())), stdin=b"[]")
    assert (status, Path("b.jsonl").read_bytes()) == (2, lines(good()))


@pytest.mark.parametrize("source", ["chats.db", "chats.db --recover", "chats.db in.jsonl", "cut.gz --rejects bad.txt"])
def test_a_result_that_lacks_what_cannot_be_read_replaces_no_file(aiconv, source):
    with stores.open_store("chats.db") as store:
        store.save(chat("bad", "Hello"))
        store.save(chat("good", "Hello"))
        stores.backup(store, "b.jsonl")
    before = Path("b.jsonl").read_bytes()
    damage("chats.db", "bad")
    put("in.jsonl", good()), put("cut.gz", gzip.compress(lines(good(1), good(2)))[:-6])
    status, _, err = aiconv("convert", *source.split(), "-o", "b.jsonl")
    assert (status, "b.jsonl was left as it is" in err, Path("b.jsonl").read_bytes()) == (1, True, before)
    assert (aiconv("convert", *source.split(), "-o", "new.jsonl")[0], batch.validate("new.jsonl").valid > 0) == (
        1,
        True,
    )


@pytest.mark.parametrize("content", [b"", b"not a database" * 100])
def test_a_store_that_cannot_be_read_replaces_no_file(aiconv, content):
    status, _, _ = aiconv("convert", put("chats.db", content), "-o", put("b.jsonl", good()))
    assert (status, Path("b.jsonl").read_bytes()) == (2, good())


@posix_only
@pytest.mark.parametrize("options", ["", "--to openai", "--rejects bad.txt"])
def test_whatever_is_made_from_a_store_is_private(saved, options):
    os.chmod("chats.db", 0o644)
    os.mkdir("out")
    assert in_own_process("convert", "../chats.db", "-o", "b.jsonl", *options.split(), cwd="out", umask=0)[0] == 0
    assert {stat.S_IMODE(path.stat().st_mode) for path in Path("out").iterdir()} == {0o600}
