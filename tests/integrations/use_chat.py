"""A stand-in for the AI SDK's chat client, as strict about the order of chunks as that is."""

import copy
import json

import pytest


def chunks_in(body):
    """Each is checked against pydantic-ai's type for it, and may have no member that the type lacks."""
    types = pytest.importorskip("pydantic_ai.ui.vercel_ai.response_types")
    by_type = {each.model_fields["type"].default: each for each in types.BaseChunk.__subclasses__()}
    *events, done, nothing = body.decode("ascii").split("\n\n")
    assert (done, nothing) == ("data: [DONE]", "")
    chunks = [json.loads(event.removeprefix("data: ")) for event in events]
    for chunk in chunks:
        checked = by_type.get(chunk["type"], types.DataChunk).model_validate(chunk)
        assert checked.model_dump(by_alias=True, exclude_unset=True).keys() == chunk.keys()
    return chunks


class Client:
    """`post` is an async function from a request's JSON to the response's bytes."""

    def __init__(self, post, id="chat"):
        self.post, self.id, self.messages, self.error = post, id, [], None

    async def send(self, text, id, *files):
        self.messages.append({"id": id, "role": "user", "parts": [*files, {"type": "text", "text": text}]})
        await self.request()

    async def edit(self, id, text):
        del self.messages[self.place(id) :]
        self.messages.append({"id": id, "role": "user", "parts": [{"type": "text", "text": text}]})
        await self.request(messageId=id)

    async def regenerate(self, id=None):
        place = self.place(id) if id else len(self.messages) - 1
        del self.messages[place + (self.messages[place]["role"] == "user") :]
        await self.request("regenerate-message", **({"messageId": id} if id else {}))

    async def answer(self, approved, **reason):
        for part in self.messages[-1]["parts"]:
            if part.get("state") == "approval-requested":
                part.update(state="approval-responded", approval={**part["approval"], "approved": approved, **reason})
        await self.request(messageId=self.messages[-1]["id"])

    def place(self, id):
        return [message["id"] for message in self.messages].index(id)

    async def request(self, trigger="submit-message", **others):
        self.body = copy.deepcopy({"id": self.id, "messages": self.messages, "trigger": trigger, **others})
        self.chunks, self.error, self._open = chunks_in(await self.post(self.body)), None, {}
        for chunk in self.chunks:
            self._apply(chunk)
        assert self.error or not self._open

    def _apply(self, chunk):
        kind, _, event = chunk["type"].partition("-")
        if chunk["type"] == "start":
            if self.messages[-1]["role"] == "assistant":
                assert "messageId" not in chunk
            else:
                self.messages.append({"id": chunk["messageId"], "role": "assistant", "parts": []})
        parts = self.messages[-1]["parts"]
        match kind, event:
            case "start", "step":
                parts.append({"type": "step-start"})
            case "finish", "step":
                assert not self._open
            case "text" | "reasoning", "start":
                parts.append(self._open.setdefault(chunk["id"], {"type": kind, "text": ""}))
            case _, "delta":
                self._open[chunk["id"]]["text"] += chunk["delta"]
            case _, "end":
                del self._open[chunk["id"]]
            case "tool", "input-available":
                known = {"toolCallId": chunk["toolCallId"], "input": chunk["input"]}
                parts.append({"type": f"tool-{chunk['toolName']}", "state": event, **known})
            case "tool", _:
                (part,) = (each for each in parts if each.get("toolCallId") == chunk["toolCallId"])
                part |= {key: chunk[key] for key in ("output", "errorText") if key in chunk} | {"state": event}
                if event == "approval-request":
                    part.update(state="approval-requested", approval={"id": chunk["approvalId"]})
            case "data", _ if same := [each for each in parts if each.get("id") == chunk["id"]]:
                same[0].update(chunk)
            case "data" | "source" | "file", _:
                parts.append(chunk)
            case "error", _:
                self.error = chunk["errorText"]
