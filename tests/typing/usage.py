"""Typed usage. In tests/test_types.py, mypy and pyright must flag the `# wrong` lines, and no other."""

from typing import assert_never, assert_type

from ai_sdk_conversation import (
    ApprovalPart,
    Conversation,
    ConversationCodec,
    ConversationMessage,
    ConversationPart,
    ConversationRole,
    ConversationValidationException,
    FrozenList,
    TextPart,
    ToolCallPart,
    dumps,
    formats,
    history,
    loads,
    new_id,
)
from ai_sdk_conversation.integrations import vercel
from ai_sdk_conversation.live import Reply, Threads
from ai_sdk_conversation.stores import SQLiteStore


def right(conversation: Conversation) -> None:
    message = ConversationMessage(id=new_id(), role="user", parts=[TextPart(id=new_id(), text="Hello")])
    longer = conversation.replace(messages=conversation.messages + [message])  # noqa: RUF005
    assert_type(longer.replace(messages=longer.messages[1:] + (message,)).messages[0], ConversationMessage)  # noqa: RUF005
    assert_type(message.replace(role=ConversationRole.SYSTEM, status="failed"), ConversationMessage)
    assert_type(loads(dumps(longer)), Conversation)
    assert_type(loads(dumps(message), type=ConversationMessage), ConversationMessage)
    assert_type(ConversationCodec.decode({}, type=ConversationPart), ConversationPart)
    assert_type(history.branch(formats.openai.read([]), "m1", message), Conversation)
    for part in message.parts:
        if part.type == "approval":
            print(part.call_id, part.status)
        elif part.type == "x-poll":
            print(part.id)
        print({"text": 1}[part.type], part.type.upper(), ", ".join([part.type]))
        if isinstance(part, ToolCallPart):
            print(part.replace(name="other").arguments["city"], {**part.arguments})
    raise ConversationValidationException("bad value")


def every_role(role: ConversationRole) -> None:
    match role:
        case ConversationRole.USER | ConversationRole.SYSTEM | ConversationRole.ASSISTANT | ConversationRole.TOOL:
            pass
        case _:
            assert_never(role)


async def live(store: SQLiteStore) -> None:
    async def respond(conversation: Conversation, reply: Reply) -> None:
        reply.text(conversation.messages[-1].text)

    assert_type(store.scoped("ann").load("id"), Conversation | None)
    async with Threads(store, respond) as threads:
        async for chunks in vercel.stream(threads, b"{}"):
            assert_type(chunks, bytes)
        await (await threads.new()).send(5)  # wrong


def wrong(conversation: Conversation, message: ConversationMessage, items: FrozenList) -> None:
    conversation.metadata["title"] = "x"  # wrong
    del conversation.metadata["title"]  # wrong
    conversation.metadata.update(title="x")  # wrong
    items.append(1)  # wrong
    conversation.id = "other"  # wrong
    conversation.messages.append(message)  # wrong
    conversation.replace(mesages=[])  # wrong
    conversation.replace(messages=message.parts)  # wrong
    message.replace(status=5)  # wrong
    ConversationMessage(id="m", role="bot", parts=[])  # wrong
    ApprovalPart(id="p", call_id="k", status="maybe")  # wrong
    TextPart(id="p")  # wrong
    dumps({})  # wrong
    for part in message.parts:
        print(part.call_id)  # wrong
        if part.type == "text":
            print(part.call_id)  # wrong
