"""`aiconv list`, and `aiconv convert` to and from stores."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import ai_sdk_conversation as api
from ai_sdk_conversation import stores
from ai_sdk_conversation._shared.addresses import shown
from tests.batch.support import BAD_ROLE, lines, put
from tests.batch.support import aiconv as in_own_process
from tests.postgres_server import PASSWORD
from tests.stores.support import NOON, chat, contents, damage, durable, ids, in_sql, make_newer, only, sql


def filled(store):
    for days, id in enumerate(["a", "B", "\0\ud83d"]):
        store.save(chat(id, f"Day {days}"), updated_at=NOON - timedelta(days=days))
    return contents(store)


def archive(name, *conversations):
    return put(name, lines(*map(api.dumps, conversations)))


def every_file():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@durable
def test_list_prints_the_groups(aiconv, store, address):
    assert aiconv("list", address) == (0, "No conversations\n", "")
    store.save(chat("new", "Hello"), updated_at=datetime.now(UTC) + timedelta(days=1))
    store.save(chat("old"), updated_at=(long_ago := NOON.replace(year=2020)))
    today = "Today\n  new  Hello (1 message)\n"
    assert aiconv("list", address) == (0, f"{today}May 2020\n  old  Untitled (0 messages)\n", "")
    assert aiconv("list", address, "--limit", "1") == (0, today, "")
    old = {"id": "old", "title": None, "updated_at": long_ago.isoformat(), "preview": None, "message_count": 0}
    old["metadata"] = {}
    assert json.loads(aiconv("list", address, "--json")[1])[1] == {"label": "May 2020", "conversations": [old]}


@only("folder")
def test_list_shows_no_control_characters_and_names_damaged_files(store, address):
    store.save(chat("\x1b[2J", "\x1b[2J"))
    store.save(chat("bad", "Hello"))
    damage(address, "bad")
    status, out, err = in_own_process("list", address)
    assert (status, out.count("[2J"), "\x1b" in out, err.count("bad.json")) == (1, 2, False, 1)


@durable
def test_an_empty_list_points_to_the_scopes_below(aiconv, store, address):
    filled(store.scoped("acme").scoped("Ann"))
    assert "--scope 'acme'" in aiconv("list", address)[2]
    assert "--scope 'Ann'" in aiconv("list", address, "--scope", "acme")[2]
    assert "Day 2" in aiconv("list", address, "--scope", "acme", "--scope", "Ann")[1]


@durable
@pytest.mark.parametrize("command", ["list", "serve --port 0", "convert -o backup.jsonl", "convert -o other.db"])
@pytest.mark.parametrize("scope", ["--scope acne", "--scope acme --scope acne", "--scope acne --scope ann"])
def test_a_scope_that_does_not_exist_is_an_error(aiconv, store, address, command, scope):
    if command.startswith("serve"):
        pytest.importorskip("ai_sdk_conversation.web")
    store.scoped("acme").scoped("ann").save(chat())
    status, out, err = aiconv(*command.split(), address, *scope.split())
    assert (status, out, "the scope 'acne' does not exist; there is --scope 'a" in err) == (2, "", True)
    assert not Path("backup.jsonl").exists()
    assert not Path("other.db").exists()


@only("folder")
def test_a_scope_that_holds_only_a_copied_file_is_mentioned(aiconv, store, address):
    put(f"{address}/scopes/ann/EXPORT.JSON", api.dumps(chat()))
    assert "ann" in aiconv("list", address)[2]


@durable
@pytest.mark.parametrize("between", ["backup.jsonl", "backup.json.zst", "moved.db", "moved/"])
def test_a_backup_or_a_move_keeps_every_byte_and_time(aiconv, store, address, new_address, between):
    saved, target = filled(store), new_address()
    assert aiconv("convert", address, "-o", between)[0] == 0
    with stores.open_store(target) as restored:
        for _ in range(2):
            status, out, err = aiconv("convert", between, "-o", target)
            assert (status, "Wrote 3 to" in out, err) == (0, True, "")
            assert contents(restored) == contents(store) == saved


@only("sqlite")
def test_an_empty_store_can_be_backed_up_and_restored(aiconv, store, address):
    assert aiconv("convert", address, "-o", "backup.jsonl")[0] == 0
    assert aiconv("convert", "backup.jsonl", "-o", "new.db")[0] == 0
    assert aiconv("list", "new.db") == (0, "No conversations\n", "")


@durable
def test_a_thread_is_replaced_only_with_overwrite(aiconv, store, address):
    store.save(chat("a", "Theirs"))
    source = archive("in.jsonl", chat("a", "Ours"), chat("b"))
    status, out, err = aiconv("convert", source, "-o", address)
    assert (status, "Wrote 1 to" in out, "--overwrite" in err) == (1, True, True)
    assert (store.load("a"), store.load("b")) == (chat("a", "Theirs"), chat("b"))
    assert aiconv("convert", source, "-o", address, "--overwrite")[0] == 0
    assert store.load("a") == chat("a", "Ours")


@pytest.mark.parametrize("flags", [[], ["--overwrite"]])
def test_of_two_sources_with_one_id_the_first_is_saved_with_its_own_time(aiconv, flags):
    for days, name in enumerate(["a.db", "b.db"]):
        with stores.open_store(name) as store:
            store.save(chat("chat", name), updated_at=NOON + timedelta(days=days))
    status, _, err = aiconv("convert", "a.db", "b.db", "-o", "both.db", *flags)
    assert (status, "already has another" in err, "--overwrite" in err) == (1, True, False)
    with stores.open_store("both.db") as both:
        assert contents(both) == {"chat": (api.dumps(chat("chat", "a.db")), NOON)}


@durable
def test_threads_that_do_not_load_are_named_and_stop_no_others(aiconv, store, address):
    threads = [chat(id, "Hello") for id in ("bad", "newer", "good", "added")]
    for thread in threads[:3]:
        store.save(thread)
    damage(address, "bad")
    make_newer(address, "newer")
    for source, target in ((address, "backup.jsonl"), (archive("in.jsonl", *threads), address)):
        status, _, err = aiconv("convert", source, "-o", target)
        assert (status, err.count("is damaged"), err.count("upgrade")) == (1, 1, 1)
    stores.restore("backup.jsonl", restored := stores.MemoryStore())
    assert (ids(restored), restored.load("good"), store.load("added")) == (["good"], *threads[2:])


def test_a_bad_record_is_found_before_anything_is_saved(aiconv):
    put("in.jsonl", lines(api.dumps(chat()), BAD_ROLE))
    assert (aiconv("convert", "in.jsonl", "-o", "chats.db")[0], Path("chats.db").exists()) == (1, False)
    assert aiconv("convert", "in.jsonl", "-o", "chats.db", "--rejects", "bad.txt")[0] == 0
    assert (Path("bad.txt").read_bytes(), "chat" in aiconv("list", "chats.db")[1]) == (lines(BAD_ROLE), True)


def test_an_import_takes_a_time_from_the_metadata_if_it_is_one(aiconv):
    times = [NOON.isoformat(), "2001-01-01T00:00:00", "0001-01-01T00:00:00+01:00", "soon", 7]
    start = datetime.now(UTC) - timedelta(days=1)
    source = archive("in.jsonl", *(chat(str(n), metadata={"updatedAt": time}) for n, time in enumerate(times)))
    assert aiconv("convert", source, "-o", "chats.db")[0] == 0
    with stores.open_store("chats.db") as store:
        found = {summary.id: summary.updated_at for summary in store.list()}
    assert (found.pop("0"), len(found), min(found.values()) > start) == (NOON, 4, True)


@pytest.mark.parametrize("times", [b"{", b"[]", b'{"id":"chat","updatedAt":"2026-01-01T00:00:00"}'])
def test_damaged_times_stop_a_restore_before_it_starts(aiconv, times):
    put("in.jsonl.times", times)
    status, _, err = aiconv("convert", archive("in.jsonl", chat()), "-o", "chats.db")
    assert (status, "in.jsonl.times is damaged" in err, Path("chats.db").exists()) == (2, True, False)


@pytest.mark.parametrize(
    "command",
    [
        "convert chats.db -o chats.db",
        "convert sqlite:///chats.db -o ./chats.db",
        "convert chats -o chats/",
        "convert chats -o chats/a.json",
        "convert chats -o out.jsonl --rejects chats/a.json",
        "convert chats.db -o out.jsonl --rejects chats.db",
        "convert chats.db in.jsonl -o in.jsonl",
        "convert in.jsonl -o sqlite:///chats.db --rejects chats.db",
        "convert in.jsonl -o chats --rejects chats/a.json",
        "convert chats/a.json -o chats --overwrite --strip-bytes",
        "convert in.jsonl -o chats.db --to openai",
        "convert in.jsonl -o chats.db --indent 2",
        "convert chats.db -o out.jsonl --from openai",
        "convert in.jsonl -o out.jsonl --scope ann",
        "convert absent.db -o out.jsonl",
        "list absent.db",
        "list absent",
        "list in.jsonl",
        "list chats --limit -1",
    ],
)
def test_a_wrong_call_changes_no_file(aiconv, command):
    for name in ("chats", "chats.db"):
        with stores.open_store(name) as store:
            filled(store)
    archive("in.jsonl", chat())
    before = every_file()
    status, out, err = aiconv(*command.split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert every_file() == before


@in_sql
def test_reading_another_database_adds_no_store_to_it(aiconv, address):
    sql(address, "CREATE TABLE orders (id INTEGER)")
    before = every_file()
    for command in (["list", address], ["convert", address, "-o", "out.jsonl"]) * 2:
        status, _, err = aiconv(*command)
        assert (status, "holds no store" in err) == (2, True)
    assert every_file() == before


def test_a_failure_shows_no_password(aiconv, postgres):
    for url in (postgres.url + "&dbname=absent", postgres.url.replace(PASSWORD, f"{PASSWORD}%zz")):
        assert aiconv("list", url)[0] == aiconv("convert", url, "-o", url)[0] == 2


@pytest.mark.parametrize(
    ("rest", "visible"),
    [
        ("ann:secret@place/db", "place/db"),
        ("ann:se/cr@et@place/db", "place/db"),
        ("place/db?password=secret", "place/db"),
        ("ann:sec?ret@place/db", "..."),
        ("place/db?password=sec@ret", "..."),
    ],
)
def test_a_url_is_shown_without_its_password(rest, visible):
    assert shown(f"postgresql://{rest}") == f"postgresql://{visible}"
