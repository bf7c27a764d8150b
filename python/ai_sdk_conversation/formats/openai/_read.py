"""OpenAI's messages as ours."""

from typing import Any

from ... import Conversation
from ..._shared.content import UNKNOWN_TYPE, Json, content_output, object_or_empty, opaque, strings, text_or
from ..._shared.packing import fits, pack
from .. import _content as content
from .._reading import CallBook, chat_record, expect, finish, numbered, objects, own_id, reading, seal
from .._residue import are_objects, difference
from .._writing import Losses
from ._write import KEY, SPELLINGS, Writer, details_text

_ROLES = {"system": "system", "developer": "system", "user": "user", "tool": "tool", "function": "tool"}


def read(record: dict[str, Any] | list[Any], *, id: str | None = None) -> Conversation:
    """Return a parsed record, or a bare list of messages, as a conversation.

    Without `id` it has the record's own, or else one that follows from its content. Raises a ConversationException,
    with a path in the record, if it is not of this format.
    """
    record, path = chat_record(record)
    with reading():
        reader = _Reader()
        sources = enumerate(objects(record["messages"], path), 1)
        messages = [reader.message(source, number, here) for number, (source, here) in sources]
        beside = pack(difference({"messages": record["messages"]}, record))
        return finish({"messages": messages} | ({KEY: beside} if beside else {}), own_id(record, id))


class _Reader:
    def __init__(self) -> None:
        self.book = CallBook()
        self.writer = Writer({}, Losses("openai"))

    def message(self, source: Json, number: int, path: str) -> Json:
        role = expect(source.get("role"), str, f"{path}.role")
        hints: Json = {}
        message: Json = {"id": f"m{number}", "role": _ROLES.get(role, "assistant"), "status": "complete", KEY: hints}
        if len(source) == 2 and role == message["role"] != "tool" and isinstance(text := source.get("content"), str):
            message["parts"] = [{"id": f"m{number}.1", "type": "text", "text": text}]
            return message
        result = self._result(source, path) if message["role"] == "tool" else None
        parts = [result] if result else self._turn(source, number, path, hints)
        message["parts"] = numbered(parts, f"m{number}")
        rendered = None if hints else _usual_message(message, source)
        hints |= difference(rendered or self.writer.messages(message, path)[0], source)
        return seal(message, KEY, path)

    def _turn(self, source: Json, number: int, path: str, hints: Json) -> list[Json]:
        parts = []
        if are_objects(details := source.get("reasoning_details")):
            parts += [self._kept(_detail(detail), detail, slot="reasoning_details") for detail in details]
            if source.get("reasoning") and source["reasoning"] == details_text(details):
                hints["repeats_details"] = True
        for slot in ("reasoning_content",) if hints else ("reasoning", "reasoning_content"):
            if slot in source and text_or(source[slot], ""):
                parts.append({"type": "reasoning", "text": source[slot], KEY: {"slot": slot}})
        body = expect(source.get("content"), (str, list, type(None)), f"{path}.content")
        if isinstance(body, str):
            parts.append({"type": "text", "text": body})
        elif body:
            hints["is_list"] = True
            parts += self._blocks(body, f"{path}.content")
        if text_or(source.get("refusal"), ""):
            parts.append({"type": "text", "text": source["refusal"], KEY: {"slot": "refusal"}})
        if are_objects(annotations := source.get("annotations")):
            parts += [self._kept(_annotation(each), each, slot="annotations") for each in annotations]
        # Some servers fill this field with empty strings where there was no call.
        if name := text_or(object_or_empty(legacy := source.get("function_call")).get("name"), ""):
            parts.append(self._call(legacy, legacy, number, {"slot": "function_call"}, known_as=("function", name)))
        for call, here in objects(source.get("tool_calls"), f"{path}.tool_calls"):
            kind = "custom" if call.get("type") == "custom" else "function"
            parts.append(self._call(call, expect(call.get(kind), dict, f"{here}.{kind}"), number, {}))
        return parts

    def _blocks(self, blocks: list[Any], path: str) -> list[Json]:
        checked = (expect(block, (dict, str), f"{path}[{index}]") for index, block in enumerate(blocks))
        return [self._kept(_block(block), block) for block in checked]

    def _kept(self, part: Json | None, source: Any, **hints: str) -> Json:
        """The part with all of `source` that it does not hold, or an opaque one if it is None."""
        if part is None:
            return opaque("openai", source) | {KEY: hints}
        part[KEY] = part.get(KEY, {}) | hints
        _, rendered = self.writer.part(part, "")
        if rendered is None:
            return self._kept(None, source, **hints)
        part[KEY] |= difference(rendered, source)
        return part

    def _call(self, source: Any, function: Any, number: int, hints: Json, known_as: object = None) -> Json:
        call: Json = {"type": "tool_call", "name": text_or(function.get("name"), "unnamed"), KEY: hints}
        fields, is_respelled = _arguments(function, hints, is_custom=source.get("type") == "custom")
        call |= fields
        self.book.add(call, hints, source.get("id"), number, known_as=known_as)
        self.writer.calls[call["callId"]] = call
        return call if is_respelled and not known_as and _is_usual_call(source, call) else self._kept(call, source)

    def _result(self, source: Json, path: str) -> Json | None:
        """None for a result that answers no call, which is then an ordinary message."""
        known_as = ("function", text_or(source.get("name"), "")) if source["role"] == "function" else None
        output = source.get("content")
        hints: Json = {}
        if not (call := self.book.answer(source.get("tool_call_id"), known_as=known_as)):
            return None
        result: Json = {"type": "tool_result", "callId": call["callId"], "isError": False, KEY: hints}
        if isinstance(name := source.get("name"), str):
            result["toolName"], hints["is_named"] = name, True
        if isinstance(output, str):
            result["output"], result["outputKind"] = output, "text"
            return result
        if are_objects(output) and output and all("type" in block for block in output):
            hints["as"] = "blocks"
            blocks = [part if part["type"] in _IN_RESULTS else None for part in self._blocks(output, path)]
            return result | content_output(
                [ours or self._kept(None, it) for ours, it in zip(blocks, output, strict=True)]
            )
        hints["as"] = "json"
        return result | {"output": output, "outputKind": "json"}


_IN_RESULTS = ("text", "image", "file")


def _usual_message(message: Json, source: Json) -> Json | None:
    """What the writer makes of a text result, or of text and calls. Asking it would double the cost of an import."""
    parts = message["parts"]
    if parts and parts[0]["type"] == "tool_result":
        result, id = parts[0], source.get("tool_call_id")
        if source["role"] != "tool" or result["outputKind"] != "text" or not text_or(id, ""):
            return None
        rendered = {"role": "tool", "tool_call_id": id, "content": result["output"]}
        return rendered | {"name": result["toolName"]} if "toolName" in result else rendered
    text, calls = source.get("content"), source.get("tool_calls") or ()
    if isinstance(text, list) or len(parts) != (text is not None) + len(calls):
        return None
    rendered = {"role": message["role"], "content": text}
    return rendered | {"tool_calls": calls} if calls else rendered


def _is_usual_call(source: Json, call: Json) -> bool:
    """Whether it has just the members that the writer gives a call."""
    if len(source) != 3 or source.get("type") != "function" or not isinstance(source.get("id"), str):
        return False
    return len(source["function"]) == 2 and source["function"].get("name") == call["name"]


def _arguments(function: Json, hints: Json, *, is_custom: bool) -> tuple[Json, bool]:
    """The fields of a call, and whether its `arguments` is a text that the writer spells the same from them."""
    if is_custom and isinstance(function.get("input"), str):
        hints["as"] = "custom"
        return {"arguments": {"input": function["input"]}}, False
    text = function.get("arguments")
    if text is None:
        return {"arguments": {}}, False
    if not isinstance(text, str):
        hints["as"] = "object"
        return content.arguments_fields(text), False
    arguments = content.parsed(text)
    if not isinstance(arguments, dict) or not fits(arguments):
        return content.incomplete(text), True
    for name, spell in SPELLINGS.items():
        if spell(arguments) == text:
            if name:
                hints["as"] = name
            return {"arguments": arguments}, True
    return {"arguments": arguments}, False


def _block(block: Any) -> Json | None:
    def file(variant: str, fields: Json, media_type: str = UNKNOWN_TYPE) -> Json:
        return {"type": "file", "mimeType": media_type, **fields, KEY: {"as": variant}}

    match block:
        case {"type": "text", "text": str(text)}:
            return {"type": "text", "text": text}
        case {"type": "refusal", "refusal": str(text)}:
            return {"type": "text", "text": text, KEY: {"as": "refusal"}}
        case {"type": "thinking", "thinking": [{"type": "text", "text": str(text), **more}]} if not more:
            return {"type": "reasoning", "text": text, KEY: {"as": "thinking"}}
        case {"type": "image_url", "image_url": {"url": str(url)}}:
            return {"type": "image", **content.located(url)}
        case {"type": "image_url", "image_url": str(url)}:
            return {"type": "image", **content.located(url), KEY: {"as": "bare"}}
        case {"type": "document_url", "document_url": str(url)} | {"type": "video_url", "video_url": {"url": str(url)}}:
            return file(block["type"], content.located(url))
        case {"type": "input_audio", "input_audio": {"data": text, "format": str(format)}}:
            data = content.inline_data(text)
            return data and file("input_audio", {"data": data}, "audio/mpeg" if format == "mp3" else f"audio/{format}")
        case {"type": "file", "file": {"file_data": str(text)} as fields}:
            named = strings(name=fields.get("filename"))
            if data := content.inline_data(text):
                return file("bare_file", {"data": data} | named)
            return file("file", content.located(text) | named)
        case {"type": "file", "file": {"file_id": str(id)} as fields} if id:
            return file("file", {"data": content.reference("openai", id)} | strings(name=fields.get("filename")))
    return None


def _detail(detail: Any) -> Json | None:
    hints: Json = {}
    match detail:
        case {"type": "reasoning.text", "text": str(text)}:
            return {"type": "reasoning", "text": text} | strings(signature=detail.get("signature"))
        case {"type": "reasoning.summary", "summary": str(text)}:
            return {"type": "reasoning", "text": text, KEY: {"as": "summary"}}
        case {"type": "reasoning.encrypted", "data": str(text)}:
            return {"type": "redacted_reasoning", "data": content.opaque_bytes(text, hints), KEY: hints}
    return None


def _annotation(annotation: Any) -> Json | None:
    match annotation:
        case {"type": "url_citation", "url_citation": {"url": str(url)} as cited} if url:
            return {"type": "source", "uri": url} | strings(title=cited.get("title"))
    return None
