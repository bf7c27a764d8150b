"""Our parts as OpenAI's. A hint's `slot` names the field of a message that a part came from, and `as` its variant."""

import json
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from ... import Conversation
from ..._shared.calls import INPUT_PENDING, RAW_INPUT
from ..._shared.content import Json, base64_of, content_parts, media_type_of
from .. import _content as content
from .._residue import restored
from .._writing import HELD, Losses, OnLoss, calls_of, is_result, is_stand_in, lost_item, messages_of, runs_of, writing

KEY = "x-openai"
SPELLINGS: dict[str | None, Callable[[Any], str]] = {
    None: content.compact,
    "spaced": json.JSONEncoder(ensure_ascii=False).encode,
    "ascii": json.dumps,
    "indented": json.JSONEncoder(ensure_ascii=False, indent=2).encode,
    "compact_ascii": json.JSONEncoder(separators=(",", ":")).encode,
    "indented_ascii": json.JSONEncoder(indent=2).encode,
}
AUDIO = {"audio/wav": "wav", "audio/x-wav": "wav", "audio/mpeg": "mp3", "audio/mp3": "mp3"}
TEXT_SLOTS = ("reasoning", "reasoning_content", "refusal")


def write(conversation: Conversation, *, on_loss: OnLoss | None = None) -> dict[str, Any]:
    """Return a conversation as `messages`, with whatever stood beside them if it was read from this format.

    Each thing that the format cannot hold is passed to `on_loss`, or else issued as a LossWarning.
    """
    with writing(conversation, "openai", on_loss, is_for_model=True) as (wire, losses):
        losses.rest(wire, "$", ("schemaVersion", "messages"))
        writer = Writer(calls_of(wire), losses)
        messages = [each for message, path in messages_of(wire) for each in writer.messages(message, path)]
        return restored({"messages": messages}, wire.get(KEY, {}))


class Writer:
    def __init__(self, calls: dict[str, Json], losses: Losses) -> None:
        self.calls = calls
        self.losses = losses

    def messages(self, message: Json, path: str) -> list[Json]:
        hints, written = message.get(KEY), []
        for run in runs_of(message, path, self.losses) or [[]]:
            if run and is_result(run[0][0]):
                written += [self._result(part, here) for part, here in self.losses.with_their_calls(run)]
            else:
                written += self._turn(message["role"], hints, run)
        if not written and not message["parts"]:
            self.losses.add(path, "a message with no content")
        return [restored(written[0], hints), *written[1:]] if written and hints else written

    def _turn(self, role: str, hints: Json | None, run: list[tuple[Json, str]]) -> list[Json]:
        """One message, unless nothing is left of it. What was read from here is taken under any role."""
        is_own = hints is not None
        slots: defaultdict[str, list[Any]] = defaultdict(list)
        for part, path in run:
            slot, value = self.part(part, path)
            fits = {"tool_calls": role == "assistant", "content": role == "user" or part["type"] == "text"}
            if value is not None and (is_own or KEY in part or (role != "tool" and fits.get(slot))):
                slots[slot].append(value)
            else:
                self.losses.part(part, path, f" in a message of role {role}")
        if not slots and not is_own:
            return []
        blocks = slots.pop("content", [])
        is_plain = len(blocks) == 1 and isinstance(blocks[0], dict) and blocks[0].keys() == {"type", "text"}
        as_text = is_plain and blocks[0]["type"] == "text" and not (hints or {}).get("is_list")
        message: Json = {"role": role, "content": blocks[0]["text"] if as_text else blocks or None}
        for slot, values in slots.items():
            message[slot] = "".join(values) if slot in TEXT_SLOTS else values[0] if slot == "function_call" else values
        if hints and hints.get("repeats_details"):
            message["reasoning"] = details_text(slots["reasoning_details"])
        return [message]

    def part(self, part: Json, path: str) -> tuple[str, Any]:
        """The field that a part goes in, and its value there, or None if it has none."""
        hints = part.get(KEY, {})
        slot = hints.get("slot", "tool_calls" if part["type"] == "tool_call" else "content")
        value, held = self._render(part, slot, hints)
        if value is not None:
            self.losses.rest(part, path, held)
        return slot, restored(value, hints) if isinstance(value, dict) else value

    def _render(self, part: Json, slot: str, hints: Json) -> tuple[Any, tuple[str, ...]]:
        match part["type"], slot, hints.get("as"):
            case "text" | "reasoning", _, _ if slot in TEXT_SLOTS:
                return part["text"], HELD
            case "text", _, "refusal":
                return {"type": "refusal", "refusal": part["text"]}, HELD
            case "text", _, _:
                return {"type": "text", "text": part["text"]}, HELD
            case "tool_call", _, _:
                return self._call(part, slot, hints), ("callId", "name", "arguments", INPUT_PENDING, RAW_INPUT)
            case "reasoning", "reasoning_details", "summary":
                return {"type": "reasoning.summary", "summary": part["text"]}, HELD
            case "reasoning", "reasoning_details", _:
                signed = content.present(text=part["text"], signature=part.get("signature"))
                return {"type": "reasoning.text", **signed}, (*HELD, "signature")
            case "reasoning", _, "thinking":
                return {"type": "thinking", "thinking": [{"type": "text", "text": part["text"]}]}, HELD
            case "redacted_reasoning", "reasoning_details", _ if not is_stand_in(part):
                return {"type": "reasoning.encrypted", "data": content.opaque_text(part, hints)}, HELD
            case "source", "annotations", _:
                cited = content.present(url=part["uri"], title=part.get("title"))
                return {"type": "url_citation", "url_citation": cited}, ("uri", "title")
            case "image" | "file", _, variant if not is_stand_in(part):
                block = _file(part, variant)
                return block, (*HELD, "name") if block and block["type"] == "file" else HELD
            case "opaque", _, _ if part.get("provider") == "openai":
                return part.get("raw"), HELD
        return None, ()

    def _call(self, call: Json, slot: str, hints: Json) -> Json:
        id, spelling = hints.get("id", call["callId"]), hints.get("as")
        if spelling == "custom" and isinstance(text := call["arguments"].get("input"), str):
            return {"id": id, "type": "custom", "custom": {"name": call["name"], "input": text}}
        arguments: Any = content.raw_input_of(call)
        if arguments is None:
            arguments = call["arguments"]
            arguments = arguments if spelling == "object" else SPELLINGS.get(spelling, content.compact)(arguments)
        elif spelling == "object":
            arguments = content.parsed(arguments)
        function = {"name": call["name"], "arguments": arguments}
        return function if slot == "function_call" else {"id": id, "type": "function", "function": function}

    def _result(self, result: Json, path: str) -> Json:
        self.losses.rest(result, path, ("callId", "output", "outputKind", "toolName", "executionDeniedReason"))
        call, hints = self.calls[result["callId"]], result.get(KEY, {})
        text: Any
        if (items := content_parts(result)) is None:
            text = result["output"] if hints.get("as") == "json" else content.output_text(result)
        else:
            text = []
            for number, item in enumerate(items):
                _, block = self.part(item, here := f"{path}.output[{number}]")
                if block is not None and (item["type"] == "text" or hints.get("as") == "blocks"):
                    text.append(block)
                else:
                    self.losses.part(item, here, " in a tool's result")
                    text += lost_item(result, item)
            text = text or ""
        if call.get(KEY, {}).get("slot") == "function_call":
            return {"role": "function", "name": call["name"], "content": text}
        message = {"role": "tool", "tool_call_id": call.get(KEY, {}).get("id", call["callId"]), "content": text}
        return message | {"name": result["toolName"]} if hints.get("is_named") and "toolName" in result else message


def details_text(details: list[Any]) -> str:
    texts = (detail.get("text", detail.get("summary")) for detail in details if isinstance(detail, dict))
    return "".join(text for text in texts if isinstance(text, str))


def _file(part: Json, variant: str | None) -> Json | None:
    url, data, media_type = content.url_of(part), base64_of(part), media_type_of(part)
    if variant == "document_url" and url is not None:
        return {"type": variant, variant: url}
    if variant == "bare_file" and data is not None:
        return {"type": "file", "file": content.present(file_data=data, filename=part.get("name"))}
    if variant == "video_url" and url is not None:
        return {"type": variant, variant: {"url": url}}
    if url is not None and variant != "file" and (part["type"] == "image" or media_type.startswith("image/")):
        return {"type": "image_url", "image_url": url if variant == "bare" else {"url": url}}
    if data is not None and variant != "file" and (media_type in AUDIO or variant == "input_audio"):
        format = AUDIO.get(media_type, media_type.removeprefix("audio/"))
        return {"type": "input_audio", "input_audio": {"data": data, "format": format}}
    if id := content.reference_of(part, "openai"):
        return {"type": "file", "file": content.present(file_id=id, filename=part.get("name"))}
    if data is not None or (variant == "file" and url is not None):
        return {"type": "file", "file": content.present(file_data=url, filename=part.get("name"))}
    return None
