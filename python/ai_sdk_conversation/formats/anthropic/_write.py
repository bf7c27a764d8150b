"""Our parts as Anthropic's content blocks."""

import base64
from typing import Any

from ... import Conversation
from ..._shared.calls import INPUT_PENDING, RAW_INPUT
from ..._shared.content import Json, base64_of, content_parts, media_type_of
from .. import _content as content
from .._residue import restored
from .._writing import (
    HELD,
    HELD_OF_RESULT,
    Losses,
    OnLoss,
    calls_of,
    is_result,
    is_stand_in,
    lost_item,
    messages_of,
    runs_of,
    writing,
)

KEY = "x-anthropic"
_IMAGES = ("image/jpeg", "image/png", "image/gif", "image/webp")
_BY_ROLE = {
    "system": ("text",),
    "user": ("text", "image", "file", "tool_result"),
    "assistant": ("text", "reasoning", "redacted_reasoning", "tool_call"),
}


def write(conversation: Conversation, *, on_loss: OnLoss | None = None) -> dict[str, Any]:
    """Return a conversation as `messages` and `system`, with whatever stood beside them if it was read from here.

    Each thing that the format cannot hold is passed to `on_loss`, or else issued as a LossWarning.
    """
    with writing(conversation, "anthropic", on_loss, is_for_model=True) as (wire, losses):
        losses.rest(wire, "$", ("schemaVersion", "messages"))
        writer = Writer(calls_of(wire), losses)
        system: list[Json] = []
        messages: list[Json] = []
        for message, path in messages_of(wire):
            is_prompt = message["role"] == "system" and message.get(KEY, {"is_prompt": True}).get("is_prompt")
            if is_prompt and messages:
                losses.add(path, "a system message after the start, so it joins the system prompt")
            for each in writer.messages(message, path):
                (system if is_prompt and each["role"] == "system" else messages).append(each)
        record: Json = {"messages": messages}
        if system:
            blocks = [block for each in system for block in _as_blocks(each["content"])]
            record = {"system": system[0]["content"] if len(system) == 1 else blocks} | record
        return restored(record, wire.get(KEY, {}))


def _as_blocks(body: str | list[Json]) -> list[Json]:
    return [{"type": "text", "text": body}] if isinstance(body, str) else body


class Writer:
    def __init__(self, calls: dict[str, Json], losses: Losses) -> None:
        self.calls = calls
        self.losses = losses

    def messages(self, message: Json, path: str) -> list[Json]:
        hints, own_role = message.get(KEY), "user" if message["role"] == "tool" else message["role"]
        written: list[Json] = []
        for run in runs_of(message, path, self.losses):
            # A result belongs to the user, unless it was read from where it is.
            role = "user" if is_result(run[0][0]) and not run[0][0].get(KEY, {}).get("stays") else own_role
            for part, here in self.losses.with_their_calls(run):
                is_allowed = hints is not None or KEY in part or part["type"] in _BY_ROLE[role]
                if not is_allowed or (block := self.block(part, here)) is None:
                    self.losses.part(part, here, f" in a message of role {role}")
                    continue
                if not written or written[-1]["role"] != role:
                    written.append({"role": role, "content": []})
                written[-1]["content"].append(block)
        if hints is None:
            if not message["parts"]:
                self.losses.add(path, "a message with no content")
            return written
        first, *others = written or [{"role": own_role, "content": []}]
        match first["content"]:
            case [{"type": "text", "text": text, **more}] if hints.get("is_text") and not more:
                first["content"] = text
        return [restored(first, hints), *others]

    def block(self, part: Json, path: str) -> Any:
        hints = part.get(KEY, {})
        block, held = self._render(part, path, hints)
        if block is not None:
            self.losses.rest(part, path, held)
        return restored(block, hints) if isinstance(block, dict) else block

    def _render(self, part: Json, path: str, hints: Json) -> tuple[Any, tuple[str, ...]]:
        match part["type"]:
            case "text":
                return {"type": "text", "text": part["text"]}, HELD
            # The API takes thinking back only with its signature.
            case "reasoning" if "signature" in part or KEY in part:
                thinking = {"type": "thinking", "thinking": part["text"], "signature": part.get("signature", "")}
                return thinking, (*HELD, "signature")
            case "redacted_reasoning" if not is_stand_in(part):
                return {"type": "redacted_thinking", "data": content.opaque_text(part, hints)}, HELD
            case "image" | "file" if not is_stand_in(part):
                block = _file(part, hints.get("as"))
                return block, (*HELD, "name") if block and "title" in block else HELD
            case "tool_call":
                raw, held = content.raw_input_of(part), ("callId", "name", "arguments")
                is_raw = raw is not None and hints.get("is_raw")
                arguments = content.parsed(raw or "") if is_raw else part["arguments"]
                block = {"type": "tool_use", "id": self._id(part), "name": part["name"], "input": arguments}
                return block, (*held, INPUT_PENDING, RAW_INPUT) if is_raw else held
            case "tool_result":
                return self._result(part, path, hints), HELD_OF_RESULT
            case "opaque" if part.get("provider") == "anthropic":
                return part.get("raw"), HELD
        return None, ()

    def _id(self, part: Json) -> Any:
        return self.calls[part["callId"]].get(KEY, {}).get("id", part["callId"])

    def _result(self, result: Json, path: str, hints: Json) -> Json:
        body: Any
        if (items := content_parts(result)) is None:
            body = result["output"] if hints.get("as") == "json" else content.output_text(result)
        else:
            body = []
            for number, item in enumerate(items):
                if (block := self.block(item, here := f"{path}.output[{number}]")) is None:
                    self.losses.part(item, here, " in a tool's result")
                    body += lost_item(result, item)
                else:
                    body.append(block)
        return {"type": "tool_result", "tool_use_id": self._id(result), "content": body, "is_error": result["isError"]}


def _file(part: Json, variant: str | None) -> Json | None:
    """`variant` is the type of source that a file was read from, which is then written whatever it holds."""
    data, media_type = base64_of(part), media_type_of(part)
    is_image = part["type"] == "image" or (not variant and media_type in _IMAGES)
    if id := content.reference_of(part, "anthropic"):
        source = {"type": "file", "file_id": id}
    elif "uri" in part and (variant or is_image or media_type == "application/pdf"):
        source = {"type": "url", "url": part["uri"]}
    elif data is None:
        return None
    elif variant == "base64" or media_type in (_IMAGES if is_image else ("application/pdf",)):
        source = {"type": "base64", "media_type": media_type, "data": data}
    elif variant == "text" or media_type == "text/plain":
        try:
            source = {"type": "text", "media_type": media_type, "data": base64.b64decode(data).decode()}
        except ValueError:
            return None
    else:
        return None
    if is_image:
        return {"type": "image", "source": source}
    return content.present(type="document", source=source, title=part.get("name"))
