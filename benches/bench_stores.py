"""A turn and a page must not slow down as a store grows. Also SQLite beside two other libraries' stores."""

import asyncio
import math
import sqlite3
import time
import tracemalloc
from contextlib import ExitStack, closing
from functools import partial
from itertools import count
from pathlib import Path
from random import Random
from statistics import median

import pytest

import ai_sdk_conversation as api
from ai_sdk_conversation import stores
from tests import postgres_server

from . import generate
from .measure import clean_collector, fastest, seconds

TEXT_BYTES = 400
PAGE = 50


def text(number):
    return Random(number).randbytes(TEXT_BYTES // 2).hex()


def role(number):
    return ("user", "assistant")[number % 2]


def message(number):
    return api.ConversationMessage(
        id=f"m{number}", role=role(number), parts=[api.TextPart(id=f"p{number}", text=text(number))]
    )


class Thread:
    """A conversation that an app keeps in memory between turns."""

    def __init__(self, store, id, length=0):
        self.store = store
        self.saved = api.Conversation(id=id, messages=list(map(message, range(length))))
        store.save(self.saved, expected=None)

    def timed_turn(self, *, plain=False):
        expected = stores.FAST_FORWARD if plain else self.saved
        return seconds(partial(self._add, message(len(self.saved.messages)), expected))

    def _add(self, new, expected):
        self.store.save(longer := self.saved.append(new), expected=expected)
        self.saved = longer


@pytest.fixture(scope="module")
def postgres():
    with postgres_server.running() as server:
        yield server


@pytest.fixture(params=["SQLite", "PostgreSQL"])
def database(request, report):
    if request.param == "PostgreSQL" and (reason := postgres_server.lacking()):
        if (note := f"PostgresStore was not measured: {reason}.") not in report.notes:
            report.notes.append(note)
        pytest.skip(reason)
    return request.param


@pytest.fixture
def new_store(database, request, tmp_path):
    files = (tmp_path / f"{number}.db" for number in count())
    address = partial(next, files) if database == "SQLite" else request.getfixturevalue("postgres").new_url
    with ExitStack() as opened:
        yield lambda: opened.enter_context(stores.open_store(address()))


def test_the_last_messages(database, new_store, report, scale, rounds):
    store, length = new_store(), round(40_000 * scale)
    Thread(store, "short", 40), Thread(store, "long", length)
    short, long = fastest(*(partial(store.messages, id, last=20) for id in ("short", "long")), rounds=20 * rounds)
    report.target(
        f"{database}: time of the last 20 of {length:,} messages, over those of 40", long / short, "x", at_most=2
    )


def read_rows(address):
    """As fast as the driver can, in batches."""
    with closing(sqlite3.connect(address)) if isinstance(address, Path) else connect(address) as connection:
        options = {} if isinstance(address, Path) else {"binary": True}
        rows = connection.execute("SELECT body FROM aiconv_messages", **options)
        while rows.fetchmany(1000):
            pass


def connect(url):
    return pytest.importorskip("psycopg").connect(url)


@pytest.mark.parametrize("kind", ["agent", "chat", "media"])
def test_a_search_with_no_hit(database, request, report, scale, rounds, tmp_path, kind):
    address = tmp_path / "a.db" if database == "SQLite" else request.getfixturevalue("postgres").new_url()
    whole = api.loads(generate.documents(kind, scale)[0])
    copies = math.ceil(100e6 * scale / len(api.dumps(whole)))
    with stores.open_store(address) as store:
        for number in range(copies):
            store.save(whole.replace(id=str(number)))
        search = partial(store.search, "Zanzibar")
        reading, searching = fastest(partial(read_rows, address), search, rounds=min(rounds, 5))
        tracemalloc.start()
        assert not search()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    name = f"{database}: a search with no hit in {copies * len(api.dumps(whole)) / 1e6:.0f} MB of `{kind}`"
    report.target(f"{name}, over reading the rows", searching / reading, "x", at_most=2)
    report.target(f"{name}, most memory for rows", peak / 1e6, "MB", at_most=40)


def test_a_turn_in_a_long_thread(database, new_store, report, scale, rounds):
    store, lengths = new_store(), (50, max(50, round(5_000 * scale)))
    times = []
    for lap in range(rounds):
        threads = [Thread(store, f"{lap}-{index}", length) for index, length in enumerate(lengths)]
        with clean_collector():
            times += [[thread.timed_turn() for thread in threads] for _ in range(20)]
    short, long = map(median, zip(*times, strict=True))
    report.target(f"{database}: a turn at 5,000 messages over one at 50", long / short, "x", at_most=2)
    report.notes.append(f"{database}: a turn takes {short * 1e3:.2f} ms at 50 messages, {long * 1e3:.2f} ms at 5,000.")


def test_a_plain_save_in_a_long_thread(database, new_store, report, scale, rounds):
    """It reads the thread's rows, as a load does, but parses none."""
    store, lengths = new_store(), (50, max(50, round(5_000 * scale)))
    threads = [Thread(store, str(index), length) for index, length in enumerate(lengths)]
    with clean_collector():
        times = [
            [*(thread.timed_turn(plain=True) for thread in threads), seconds(partial(store.load, "1"))]
            for _ in range(5 * rounds)
        ]
    short, long, load = map(median, zip(*times, strict=True))
    report.target(f"{database}: a plain save at 5,000 messages over a load", long / load, "x", at_most=2)
    report.notes.append(
        f"{database}: a plain save takes {short * 1e3:.2f} ms at 50 messages, {long * 1e3:.2f} ms at 5,000."
    )


def checkpointed_size(path):
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 0
    return path.stat().st_size


def test_the_size_of_the_file(report, scale, tmp_path):
    with stores.SQLiteStore(path := tmp_path / "chats.db") as store:
        thread = Thread(store, "chat")
        for _ in range(round(1_000 * scale)):
            thread.timed_turn()
        assert store.load("chat") == thread.saved
    ratio = checkpointed_size(path) / len(api.dumps(thread.saved))
    report.target("SQLite: the file after 1,000 turns over the snapshot", ratio, "x", at_most=2.5)


def crowd(store, threads):
    """Copies one summary, as a save for each would take minutes. A list reads no other table."""
    Thread(store, "first", 2)
    columns = "scope, digest, message_count, title, preview, age, key, id"
    with store._database.transaction(b"") as database:
        ((*shared, age, _, _),) = database.rows(f"SELECT {columns} FROM aiconv_threads")
        random = Random(0)
        ids = (random.randbytes(16).hex().encode() for _ in range(threads - 1))
        rows = [(*shared, age + random.randrange(10**13), id, id) for id in ids]
        database.each(f"INSERT INTO aiconv_threads ({columns}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
    return store


def test_a_page_among_many_threads(database, new_store, report, scale, rounds):
    crowded = [crowd(new_store(), max(3 * PAGE, round(threads * scale))) for threads in (1_000, 100_000)]
    middles = [(summaries := store.list())[len(summaries) // 2] for store in crowded]
    for name, starts in (("the first page", [None, None]), ("a middle page", middles)):
        pages = [partial(store.list, limit=PAGE, after=after) for store, after in zip(crowded, starts, strict=True)]
        assert [len(page()) for page in pages] == [PAGE, PAGE]
        few, many = fastest(*pages, rounds=10 * rounds)
        report.target(f"{database}: {name} among 100,000 threads over among 1,000", many / few, "x", at_most=2)
    report.notes.append(f"{database}: a middle page of {PAGE} among 100,000 threads takes {many * 1e3:.2f} ms.")


def durability(connection):
    journal, level = (connection.execute(f"PRAGMA {name}").fetchone()[0] for name in ("journal_mode", "synchronous"))
    journal = journal.decode() if isinstance(journal, bytes) else journal
    return f"{journal.upper()}, synchronous={('OFF', 'NORMAL', 'FULL', 'EXTRA')[level]}"


# Each of these gives a function that times one turn, and a connection that the library itself has set up.


def ours(path, opened):
    store = opened.enter_context(stores.SQLiteStore(path))
    thread = Thread(store, "chat")
    return lambda _: thread.timed_turn(), store._database.writer.opened()


def agents_sdk(path, opened):
    from agents import SQLiteSession

    session = opened.enter_context(closing(SQLiteSession("chat", path)))
    loop = opened.enter_context(asyncio.Runner())

    async def timed_turn(item):
        start = time.perf_counter()
        await session.add_items([item])
        return time.perf_counter() - start

    return lambda n: loop.run(timed_turn({"role": role(n), "content": text(n)})), session._get_connection()


def langgraph(path, opened):
    """One checkpoint a turn and no graph, which is the least that it can write."""
    from langchain_core.messages import AIMessage, HumanMessage
    from langgraph.checkpoint.base import empty_checkpoint
    from langgraph.checkpoint.sqlite import SqliteSaver

    saver = opened.enter_context(SqliteSaver.from_conn_string(str(path)))
    saver.setup()
    messages, config = [], {"configurable": {"thread_id": "chat", "checkpoint_ns": ""}}

    def timed_turn(number):
        messages.append((HumanMessage, AIMessage)[number % 2](text(number), id=f"m{number}"))
        checkpoint = empty_checkpoint() | {"channel_values": {"messages": messages}}
        return seconds(lambda: config.update(saver.put(config, checkpoint, {"step": number}, {})))

    return timed_turn, saver.conn


@pytest.mark.parametrize(
    ("name", "peer"), [("the Agents SDK's SQLiteSession", agents_sdk), ("LangGraph's SqliteSaver", langgraph)]
)
def test_beside_another_library(name, peer, report, scale, tmp_path):
    paths = tmp_path / "ours.db", tmp_path / "theirs.db"
    with ExitStack() as opened:
        turns, connections = zip(ours(paths[0], opened), peer(paths[1], opened), strict=True)
        with clean_collector():
            times = [[turn(number) for turn in turns] for number in range(round(500 * scale))]
        settings = list(map(durability, connections))
    medians, sizes = list(map(median, zip(*times, strict=True))), list(map(checkpointed_size, paths))
    report.target(
        f"SQLite ({settings[0]}): a turn over {name} ({settings[1]})", medians[0] / medians[1], "x", at_most=1
    )
    report.target(f"SQLite: the file after 500 turns over {name}", sizes[0] / sizes[1], "x", at_most=1)
    figures = [f"{turn * 1e3:.2f} ms and {size / 1e3:,.0f} kB" for turn, size in zip(medians, sizes, strict=True)]
    report.notes.append(f"The median of 500 turns, and the file: {figures[1]} for {name}, {figures[0]} for ours.")
