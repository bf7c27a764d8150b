"""A scripted responder: it calls no model, and plays the same scenes whatever you write.

    aiconv serve chats.db --responder examples.scripted_responder:respond

Write anything for a trip plan, "book" for a tool that needs your approval, or "fail" for an error.
"""

import asyncio
from dataclasses import replace

from ai_sdk_conversation import Conversation, SourcePart, ToolCallPart, approvals, extensions, new_id
from ai_sdk_conversation.extensions import AgentRun, AgentStep, ArtifactVersion
from ai_sdk_conversation.live import Reply, ReplyException, Threads
from ai_sdk_conversation.stores import MemoryStore

POLICY = "1"
PAUSE = 0.04
registry = extensions.PartRegistry()


async def stream(write, text: str) -> None:
    for word in text.split(" "):
        write(f"{word} ")
        await asyncio.sleep(PAUSE)


async def respond(conversation: Conversation, reply: Reply) -> None:
    last = conversation.messages[-1]
    reply.annotate(model="scripted")
    if reply.decisions:  # we are called again because an approval was answered
        await act_on_decisions(reply)
    elif "fail" in last.text.lower():
        await stream(reply.text, "This reply is scripted to fail right")
        raise ReplyException("The scripted model went away.")
    elif "book" in last.text.lower():
        await stream(reply.text, "A booking costs money, so I need your go-ahead.")
        call = ToolCallPart(id=new_id(), call_id=new_id(), name="book_train", arguments={"train": "IC 721", "seats": 2})
        reply.add(call)
        reply.add(approvals.request(call, id=new_id(), policy_version=POLICY))
    else:
        await plan(conversation, reply)


async def act_on_decisions(reply: Reply) -> None:
    for part in reply.decisions:
        if part.status == "approved":
            call = await reply.claim(part.call_id, policy_version=POLICY)
            reply.result(call.call_id, {"booking": "QX7R2", "seats": call.arguments["seats"]})
            await stream(reply.text, "Booked. Your reference is **QX7R2**.")
        elif part.status == "rejected":
            reply.result(part.call_id, "The user declined.", is_error=True)
            await stream(reply.text, "I have booked nothing.")


async def plan(conversation: Conversation, reply: Reply) -> None:
    await stream(reply.reasoning, "Look up the trains first, then draft two days around them.")
    steps = [AgentStep(step_id="trains", title="Find trains"), AgentStep(step_id="draft", title="Draft the plan")]
    run, run_part = AgentRun(run_id=new_id(), goal="Plan the weekend", status="running", steps=steps), new_id()
    reply.add(registry.snapshot(run, id=run_part))

    call = ToolCallPart(id=new_id(), call_id=new_id(), name="find_trains", arguments={"to": "Porto", "day": "Saturday"})
    reply.add(call)
    await asyncio.sleep(10 * PAUSE)
    reply.result(call.call_id, [{"train": "IC 721", "leaves": "09:30", "eur": 26.85}])

    await stream(
        reply.text,
        "Take the **09:30** on Saturday, and you are in Porto for lunch.\n\n"
        "| Train | Leaves | Fare |\n|---|---|--:|\n| `IC 721` | 09:30 | €26.85 |\n\n"
        'Say "book" and I will ask before I reserve it.',
    )
    number = len(extensions.artifacts(conversation).get("plan", ())) + 1
    content = "1. **Saturday:** the river, then the port cellars.\n2. **Sunday:** the tram to the sea."
    version = ArtifactVersion(artifact_id="plan", version=number, title="Weekend plan", content=content)
    reply.add(registry.snapshot(version, id=new_id()))
    reply.add(SourcePart(id=new_id(), uri="https://rail.example/timetable", title="Lisbon to Porto timetable"))
    done = replace(run, status="completed", steps=[replace(step, status="completed") for step in steps])
    reply.add(registry.snapshot(done, id=run_part))


async def main() -> None:
    async with Threads(MemoryStore(), respond) as threads:
        chat = await threads.new()
        await chat.send("Book it")
        await chat.wait()
        await chat.decide(approvals.pending(chat.conversation)[0].id, approved=True)
        await chat.wait()
        for message in chat.conversation.messages:
            print(f"{message.role}: {message.text}")


if __name__ == "__main__":
    asyncio.run(main())
