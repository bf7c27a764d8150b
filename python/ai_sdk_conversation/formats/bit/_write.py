"""Our messages as Bit's. A hint's `slot` names the list of a message that a part came from.

`has_text` says that the source held a value as text too. We then write one, so an edit replaces both.
"""

import json
from collections import defaultdict
from typing import Any

from ... import Conversation
from ..._shared.calls import INPUT_PENDING, RAW_INPUT, decision_of
from ..._shared.content import UNKNOWN_TYPE, Json, base64_of, media_type_of, strings
from .. import _content as content
from .._reading import is_id
from .._residue import restored
from .._writing import HELD, HELD_OF_RESULT, Losses, OnLoss, is_stand_in, messages_of, parts_of, writing
from . import _values as values
from . import _work as work
from ._values import KEY

_STATUSES = {"interrupted": "cancelled", "pending_approval": "streaming"}


def write(conversation: Conversation, *, on_loss: OnLoss | None = None) -> dict[str, Any]:
    """Return a conversation as a Bit snapshot.

    Each thing that the format cannot hold is passed to `on_loss`, or else issued as a LossWarning.
    """
    with writing(conversation, "bit", on_loss) as (wire, losses):
        writer = Writer(losses)
        for message, _ in messages_of(wire):
            writer.note(message)
        messages = [writer.message(message, path) for message, path in messages_of(wire)]
        record = restored(render_head(wire, messages, losses), wire.get(KEY, {}))
        if not wire.get(KEY, {}).get("has_surrogates") and values.SURROGATE.search(text := content.compact(record)):
            losses.add("$", "a lone surrogate, so each becomes U+FFFD")
            record = json.loads(values.SURROGATE.sub("\ufffd", text))
        return record


def render_head(wire: Json, messages: list[Json], losses: Losses) -> Json:
    metadata = wire.get("metadata", {})
    held = values.texts(metadata, "title") | values.times(metadata, "createdAt", "updatedAt")
    losses.rest(wire, "$", ("schemaVersion", "messages", "metadata", work.ARTIFACTS, work.RUNS))
    parts = (each for message, path in messages_of(wire) for each in parts_of(message, path))
    return {
        "schemaVersion": 1,
        "conversationId": wire["id"],
        "createdAt": values.NO_TIME,
        "updatedAt": values.NO_TIME,
        **held,
        "messages": messages,
        **work.render_work(wire, parts, losses),
        **_extensions(metadata, held, "$.metadata", losses),
    }


def _extensions(metadata: Json, held: Json, path: str, losses: Losses) -> Json:
    """An app's own metadata goes in Bit's map for that."""
    own = {key: values.shallow(value, path, losses) for key, value in metadata.items() if key not in held}
    return {"extensions": own} if own else {}


class Writer:
    """In Bit a call is one part with its approval and its outcome, so these are gathered first."""

    def __init__(self, losses: Losses) -> None:
        self.losses = losses
        self.calls: dict[str, Json] = {}
        self.approvals: dict[str, Json] = {}
        self.results: dict[str, Json] = {}
        self.outcomes: dict[str, tuple[Json, int]] = {}

    def note(self, message: Json) -> None:
        own = {part["callId"]: part for part in message["parts"] if part["type"] == "tool_call"}
        self.calls |= own
        for position, part in enumerate(message["parts"]):
            if part["type"] == "approval":
                earlier = self.approvals.get(part["callId"], part)
                if decision_of((earlier["status"], part["status"])) == part["status"]:
                    self.approvals[part["callId"]] = part
            elif part["type"] == "tool_result" and not part.get("preliminary"):
                is_apart = part.get(KEY, {}).get("slot") == "parts"
                if not is_apart:
                    self.results[part["callId"]] = part
                if not is_apart and part["callId"] in own:
                    self.outcomes.setdefault(part["callId"], (part, position))

    def message(self, message: Json, path: str) -> Json:
        self.losses.rest(message, path, ("role", "status", "metadata", "parts"))
        written: Json = {
            "messageId": message["id"],
            "role": message["role"],
            "status": _STATUSES.get(message["status"], message["status"]),
            **self._metadata(message.get("metadata", {}), f"{path}.metadata"),
        }
        slots: defaultdict[str, list[Any]] = defaultdict(list, parts=[], attachments=[], citations=[])
        for part, here in parts_of(message, path):
            if part["type"] == work.RUN and (id := work.id_of(part)) is not None:
                written["runId"] = id
            elif self._is_folded(part):
                self.losses.rest(part, here, ("callId", "status", "approvalId", *HELD_OF_RESULT))
            elif (value := self.part(part, here)) is None:
                self.losses.part(part, here)
            else:
                slots[part.get(KEY, {}).get("slot", "parts")].append(value)
        return restored(written | slots, message.get(KEY, {}))

    def _metadata(self, metadata: Json, path: str) -> Json:
        usage, feedback = metadata.get("usage"), metadata.get("feedback")
        held = values.times(metadata, "createdAt") | content.present(
            model=metadata.get("model") if isinstance(metadata.get("model"), str) else None,
            usage=values.usage(usage) if isinstance(usage, dict) else None,
            feedback=feedback if feedback in values.FEEDBACK else None,
            error=values.error(metadata.get("error")),
        )
        for key in held.keys() & {"usage", "error"}:
            values.report_dropped(metadata[key], held[key], f"{path}.{key}", self.losses)
        written = {"createdAt": values.NO_TIME, "feedback": "none"} | held
        if generation := content.present(modelId=written.pop("model", None), usage=written.pop("usage", None)):
            written["metadata"] = {"usage": {}} | generation | {"finishReason": "unknown"}
        return written | _extensions(metadata, held, path, self.losses)

    def _is_folded(self, part: Json) -> bool:
        if part["type"] == "approval":
            return self.approvals[part["callId"]] is part
        return bool(part["type"] == "tool_result" and self.outcomes.get(part["callId"], (None,))[0] is part)

    def part(self, part: Json, path: str) -> Any:
        hints = part.get(KEY, {})
        fields, held = self._render(part, path, hints)
        if fields is None:
            return None
        self.losses.rest(part, path, held)
        is_whole = part["type"] == "opaque" and part.get("provider") == "bit"
        if not is_whole and hints.get("slot", "parts") == "parts":
            fields = {"partId": part["id"]} | fields
        return restored(fields, hints)

    def _render(self, part: Json, path: str, hints: Json) -> tuple[Json | None, tuple[str, ...]]:
        slot = hints.get("slot", "parts")
        match part["type"]:
            case "text":
                return {"kind": "text", "text": part["text"]}, HELD
            case "reasoning":
                reasoning = content.present(kind="reasoning", text=part["text"], signature=part.get("signature"))
                return reasoning, (*HELD, "signature")
            case "image" | "file" | "reasoning_file" if is_stand_in(part) or not content.url_of(part):
                return None, ()
            case "image" if slot == "parts":
                return {"kind": "image", "url": content.url_of(part)}, HELD
            case "image" | "file" | "reasoning_file":
                attachment = _attachment(part)
                return {"kind": "file", "attachment": attachment} if slot == "parts" else attachment, (*HELD, "name")
            case "source" | "source-document":
                citation = _citation(part)
                held = (
                    "uri",
                    "title",
                    "sourceId",
                    "mediaType" if part.get("mediaType") == UNKNOWN_TYPE else "",
                )
                return {"kind": "citation", "citation": citation} if slot == "parts" else citation, held
            case "tool_call":
                return self._call(part, path, hints), ("callId", "name", "arguments", INPUT_PENDING, RAW_INPUT)
            case "tool_result" if not part.get("preliminary"):
                call = self.calls[part["callId"]]
                named = {"toolCallId": _call_id(call), "toolName": values.name(part.get("toolName", call["name"]))}
                return {"kind": "tool-result", **named, "outcome": self._outcome(part, path)}, HELD_OF_RESULT
            case work.ARTIFACT if is_id(id := work.id_of(part)):
                version = values.whole(part["data"].get("version"))
                return content.present(kind="artifact", artifactId=id, artifactVersion=version), HELD
            case "opaque" if part.get("provider") == "bit" and isinstance(part.get("raw"), dict):
                return part["raw"], HELD
            case "redacted_reasoning" | "approval" | "tool_result":
                return None, ()
        # Bit keeps a kind that it does not know, with its data. The prefix keeps it from being one that it knows.
        data = {key: value for key, value in part.items() if key not in ("id", "type")}
        return {"kind": f"ai-sdk:{part['type']}", "data": values.shallow(data, path, self.losses)}, tuple(part)

    def _call(self, call: Json, path: str, hints: Json) -> Json:
        id, raw = call["callId"], content.raw_input_of(call)
        approval = self.approvals.get(id, {}).get("status")
        fields: Json = {"kind": "tool-call", "toolCallId": _call_id(call), "toolName": values.name(call["name"])}
        if raw is None:
            fields["arguments"] = values.shallow(call["arguments"], f"{path}.arguments", self.losses)
            if hints.get("has_text"):
                fields["rawArguments"] = content.compact(call["arguments"])
        else:
            fields |= {"arguments": content.parsed(raw)} if hints.get("is_raw") else {"rawArguments": raw}
        if approval == "rejected":
            status = "rejected"
        elif result := self.results.get(id):
            status = "failed" if result["isError"] else "completed"
        else:
            status = "awaitingApproval" if approval == "pending" else "pending" if raw is None else "streaming"
        fields |= {"toolStatus": status, "approval": "undecided" if approval in (None, "pending") else approval}
        if id in self.outcomes:
            outcome, position = self.outcomes[id]
            fields["outcome"] = self._outcome(outcome, f"{path.rpartition('[')[0]}[{position}]")
        return fields

    def _outcome(self, result: Json, path: str) -> Json:
        output = result["output"]
        text = {"text": content.output_text(result)} if result.get(KEY, {}).get("has_text") else {}
        if result["isError"] or result.get("outputKind") == "execution_denied":
            code = "rejected" if result.get("outputKind") == "execution_denied" else None
            error = values.error({"message": content.output_text(result), "code": code}, "tool")
            return {"isSuccess": False, "error": error} | text
        value = values.shallow(output, f"{path}.output", self.losses)
        return {"isSuccess": True} | content.present(value=value) | strings(text=output) | text


def _call_id(call: Json) -> Any:
    return call.get(KEY, {}).get("id", values.name(call["callId"], call["id"]))


def _attachment(part: Json) -> Json:
    media_type, data = media_type_of(part), base64_of(part)
    family = media_type.partition("/")[0]
    return content.present(
        attachmentId=part["id"],
        name=part.get("name") or part["id"],
        contentType=media_type,
        size=None if data is None else len(data.rstrip("=")) * 3 // 4,
        kind="image" if part["type"] == "image" else family if family in ("image", "audio", "video") else "file",
        status="ready",
        url=part.get("uri"),
        data=data,
    )


def _citation(part: Json) -> Json:
    source = content.present(
        sourceId=values.name(part.get("sourceId"), part["id"]),
        title=part.get("title", part.get("uri")),
        kind="web" if "uri" in part else "document",
        url=part.get("uri"),
    )
    return {"citationId": part["id"], "source": source}
