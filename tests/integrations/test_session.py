"""`StoreSession`, beside the Agents SDK's own `SQLiteSession`."""

import asyncio
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ai_sdk_conversation import approvals, history, stores
from tests.integrations.frameworks import PNG, THREAD, agents_turn
from tests.live.support import on_a_loop
from tests.support import call, conversation, message, refused, result, said


@pytest.fixture(scope="module")
def agents():
    return pytest.importorskip("agents")


def session_on(store, id=THREAD, **options):
    return pytest.importorskip("ai_sdk_conversation.integrations.openai_agents").StoreSession(store, id, **options)


def says(text, role="user"):
    return {"role": role, "content": text}


def answer(*texts):
    content = [{"type": "output_text", "text": text, "annotations": []} for text in texts]
    return {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": content}


IMAGE = {"type": "input_image", "image_url": f"data:image/png;base64,{PNG}"}
ASKS = {"type": "mcp_approval_request", "id": "mcpr_1", "name": "book", "arguments": "{}", "server_label": "rail"}
ALLOWS = {"type": "mcp_approval_response", "approval_request_id": "mcpr_1", "approve": True}
ITEMS = [
    says("Hi"),
    says(""),
    says("Half \ud83d"),
    says("Be brief", "system"),
    says("Be kind", "developer"),
    says("Plain", "assistant"),
    says([{"type": "input_text", "text": "Look"}, IMAGE]),
    answer("One"),
    answer("One", "Two"),
    answer(),
    {"type": "reasoning", "id": "rs_1", "summary": []},
    {"type": "reasoning", "id": "rs_2", "summary": [{"type": "summary_text", "text": text} for text in "ab"]},
    {"type": "function_call", "call_id": "k", "name": "a", "arguments": '{"x":  1}'},
    {"type": "function_call", "call_id": "j", "name": "a b", "arguments": '{"cut'},
    {"type": "function_call_output", "call_id": "k", "output": "Done"},
    {"type": "function_call_output", "call_id": "j", "output": [IMAGE]},
    {"type": "web_search_call", "id": "ws_1", "status": "completed", "action": {"type": "search", "query": "q"}},
    {"type": "compaction", "id": "cp_1", "encrypted_content": "sealed"},
    {"type": "item_reference", "id": "msg_0"},
    ASKS,
    ALLOWS,
]
STEPS = st.one_of(
    st.tuples(st.just("add_items"), st.lists(st.sampled_from(ITEMS), max_size=5)),
    st.tuples(st.just("add_items"), st.lists(st.sampled_from(ITEMS), min_size=2, max_size=5)),
    st.tuples(st.just("pop_item")),
    st.tuples(st.just("get_items"), st.integers(0, 6)),
)


def test_an_agent_leaves_the_items_that_sqlite_session_has(agents, store):
    with closing(agents.SQLiteSession(THREAD, "theirs.db")) as theirs:
        for number in range(2):
            assert agents_turn(store, number) == agents_turn(None, number, theirs)
    assert isinstance(session_on(store), agents.Session)


def is_possible(steps):
    """OpenAI gives each request for approval an id of its own."""
    return sum(arguments[0].count(ASKS) for name, *arguments in steps if name == "add_items") < 2


@given(st.lists(STEPS, min_size=2, max_size=10).filter(is_possible))
def test_any_calls_give_what_sqlite_session_gives(agents, steps):
    async def compare(theirs, store):
        for name, *arguments in [*steps, ("get_items",), *[("pop_item",), ("get_items",)] * 4]:
            assert await getattr(session_on(store), name)(*arguments) == await getattr(theirs, name)(*arguments)

    with closing(agents.SQLiteSession(THREAD)) as theirs:
        asyncio.run(compare(theirs, stores.MemoryStore()))


@on_a_loop
async def test_the_settings_give_the_limit(agents):
    session = session_on(stores.MemoryStore(), session_settings=agents.SessionSettings(limit=1))
    await session.add_items(ITEMS[:3])
    assert [await session.get_items(limit) for limit in (None, 2, 0, -1)] == [ITEMS[2:3], ITEMS[1:3], [], []]


@on_a_loop
async def test_an_mcp_request_is_a_pending_approval_until_it_is_answered():
    session = session_on(store := stores.MemoryStore())
    await session.add_items([says("Book"), ASKS])
    assert len(approvals.pending(store.load(THREAD))) == 1
    await session.add_items([ALLOWS])
    assert not approvals.pending(store.load(THREAD))
    assert await session.pop_item() == ALLOWS
    assert len(approvals.pending(store.load(THREAD))) == 1


@on_a_loop
async def test_two_writers_lose_nothing(store):
    async def write(name):
        session = session_on(store)
        for number in range(15):
            await session.add_items([says(f"{name}{number}"), answer(f"{name}{number}")])

    await asyncio.gather(write("a"), write("b"))
    items = await session_on(store).get_items()
    asked = [item["content"] for item in items[::2]]
    assert items[1::2] == list(map(answer, asked))
    assert sorted(asked, key=lambda text: text[0]) == [f"{name}{number}" for name in "ab" for number in range(15)]


@on_a_loop
async def test_adding_to_a_long_thread_writes_only_what_is_new():
    with stores.SQLiteStore("chats.db") as store, closing(sqlite3.connect("chats.db", isolation_level=None)) as spy:
        await session_on(store).add_items([says("Hi"), answer("Hello")] * 200)
        spy.execute("CREATE TABLE writes (n)")
        for change in "INSERT", "UPDATE", "DELETE":
            log = "BEGIN INSERT INTO writes VALUES (1); END"
            spy.execute(f"CREATE TRIGGER on_{change} AFTER {change} ON aiconv_messages {log}")
        await session_on(store).add_items([says("More"), answer("Yes")])
        assert spy.execute("SELECT count(*) FROM writes").fetchone() == (2,)


@on_a_loop
async def test_clearing_keeps_the_title_and_a_bad_batch_adds_nothing():
    (store := stores.MemoryStore()).save(conversation(said("m"), metadata={"title": "Trip"}))
    session = session_on(store, "c")
    with refused("invalid_choice"):
        await session.add_items([says("Fine"), says("Hi", "pirate")])
    assert len(await session.get_items()) == 1
    await session.clear_session()
    assert (store.load("c").metadata, await session.get_items(), await session.pop_item()) == (
        {"title": "Trip"},
        [],
        None,
    )


@pytest.mark.parametrize("order", ["ab", "ba"])
@on_a_loop
async def test_each_of_another_frameworks_results_is_popped_on_its_own(order):
    calls = message("m", call("1", "a"), call("2", "b"), role="assistant")
    results = message("n", *(result(f"r{id}", id, id) for id in order), role="tool")
    (store := stores.MemoryStore()).save(conversation(said("q"), calls, results))
    popped = [await session_on(store, "c").pop_item() for _ in range(4)]
    assert [item.get("output") for item in popped] == [*reversed(order), None, None]
    assert store.load("c") == conversation(said("q"))


@on_a_loop
async def test_popping_a_message_keeps_its_other_versions():
    edited = history.branch(conversation(said("m", "First")), "m", said("n", "Second"))
    (store := stores.MemoryStore()).save(edited)
    assert "Second" in str(await session_on(store, "c").pop_item())
    assert await session_on(store, "c").get_items() == []
    assert history.switch(store.load("c"), "n", 0).messages[0].text == "First"
