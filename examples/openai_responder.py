"""A responder on the `openai` client, which reads OPENAI_API_KEY and OPENAI_BASE_URL from the environment.

OPENAI_MODEL=... aiconv serve chats.db --responder examples.openai_responder:respond
"""

import logging
import os

from openai import AsyncOpenAI

from ai_sdk_conversation import Conversation, formats
from ai_sdk_conversation.live import Reply, ReplyException

CUT_SHORT = {
    "length": "The reply reached the model's length limit.",
    "content_filter": "The provider's content filter stopped the reply.",
    None: "The stream ended before the reply did.",
}


async def respond(conversation: Conversation, reply: Reply) -> None:
    model = os.environ["OPENAI_MODEL"]
    request = formats.openai.write(conversation, on_loss=logging.getLogger(__name__).debug)
    reply.annotate(model=model)
    finish_reason = None
    async with (
        AsyncOpenAI() as client,
        await client.chat.completions.create(model=model, messages=request["messages"], stream=True) as chunks,
    ):
        async for chunk in chunks:
            for choice in chunk.choices or ():
                if choice.delta:  # a content filter's verdict comes with none
                    reply.text(choice.delta.content or choice.delta.refusal or "")
                finish_reason = choice.finish_reason or finish_reason
    reply.annotate(finishReason=finish_reason)
    if finish_reason in CUT_SHORT:
        raise ReplyException(CUT_SHORT[finish_reason])
