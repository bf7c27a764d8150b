"""Anthropic's messages as ours."""

import base64
from typing import Any

from ... import Conversation
from ..._shared.calls import RAW_INPUT
from ..._shared.content import UNKNOWN_TYPE, Json, content_output, opaque, strings, text_or
from ..._shared.packing import pack
from .. import _content as content
from .._reading import CallBook, chat_record, expect, finish, numbered, objects, own_id, reading, refusal, seal
from .._residue import are_objects, difference
from .._writing import Losses
from ._write import KEY, Writer

_ROLES = {"system": "system", "user": "user"}


def read(record: dict[str, Any] | list[Any], *, id: str | None = None) -> Conversation:
    """Return a parsed record, or a bare list of messages, as a conversation. `system` becomes its first message.

    Without `id` it has the record's own, or else one that follows from its content. Raises a ConversationException,
    with a path in the record, if it is not of this format.
    """
    record, path = chat_record(record)
    with reading():
        reader, messages, held = _Reader(), [], {"messages": record["messages"]}
        if system := expect(record.get("system"), (str, list, type(None)), "$.system"):
            prompt = {"role": "system", "content": system}
            messages.append(reader.message(prompt, 0, "$.system", "$.system", {"is_prompt": True}))
            held["system"] = system
        for number, (source, here) in enumerate(objects(record["messages"], path), 1):
            if "tool_calls" in source or "tool_call_id" in source:
                raise refusal(here, "this is a message of OpenAI's format, not Anthropic's")
            messages.append(reader.message(source, number, here, f"{here}.content", {}))
        beside = pack(difference(held, record))
        return finish({"messages": messages} | ({KEY: beside} if beside else {}), own_id(record, id))


class _Reader:
    def __init__(self) -> None:
        self.book = CallBook()
        self.writer = Writer({}, Losses("anthropic"))

    def message(self, source: Json, number: int, path: str, content_path: str, hints: Json) -> Json:
        role = _ROLES.get(expect(source.get("role"), str, f"{path}.role"), "assistant")
        body = expect(source.get("content"), (str, list), content_path)
        if isinstance(body, str):
            hints["is_text"] = True
            parts: list[Json] = [{"type": "text", "text": body}]
        else:
            parts = [self._part(block, number, here) for block, here in objects(body, content_path)]
        for part in parts if role != "user" else ():
            if part["type"] == "tool_result":
                part.setdefault(KEY, {})["stays"] = True
        if role == "user" and parts and all(part["type"] == "tool_result" for part in parts):
            role = "tool"
        message: Json = {"id": f"m{number}", "role": role, "status": "complete", "parts": numbered(parts, f"m{number}")}
        message[KEY] = hints
        (rendered,) = self.writer.messages(message, path)
        hints |= difference(rendered, source)
        return seal(message, KEY, path)

    def _part(self, block: Json, number: int, path: str) -> Json:
        hints: Json = {}
        match expect(block.get("type"), str, f"{path}.type"):
            case "tool_use":
                part: Json = {"type": "tool_call", "name": text_or(block.get("name"), "unnamed"), KEY: hints}
                part |= content.arguments_fields(block.get("input", {}))
                if RAW_INPUT in part:
                    hints["is_raw"] = True
                self.book.add(part, hints, block.get("id"), number)
                self.writer.calls[part["callId"]] = part
                return self._kept(part, block)
            case "tool_result" if call := self.book.answer(block.get("tool_use_id")):
                return self._kept(self._result(block, call["callId"]), block)
        return self._kept(_reasoning(block) or _content(block), block)

    def _result(self, block: Json, call_id: str) -> Json:
        is_error, body = block.get("is_error") is True, block.get("content", "")
        result: Json = {"type": "tool_result", "callId": call_id, "isError": is_error}
        if isinstance(body, str):
            return result | {"output": body, "outputKind": "error_text" if is_error else "text"}
        if are_objects(body):
            return result | content_output([self._kept(_content(item), item) for item in body])
        return result | {"output": body, "outputKind": "error_json" if is_error else "json", KEY: {"as": "json"}}

    def _kept(self, part: Json | None, block: Json) -> Json:
        """The part with all of `block` that it does not hold, or an opaque one if it is None."""
        if part is None or (rendered := self.writer.block(part, "")) is None:
            return opaque("anthropic", block)
        if residue := difference(rendered, block):
            part.setdefault(KEY, {}).update(residue)
        return part


def _reasoning(block: Json) -> Json | None:
    hints: Json = {}
    match block:
        case {"type": "thinking", "thinking": str(text)}:
            return {"type": "reasoning", "text": text, KEY: hints} | strings(signature=block.get("signature"))
        case {"type": "redacted_thinking", "data": str(text)}:
            return {"type": "redacted_reasoning", "data": content.opaque_bytes(text, hints), KEY: hints}
    return None


def _content(block: Json) -> Json | None:
    match block:
        case {"type": "text", "text": str(text)}:
            return {"type": "text", "text": text}
        case {"type": "image" | "document" as kind, "source": dict(source)} if fields := _source(source):
            part = {"type": "image", **fields, KEY: {"as": source["type"]}}
            if kind == "document":
                guess = "application/pdf" if source["type"] == "url" else UNKNOWN_TYPE
                part |= {"type": "file", "mimeType": part.get("mimeType", guess)} | strings(name=block.get("title"))
            return part
    return None


def _source(source: Json) -> Json | None:
    match source:
        case {"type": "base64", "data": text} if data := content.inline_data(text):
            return {"mimeType": text_or(source.get("media_type"), UNKNOWN_TYPE), "data": data}
        case {"type": "text", "data": str(text)}:
            data = {"kind": "bytes", "base64": base64.b64encode(text.encode("utf-8", "replace")).decode()}
            return {"mimeType": text_or(source.get("media_type"), "text/plain"), "data": data}
        case {"type": "url", "url": str(url)} if not url.startswith("data:"):
            return {"uri": url}
        case {"type": "file", "file_id": str(id)} if id:
            return {"data": content.reference("anthropic", id)}
    return None
