"""One scripted turn in each framework: a question with an image, reasoning, a tool, and an answer.

    python -m tests.integrations.frameworks pydantic_ai chats.db 1

runs turn 1 of the thread "trip" in a process of its own, and prints its `Turn`.
"""

import asyncio
import base64
import json
import sys
from dataclasses import asdict, dataclass

from ai_sdk_conversation.stores import open_store

THREAD = "trip"
PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="


@dataclass
class Turn:
    """Both are the framework's own JSON."""

    sent: list
    """What the model was given first."""
    history: list
    """What the framework holds afterwards."""


def weather(city: str) -> dict:
    """The weather in a city."""
    return {"sky": f"Sunny in {city}"}


def agents_turn(store, number, session=None):
    import agents
    from agents.testing import ScriptedModel, assistant_message, function_call
    from openai.types.responses import ResponseReasoningItem

    from ai_sdk_conversation.integrations.openai_agents import StoreSession

    summary = [{"type": "summary_text", "text": f"Thought {number}"}]
    thought = ResponseReasoningItem(id=f"rs_{number}", type="reasoning", summary=summary, encrypted_content="sealed")
    call = function_call("weather", {"city": f"City {number}"}, call_id=f"call_{number}")
    model = ScriptedModel([[thought, call], [assistant_message(f"Answer {number}", item_id=f"msg_{number}")]])
    agent = agents.Agent(name="guide", model=model, tools=[agents.function_tool(weather)])
    image = {"type": "input_image", "image_url": f"data:image/png;base64,{PNG}", "detail": "auto"}
    question = {"role": "user", "content": [{"type": "input_text", "text": f"Question {number}"}, image]}
    session = session or StoreSession(store, THREAD)

    async def run():
        await agents.Runner.run(agent, [question], session=session, run_config=agents.RunConfig(tracing_disabled=True))
        return Turn(model.first_call.input, await session.get_items())

    return asyncio.run(run())


def pydantic_ai_turn(store, number):
    import pydantic_ai as ai
    from pydantic_ai.models.function import FunctionModel

    from ai_sdk_conversation.integrations.pydantic_ai import read, write

    call = ai.ToolCallPart("weather", {"city": f"City {number}"}, tool_call_id="call_0")
    script, sent = [[ai.ThinkingPart(f"Thought {number}", signature="s"), call], [ai.TextPart(f"Answer {number}")]], []

    def model(messages, _):
        sent.append(json.loads(ai.ModelMessagesTypeAdapter.dump_json(messages)))
        return ai.ModelResponse(script.pop(0))

    stored = store.load(THREAD)
    question = [f"Question {number}", ai.BinaryContent(base64.b64decode(PNG), media_type="image/png")]
    agent = ai.Agent(FunctionModel(model), tools=[weather])
    result = asyncio.run(agent.run(question, message_history=stored and write(stored)))
    store.save(read(result.new_messages(), id=THREAD, after=stored))
    return Turn(sent[0], json.loads(result.all_messages_json()))


def langchain_turn(store, number):
    from langchain_core.messages import AIMessage, HumanMessage, messages_to_dict
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode, tools_condition

    from ai_sdk_conversation.integrations.langchain import read, write

    call = {"id": "call_0", "name": "weather", "args": {"city": f"City {number}"}}
    thought = {"type": "reasoning", "reasoning": f"Thought {number}"}
    usage = {"input_tokens": 3, "output_tokens": 4, "total_tokens": 7}
    script, sent = [AIMessage([thought], tool_calls=[call]), AIMessage(f"Answer {number}", usage_metadata=usage)], []

    def model(state):
        sent.append(messages_to_dict(state["messages"]))
        return {"messages": [script.pop(0)]}

    graph = StateGraph(MessagesState).add_node("model", model).add_node("tools", ToolNode([weather]))
    graph.add_edge(START, "model").add_edge("tools", "model").add_conditional_edges("model", tools_condition)
    stored = store.load(THREAD)
    before = write(stored) if stored else []
    image = {"type": "image", "base64": PNG, "mime_type": "image/png"}
    question = HumanMessage([{"type": "text", "text": f"Question {number}"}, image])
    messages = graph.compile().invoke({"messages": [*before, question]})["messages"]
    store.save(read(messages[len(before) :], id=THREAD, after=stored))
    return Turn(sent[0], messages_to_dict(messages))


TURNS = {"agents": agents_turn, "pydantic_ai": pydantic_ai_turn, "langchain": langchain_turn}
PACKAGES = {"agents": "agents", "pydantic_ai": "pydantic_ai", "langchain": "langgraph"}

if __name__ == "__main__":
    _, framework, address, number = sys.argv
    with open_store(address) as opened:
        print(json.dumps(asdict(TURNS[framework](opened, int(number)))))
