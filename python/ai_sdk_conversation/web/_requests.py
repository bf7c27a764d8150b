"""What a request names: a thread, a message, a number or some fields."""

import re
from dataclasses import dataclass
from typing import Any, Self

from starlette.exceptions import HTTPException
from starlette.requests import Request

from .. import Conversation, history
from ._views import id_of, token_of

MISSING = "There is no such conversation. It may have been deleted."
_NUMBER = "[0-9]{1,9}"
"""Starlette's own conversion crashes on thousands of digits."""
_MAX_SWITCHES = 100


@dataclass(frozen=True, slots=True)
class View:
    """A thread, and the versions that a read-only page shows in place of the saved ones.

    `TOKEN~4.0` is the thread with version 0 of the message at position 4.
    """

    id: str
    switches: tuple[tuple[int, int], ...] = ()

    @classmethod
    def of(cls, request: Request) -> Self:
        token, *steps = request.path_params["token"].split("~")
        found = [re.fullmatch(rf"({_NUMBER})\.({_NUMBER})", step) for step in steps]
        if not all(found) or len(found) > _MAX_SWITCHES:
            raise HTTPException(404, MISSING)
        return cls(named_by(token), tuple((int(step[1]), int(step[2])) for step in filter(None, found)))

    @property
    def url(self) -> str:
        return f"/t/{token_of(self.id)}" + "".join(f"~{number}.{index}" for number, index in self.switches)

    def with_version(self, number: int, index: int) -> Self:
        return type(self)(self.id, (*(each for each in self.switches if each[0] < number), (number, index)))

    def applied(self, conversation: Conversation) -> Conversation:
        try:
            for number, index in self.switches:
                conversation = history.switch(conversation, conversation.messages[number].id, index)
        except IndexError:
            raise HTTPException(404, "There is no such version.") from None
        return conversation


def named_by(token: str) -> str:
    try:
        return id_of(token)
    except ValueError:
        raise HTTPException(404, MISSING) from None


def number_in(text: str) -> int:
    if not re.fullmatch(_NUMBER, text):
        raise HTTPException(404)
    return int(text)


async def fields_of(request: Request, **kinds: type) -> list[Any]:
    try:
        body = await request.json()
    except (ValueError, RecursionError):
        body = None
    if not isinstance(body, dict) or not all(isinstance(body.get(name), kind) for name, kind in kinds.items()):
        raise HTTPException(400, f"Expected a JSON object with {' and '.join(kinds)}.")
    return [body[name] for name in kinds]
