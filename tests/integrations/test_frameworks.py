"""Agents of the three frameworks on our stores."""

import base64
import datetime
import itertools
import json
import re
import subprocess
import sys

import pytest

import ai_sdk_conversation as api
from ai_sdk_conversation import formats, history, stores
from tests.integrations.frameworks import PACKAGES, PNG, THREAD, TURNS, Turn
from tests.support import ROOT, conversation, message, refused, run_python, said

WORDS = "Question {0}", "City {0}", "Sunny in City {0}", "Answer {0}"
ROWS = [{"n": number, "name": "x", "ok": True} for number in range(3000)]


@pytest.fixture(autouse=True)
def without_tracing(monkeypatch):
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")


def need(*frameworks):
    for framework in frameworks:
        pytest.importorskip(PACKAGES[framework])


def adapter(framework):
    need(framework)
    return pytest.importorskip(f"ai_sdk_conversation.integrations.{framework}")


def turn_in_another_process(framework, address, number):
    command = [sys.executable, "-m", "tests.integrations.frameworks", framework, address, str(number)]
    return Turn(**json.loads(subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout))


@pytest.mark.parametrize("framework", TURNS)
def test_an_agent_carries_on_after_a_restart_with_equal_json(framework, tmp_path):
    need(framework)
    first = turn_in_another_process(framework, address := tmp_path / "chats.db", 1)
    with stores.SQLiteStore(address) as store:
        second, third = TURNS[framework](store, 2), TURNS[framework](store, 3)
        kinds = [part.type for each in store.load(THREAD).messages for part in each.parts]
    assert (second.sent[:-1], third.sent[:-1]) == (first.history, second.history)
    assert kinds == ["text", "image", "reasoning", "tool_call", "tool_result", "text"] * 3


@pytest.mark.parametrize("order", list(itertools.permutations(TURNS)), ids="-".join)
def test_a_history_goes_from_each_framework_to_the_others(order):
    need(*order)
    store = stores.MemoryStore()
    turns = [TURNS[framework](store, number) for number, framework in enumerate([*order, order[0]])]
    for number, turn in enumerate(turns):
        sent = json.dumps(turn.sent)
        assert re.search(".*".join(word.format(earlier) for earlier in range(number) for word in WORDS), sent)
        assert sent.count(PNG) == number + 1
    assert turns[-1].sent[: len(turns[0].history)] == turns[0].history
    assert history.check(store.load(THREAD)) == []


def test_the_page_shows_a_history_of_all_three(tmp_path):
    from tests.web.support import Server, path_of

    need(*TURNS)
    with stores.SQLiteStore("chats.db") as store:
        for number, turn in enumerate(TURNS.values()):
            turn(store, number)
        assert store.list()[0].title == "Question 0"
    with Server(tmp_path, "chats.db") as server:
        page = server.get(path_of(THREAD)).text
    words = (WORDS[0], "Thought {0}", *WORDS[1:])
    assert re.search(".*".join(word.format(number) for number in range(3) for word in words), page, re.DOTALL)
    assert page.count("<img") == 3


def test_pydantic_ai_gets_back_what_is_awkward():
    ours, ai = adapter("pydantic_ai"), pytest.importorskip("pydantic_ai")
    image = ai.BinaryContent(b"\xfb\xff\xfe" * 9, media_type="image/png")
    calls = [ai.ToolCallPart("a", '{"cut": ', "1"), ai.ToolCallPart("b", None, "2"), ai.ToolCallPart("c", "{ }", "3")]
    results = [
        ai.ToolReturnPart("a", ROWS, "1"),
        ai.ToolReturnPart("b", "No", "2", outcome="denied"),
        ai.ToolReturnPart("c", ["See", image], "3"),
    ]
    messages = [
        ai.ModelRequest([ai.SystemPromptPart("Be brief"), ai.UserPromptPart(["Look\0", image])], instructions="Go"),
        ai.ModelResponse(calls),
        ai.ModelRequest([*results, ai.UserPromptPart("And?")]),
        ai.ModelResponse([ai.FilePart(image)]),
    ]
    kept = api.loads(api.dumps(ours.read(messages)))
    assert kept.messages[1].parts[1].data.bytes == image.data == ours.write(kept)[0].parts[1].content[1].data
    assert ai.ModelMessagesTypeAdapter.dump_json(ours.write(kept)) == ai.ModelMessagesTypeAdapter.dump_json(messages)


def test_langchain_gets_back_what_is_awkward():
    ours, lc = adapter("langchain"), pytest.importorskip("langchain_core.messages")
    broken = {"id": None, "name": "b", "args": '{"cut": ', "error": None}
    messages = [
        lc.SystemMessage("Be brief", name="rules"),
        lc.HumanMessage(["Half \ud83d", {"type": "text", "text": "\0"}], id="same"),
        lc.AIMessage("", tool_calls=[{"id": "1", "name": "a", "args": {}}], invalid_tool_calls=[broken], id="same"),
        lc.ToolMessage("Done", tool_call_id="1", artifact=ROWS, status="error"),
        lc.AIMessageChunk("So", response_metadata={"model_name": "small"}),
        lc.ChatMessage("far", role="assistant"),
    ]
    assert ours.write(api.loads(api.dumps(ours.read(messages)))) == messages


def test_a_graph_with_a_checkpointer_repeats_nothing_of_another_framework():
    ours, lc = adapter("langchain"), pytest.importorskip("langchain_core.messages")
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import START, MessagesState, StateGraph

    graph = StateGraph(MessagesState).add_node("model", lambda _: {"messages": [lc.AIMessage("Yes")]})
    graph = graph.add_edge(START, "model").compile(checkpointer=InMemorySaver())
    thread = conversation(said("a", "Hi"), said("b", "Hello", role="assistant"), said("c", "Hi"))
    for question in "12":
        before = ours.write(thread)
        state = graph.invoke({"messages": [*before, lc.HumanMessage(question)]}, {"configurable": {"thread_id": "c"}})
        thread = ours.read(state["messages"][len(before) :], after=thread)
    assert [each.text for each in thread.messages] == ["Hi", "Hello", "Hi", "1", "Yes", "2", "Yes"]


def test_an_artifact_becomes_json_or_is_refused():
    ours, lc = adapter("langchain"), pytest.importorskip("langchain_core.messages")
    asked = lc.AIMessage("", tool_calls=[{"id": "1", "name": "a", "args": {}}])
    answer = lc.ToolMessage("Done", tool_call_id="1", artifact=[datetime.date(2030, 1, 2), b"\xff"])
    day, data = ours.write(ours.read([asked, answer]))[1].artifact
    assert (day, base64.urlsafe_b64decode(data)) == ("2030-01-02", b"\xff")
    with refused("not_json", "$[1]"):
        ours.read([asked, lc.ToolMessage("Done", tool_call_id="1", artifact=object())])


def test_a_file_in_any_of_langchains_spellings_gives_its_objects():
    ours, lc = adapter("langchain"), pytest.importorskip("langchain_core.messages")
    messages = [lc.HumanMessage("Hi", id="a"), lc.AIMessageChunk("Hello", id="b")]
    for spelled in lc.message_to_dict, lambda each: each.model_dump(), lambda each: each.to_json():
        assert ours.write(formats.langchain.read(list(map(spelled, messages)))) == messages


@pytest.mark.parametrize("framework", ["pydantic_ai", "langchain"])
def test_only_the_loss_of_content_raises(framework):
    ours, losses = adapter(framework), []
    assert len(ours.write(conversation(said("m"), metadata={"title": "Kept by the app"}))) == 1
    held = api.ConversationFileProviderReference(namespace="acme", id="file-1")
    lossy = conversation(said("m"), message("n", api.FilePart(id="f", mime_type="text/csv", data=held)))
    with refused("would_lose"):
        ours.write(lossy)
    assert ours.write(lossy, on_loss=losses.append)
    assert losses[0].path.startswith("$.messages[1]")
    with pytest.raises(TypeError, match="found dict"):
        ours.read([{"role": "user", "content": "Hi"}])


@pytest.mark.parametrize(
    ("module", "package"),
    {"langchain": "langchain_core", "openai_agents": "agents", "pydantic_ai": "pydantic_ai"}.items(),
)
def test_a_missing_extra_is_named(module, package):
    script = f"""
        import sys
        sys.modules["{package}"] = None
        try:
            import ai_sdk_conversation.integrations.{module}
        except ImportError as error:
            print(error)
    """
    assert f"pip install 'ai-sdk-conversation[{module.replace('_', '-')}]'" in run_python(script)
