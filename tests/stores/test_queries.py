"""The contract of what the built-in stores add to the four methods."""

import asyncio
import json
import threading
from contextlib import suppress
from datetime import datetime, timedelta

import pytest

import ai_sdk_conversation as api
from ai_sdk_conversation import blobs, history, stores
from ai_sdk_conversation.stores import _sql_reading
from tests.stores.support import NOON, chat, damage, durable, only, sql
from tests.support import ROOT, call, conversation, message, result, run_python, said
from tests.test_docs import blocks

LONG = "x" * 1100
# This runs in another process, since closing a database's file in this one would drop SQLite's locks.
FILES_WITH = """
import pathlib, sys
print(*(p for p in pathlib.Path().rglob("*") if p.is_file() and sys.argv[1].encode() in p.read_bytes() + bytes(p)))
"""


@pytest.fixture(params=["root", "view", "long view"])
def view(request, store):
    """A scope among neighbours that have the same ids and words, and that must stay as they are."""
    if request.param == "root":
        yield store
        return
    name = "ann" if request.param == "view" else f"{LONG}ann"
    others = [store, *(store.scoped(other) for other in (name[:-1], name + "a", name + '"', name.upper(), "%"))]
    others.append(store.scoped(name + "a").scoped(name))
    theirs = chat("chat", "Porto", "theirs", metadata={"pinned": True})
    for other in others:
        other.save(theirs, updated_at=NOON - timedelta(days=99))
    yield store.scoped(name)
    assert [other.load("chat") for other in others] == [theirs] * len(others)


def ids(summaries):
    return [summary.id for summary in summaries]


def found(store, text, **options):
    return [(hit.summary.id, hit.message_id) for hit in store.search(text, **options)]


def test_messages(view):
    assert list(view.messages("chat", last=5)) == []
    mention = message("mention", metadata={"of": {"id": "m3", "role": "user"}}, extra={"x-own": 1})
    view.save(thread := chat("chat", *"abcde").append(mention, said('\0"\ud83d'), said("last")))
    every = list(thread.messages)
    for last in 0, 1, 3, 8, 10**30:
        assert list(view.messages("chat", last=last)) == every[max(len(every) - last, 0) :]
        for end, each in enumerate(every):
            assert list(view.messages("chat", last=last, before=each.id)) == every[max(end - last, 0) : end]
    for unknown in "m9", "m1.text":
        with pytest.raises(KeyError):
            view.messages("chat", last=1, before=unknown)
    with pytest.raises(ValueError, match="last may not be negative"):
        view.messages("chat", last=-1)


def test_a_page_may_begin_with_a_result_whose_call_is_earlier(store):
    store.save(conversation(message("a", call("p", "k")), answer := message("b", result("q", "k"))))
    assert list(store.messages("c", last=1)) == [answer]


def test_a_search_is_only_text(view):
    texts = [
        "100%",
        "a_b",
        'say "hi"',
        "it's",
        "a\0b",
        "a.*(b",
        "C:\\new",
        "two\nlines",
        "去北京",
        "東京タワー",
        "\ud83d!",
    ]
    texts += ["ПРИВЕТ", "Évora", "Οδός"]
    for number, text in enumerate(texts):
        view.save(chat(f"t{number}", "first", f"<{text}>", metadata={"title": "-"}))
    for number, text in enumerate(texts):
        assert found(view, text) == found(view, text.swapcase()) == [(f"t{number}", "m1")], text
    assert (found(view, "北京"), found(view, "タワ"), found(view, "e\u0301vora")) == tuple(
        [(id, "m1")] for id in ("t8", "t9", "t12")
    )
    for absent in "", " ", "%%", "a%b", "a.b", "' OR 1=1 --", "role", "m1", "theirs", "\\n\\n", "nlines":
        assert found(view, absent) == [], absent


def test_a_search_reaches_tools_and_titles_and_no_other_version(view):
    tools = message("t", call("p", "k", to="Skagen"), result("q", "k", json.dumps({"port": "Århus"})))
    edited = history.branch(conversation(said("old", "Faro")), "old", said("new", "Oslo"))
    view.save(edited.append(tools).replace(metadata={"title": "Ferries"}))
    expected = {"skagen": [("c", "t")], "århus": [("c", "t")], "ferries": [("c", None)], "faro": []}
    assert {text: found(view, text) for text in expected} == expected


def test_a_snippet(store):
    store.save(chat("chat", "many words " * 9 + "to\n\nPorto by train" + " and on" * 50))
    (hit,) = store.search("PORTO")
    assert (hit.summary, hit.snippet[slice(*hit.span)]) == (store.list()[0], "Porto")
    assert hit.snippet.startswith("…words many words many words to Porto by train and on")
    assert (hit.snippet[-1], len(hit.snippet) < 150) == ("…", True)


def test_a_search_pages_newest_first_through_threads_and_rows_of_any_size(store, monkeypatch):
    monkeypatch.setattr(_sql_reading, "_ROWS", 7)
    expected = []
    for number in range(45):
        texts = ["-" * 70_000 * (number % 11 == 0)] * (number % 17) + ["Porto" if number % 3 else "Faro", "porto?"]
        store.save(
            chat(f"t{number:02}", *texts[: -1 if number % 3 == 0 else None]), updated_at=NOON - timedelta(number // 2)
        )
        expected += [(f"t{number:02}", f"m{number % 17}")] * bool(number % 3)
    hits = list(store.search("porto", limit=4))
    while page := store.search("porto", limit=9, after=hits[-1]):
        hits += page
    assert [(hit.summary.id, hit.message_id) for hit in hits] == expected == found(store, "porto", limit=None)


@durable
def test_damage_stops_no_search_and_is_no_page(store, address):
    store.save(chat("good", "Porto"))
    store.save(chat("bad", "Porto"))
    damage(address, "bad")
    assert ("good", "m0") in found(store, "porto")
    assert ids(store.list(where={"pinned": None}))[-1] == "good"
    assert store.clear() == 2


@only("sqlite", "postgres")
def test_a_page_with_a_missing_row_is_damage(store, address):
    store.save(chat("chat", *"abc"))
    sql(address, "DELETE FROM aiconv_messages WHERE position = 1")
    for before in None, "m2":
        with pytest.raises(stores.DamagedException):
            store.messages("chat", last=2, before=before)


def test_where(view):
    values = [True, 1, "1", False, None, {"a": [1]}, "\0\ud83d"]
    for number, value in enumerate(values):
        view.save(chat(f"t{number}", metadata={"pinned": value, "n": number % 2}), updated_at=NOON)
    view.save(chat("bare", metadata={"inner": {"pinned": True}}), updated_at=NOON)
    for number, value in enumerate(values):
        assert ids(view.list(where={"pinned": value})) == ["bare"] * (value is None) + [f"t{number}"]
    assert ids(view.list(where={"pinned": 1.0, "n": 1, "gone": None})) == ["t1"]
    (first,) = view.list(limit=1, where={"n": 0})
    assert (first.metadata, ids(view.list(limit=2, after=first, where={"n": 0}))) == (
        {"pinned": True, "n": 0},
        ["t2", "t4"],
    )


def test_delete_as_expected(view):
    view.save(old := chat("chat", "a"))
    view.save(new := old.append(said("more")))
    for stale in old, None:
        with pytest.raises(stores.ConflictException):
            view.delete("chat", expected=stale)
    assert (view.delete("chat", expected=new), view.delete("chat", expected=new)) == (True, False)


def test_clear_and_prune_reach_the_scopes_below(view):
    scopes = view, view.scoped("a"), view.scoped("a").scoped(LONG), view.scoped("b").scoped("c")
    for scope in scopes:
        for days in range(3):
            scope.save(chat(f"d{days}"), updated_at=NOON - timedelta(days))
    for number in range(60):
        scopes[1].save(chat(f"n{number}"), updated_at=NOON)
    assert view.prune(before=NOON - timedelta(1)) == 4
    assert [ids(scope.list())[-1] for scope in scopes] == ["d1"] * 4
    assert (scopes[1].clear(), view.scopes()) == (64, ["b"])
    assert (view.clear(), view.clear(), view.scoped("never").clear(), view.scopes(), view.list()) == (4, 0, 0, [], [])
    view.save(chat("again"), expected=None)
    with pytest.raises(ValueError, match="time zone"):
        view.prune(before=datetime(2030, 1, 1))


def test_prune_takes_no_thread_that_was_saved_meanwhile(store):
    for number in range(60):
        store.save(chat(f"t{number}"), updated_at=NOON - timedelta(9))
    renewed = []

    def renew():
        for number in reversed(range(60)):
            with suppress(stores.ConflictException):
                store.save(chat(f"t{number}", "new"), expected=chat(f"t{number}"), updated_at=NOON)
                renewed.append(f"t{number}")

    (writer := threading.Thread(target=renew)).start()
    count = store.prune(before=NOON)
    writer.join()
    assert (sorted(ids(store.list())), count) == (sorted(renewed), 60 - len(renewed))


@pytest.mark.parametrize("address", ["chats.db", "app.db", "folder"])
def test_an_erased_user_is_in_no_file(address):
    """Rows of many sizes that grow in turns make SQLite move them between pages."""
    sql("app.db", "CREATE TABLE users (name)")
    files = blobs.FolderBlobStore("blobs")

    def photo(text):
        return blobs.externalize(conversation(message("f", api.ImagePart(id="i", data=text.encode()))), files)

    with stores.open_store(address) as store:
        ann, bob = store.scoped("ann"), store.scoped("bob")
        for view, word in (ann, "hunter2"), (ann.scoped("work"), "hunter2"), (bob, "other"):
            view.save(photo(word * 99))
            view.save(photo("shared").replace(id="shared"))
        for step in range(1, 12):
            for number in range(12):
                view, word = (ann, "hunter2") if number % 2 else (bob, "other")
                view.save(chat(f"{word}{number}", *[word * (step * 7 + number)] * step), expected=stores.ANY)
        assert ann.clear() == 10
        assert blobs.sweep(files, keep=stores.conversations(store), older_than=timedelta()) == 1
        assert run_python(FILES_WITH, "hunter2") == ""
        assert [blobs.inline(bob.load(id), files).messages[0].parts[0].data.bytes[:5] for id in ("c", "shared")] == [
            b"other",
            b"share",
        ]


@only("postgres")
def test_and_in_no_live_row(store, address):
    store.scoped(LONG).scoped("work").save(chat("chat", "hunter2"))
    store.scoped(LONG).clear()
    assert [sql(address, f"SELECT * FROM {table}") for table in ("aiconv_threads", "aiconv_messages")] == [[], []]


@only("folder")
def test_clear_leaves_a_file_that_may_be_anothers(store, address):
    store.save(chat("chat"))
    with open(f"{address}/notes.json", "w") as notes:
        notes.write('{"messages": [')
    with pytest.raises(stores.DamagedException, match=r"1 threads were removed, but .*notes\.json"):
        store.clear()


@durable
def test_a_damaged_thread_stops_a_sweep(store, address):
    store.scoped("ann").save(chat("good"))
    assert list(stores.conversations(store)) == [chat("good")]
    store.save(chat("bad", "Porto"))
    damage(address, "bad")
    with pytest.raises(stores.DamagedException):
        list(stores.conversations(store))


def test_async_over_any_store(store):
    namespace = {}
    exec(next(code for _, code in blocks(ROOT / "docs" / "stores.md", "python") if "class MyStore" in code), namespace)

    async def answers(inner):
        inner.save(chat("a", "Porto", "Faro", metadata={"pinned": True}), updated_at=NOON)
        inner.save(chat("b", "Porto"), updated_at=NOON)
        each = stores.AsyncStore(inner)
        (hit,) = await each.search("porto", limit=1)
        page = await each.messages("a", last=1, before="m1")
        return hit, await each.search("porto", after=hit), page, await each.list(where={"pinned": None})

    assert asyncio.run(answers(namespace["MyStore"]())) == asyncio.run(answers(store))
    assert asyncio.run(stores.AsyncStore(store).prune(before=NOON)) == 0
    assert asyncio.run(stores.AsyncStore(store).clear()) == 2


def test_a_search_finds_what_a_snippet_and_a_card_show(store):
    store.save(conversation(said("m", "Issue:\n\n  late trains"), message("n", call("p", "k"))))
    (hit,) = store.search("issue: late")
    assert hit.snippet[slice(*hit.span)] == "Issue: late"
    assert [each.message_id for each in store.search("search")] == ["n"]
