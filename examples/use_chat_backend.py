"""A FastAPI backend for the Vercel AI SDK's `useChat`, with a scope of the store for each user.

    pip install fastapi uvicorn
    uvicorn examples.use_chat_backend:app

Put your own login in `current_user`, and your own responder in the place of the scripted one.
"""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

from fastapi import Cookie, Depends, FastAPI, HTTPException, Request, Response
from fastapi.responses import StreamingResponse

from ai_sdk_conversation.integrations import vercel
from ai_sdk_conversation.live import Threads
from ai_sdk_conversation.stores import SQLiteStore
from examples.scripted_responder import respond


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    with SQLiteStore("chats.db") as app.state.store:
        yield


app = FastAPI(lifespan=lifespan)


@app.post("/api/guest")
def sign_in_as_guest(response: Response) -> None:
    response.set_cookie("guest", secrets.token_urlsafe(), httponly=True, samesite="strict")


def current_user(guest: Annotated[str, Cookie(min_length=32)]) -> str:
    return guest


User = Annotated[str, Depends(current_user)]


@app.post("/api/chat")
async def chat(request: Request, user: User) -> StreamingResponse:
    body = await request.body()

    # These threads last as long as the response, so the client's `stop()` stops the reply, which is saved so far.
    async def answer() -> AsyncIterator[bytes]:
        async with Threads(app.state.store.scoped(user), respond) as threads:
            async for chunks in vercel.stream(threads, body, context=user):
                yield chunks

    return StreamingResponse(answer(), headers=vercel.HEADERS)


@app.get("/api/chat/{id}")
async def history(id: str, user: User) -> list[dict]:
    """The `messages` that `useChat` starts from. A reply whose worker has died is shown as interrupted."""
    async with Threads(app.state.store.scoped(user), respond) as threads:
        try:
            return vercel.messages((await threads.open(id)).conversation)
        except KeyError:
            raise HTTPException(404) from None
