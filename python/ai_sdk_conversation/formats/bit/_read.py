"""Bit's snapshots as ours."""

from typing import Any

from ... import Conversation
from ..._shared.calls import RAW_INPUT
from ..._shared.content import UNKNOWN_TYPE, Json, object_or_empty, opaque, strings, text_or
from ..._shared.packing import collapsed, fits, pack
from .. import _content as content
from .._reading import CallBook, Ids, content_id, expect, finish, is_id, objects, own_id, reading, seal
from .._residue import difference
from .._writing import Losses
from . import _values as values
from . import _work as work
from ._values import KEY
from ._write import Writer, render_head

_ROLES = {"": "user", "user": "user", "system": "system", "developer": "system", "tool": "tool"}
_STATUSES = {"draft": "pending", "cancelled": "interrupted"}


def read(record: dict[str, Any], *, id: str | None = None) -> Conversation:
    """Return a parsed Bit snapshot as a conversation. Nothing is cancelled or repaired on the way.

    Without `id` it has the snapshot's own. Raises a ConversationException, with a path in the snapshot, if it is not
    of this format.
    """
    expect(expect(record, dict, "$").get("conversationId"), str, "$.conversationId")
    with reading():
        reader = _Reader(record)
        sources = list(objects(record.get("messages"), "$.messages"))
        messages = [reader.message(source, number, path) for number, (source, path) in enumerate(sources, 1)]
        for message, (source, path) in zip(messages, sources, strict=True):
            reader.keep_the_rest(message, source, path)
        own = own_id(record, id, "conversationId")
        if own is None:
            own = content_id(content.compact(record).encode("utf-8", "surrogatepass"))
        wire = reader.head(record, own, messages)
        for message, (_, path) in zip(messages, sources, strict=True):
            seal(message, KEY, path)
        return finish(wire, own)


class _Reader:
    def __init__(self, record: Json) -> None:
        self.ids, self.book, self.losses = Ids(), CallBook(), Losses("bit")
        self.writer = Writer(self.losses)
        self.sources: dict[str, Json] = {}
        """By the id of a part, the object that it was made from."""
        self.artifacts = _by_id(record, "artifacts", "artifactId")
        self.runs = _by_id(record, "runs", "runId")
        self.unplaced_runs = dict(self.runs)
        self.unplaced_versions: dict[tuple[str, object], list[Json]] = {}
        for id, artifact in self.artifacts.items():
            for version in work.versions_of(artifact):
                self.unplaced_versions.setdefault((id, version["version"]), []).append(version)

    def message(self, source: Json, number: int, path: str) -> Json:
        id = self.ids.take(expect(source.get("messageId"), str, f"{path}.messageId"), f"m{number}")
        role = (expect(source.get("role"), (str, type(None)), f"{path}.role") or "").strip().lower()
        status = values.choice(source.get("status"), values.MESSAGE_STATUSES, "complete")
        parts: list[Json] = []
        for part, here in objects(source.get("parts"), f"{path}.parts"):
            expect(part.get("kind"), str, f"{here}.kind")
            made = self._parts(part, number) or [opaque("bit", part)]
            parts += self._named(made, part, expect(part.get("partId"), str, f"{here}.partId"), id)
        for slot, key, make in (("attachments", "attachmentId", _attachment), ("citations", "citationId", _citation)):
            for item, _ in objects(source.get(slot), f"{path}.{slot}"):
                made = [(make(item) or opaque("bit", item)) | {KEY: {"slot": slot}}]
                parts += self._named(made, item, item.get(key), id)
        if run := self.unplaced_runs.pop(text_or(source.get("runId"), ""), None):
            parts.append({"id": self.ids.take(None, f"{id}.run"), "type": work.RUN, "data": self._run(run)})
        message = {"id": id, "role": _ROLES.get(role, "assistant"), "status": _STATUSES.get(status, status)}
        return message | {"metadata": _metadata(source), "parts": parts, KEY: {}}

    def _run(self, source: Json) -> Json:
        run = work.render_run(source, "", self.losses)
        return {key: value for key, value in run.items() if (key, value) != ("startedAt", values.NO_TIME)}

    def _named(self, parts: list[Json], source: Json, wanted: object, message_id: str) -> list[Json]:
        """Gives ids to the parts made from one object. The first stands for it."""
        first, *others = parts
        first["id"] = self.ids.take(wanted, f"{message_id}.part")
        self.sources[first["id"]] = source
        for part in others:
            part["id"] = self.ids.take(None, f"{first['id']}.{part['type']}")
        return parts

    def _parts(self, source: Json, number: int) -> list[Json] | None:
        part: Json | None = None
        match source:
            case {"kind": "text" | "markdown" | "code"}:
                part = {"type": "text", "text": text_or(source.get("text"), "")}
            case {"kind": "reasoning"}:
                part = {"type": "reasoning", "text": text_or(source.get("text"), "")}
                part |= strings(signature=source.get("signature"))
            case {"kind": "image", "url": str(url)} if url:
                part = {"type": "image", **content.located(url)}
            case {"kind": "file", "attachment": dict(attachment)}:
                part = _attachment(attachment, may_be_image=False)
            case {"kind": "citation", "citation": dict(citation)}:
                part = _citation(citation)
            case {"kind": "tool-call", "toolCallId": str(), "toolName": str()}:
                return self._call(source, number)
            case {"kind": "tool-result", "outcome": dict(outcome)} if call := self.book.answer(
                source.get("toolCallId")
            ):
                part = _result(outcome, call["callId"]) | strings(toolName=source.get("toolName"))
                part[KEY]["slot"] = "parts"
            case {"kind": "artifact", "artifactId": str(id)} if is_id(id) and id in self.artifacts:
                wanted = source.get("artifactVersion", self.artifacts[id].get("version", 1))
                if versions := self.unplaced_versions.get((id, values.whole(wanted))):
                    part = {"type": work.ARTIFACT, "data": versions.pop()}
        return [part] if part else None

    def _call(self, source: Json, number: int) -> list[Json]:
        hints: Json = {}
        call: Json = {"type": "tool_call", "name": text_or(source["toolName"], "unnamed"), KEY: hints}
        if source.get("arguments") is not None:
            call |= content.arguments_fields(source["arguments"])
            if RAW_INPUT in call:
                hints["is_raw"] = True
            elif isinstance(source.get("rawArguments"), str):
                hints["has_text"] = True
        else:
            raw = source.get("rawArguments")
            call |= content.incomplete(raw) if isinstance(raw, str) else {"arguments": {}}
        self.book.add(call, hints, source["toolCallId"], number)
        parts: list[Json] = [call]
        decision = values.choice(source.get("approval"), values.APPROVALS, "undecided")
        is_waiting = values.choice(source.get("toolStatus"), values.TOOL_STATUSES, "") == "awaitingApproval"
        if decision != "undecided" or is_waiting:
            status = {"undecided": "pending", "approvedAlways": "approved"}.get(decision, decision)
            parts.append({"type": "approval", "callId": call["callId"], "status": status, "toolName": call["name"]})
        if isinstance(outcome := source.get("outcome"), dict):
            self.book.close(source["toolCallId"])
            parts.append(_result(outcome, call["callId"]))
        return parts

    def keep_the_rest(self, message: Json, source: Json, path: str) -> None:
        self.writer.note(message)
        for part in message["parts"]:
            if (origin := self.sources.get(part["id"])) is None:
                continue
            if (rendered := self.writer.part(part, path)) is None:
                kept = {"id": part["id"], KEY: part.get(KEY, {})} | opaque("bit", origin)
                part.clear()
                part |= kept
            elif residue := difference(rendered, origin):
                part.setdefault(KEY, {}).update(residue)
        message[KEY] |= difference(self.writer.message(message, path), source)

    def head(self, record: Json, id: str, messages: list[Json]) -> Json:
        metadata = values.texts(record, "title") | values.known_times(record, "createdAt", "updatedAt")
        hints: Json = {"has_surrogates": True} if values.SURROGATE.search(content.compact(record)) else {}
        unplaced = {
            work.ARTIFACTS: [version for versions in self.unplaced_versions.values() for version in versions],
            work.RUNS: list(map(self._run, self.unplaced_runs.values())),
        }
        own: Json = {KEY: hints} | {field: items for field, items in unplaced.items() if items}
        wire = own | {"id": id, "metadata": metadata, "messages": messages}
        written = record.get("messages") or []
        rendered = render_head(wire, written, self.losses)
        hints["artifacts"] = work.residues(rendered["artifacts"], self.artifacts, "artifactId")
        hints["runs"] = work.residues(rendered["runs"], self.runs, "runId")
        hints |= difference(render_head(wire, written, self.losses), record)
        own = {field: pack(value) for field, value in own.items()}
        # The extension fields of a conversation are one tree together. The hints, which only we read, give way first.
        for field in own:
            if not fits(own):
                own[field] = collapsed(own[field])
        return wire | own


def _by_id(record: Json, name: str, key: str) -> dict[str, Json]:
    """Of several with one id the first counts, as in Bit."""
    found: dict[str, Json] = {}
    for item, path in objects(record.get(name), f"$.{name}"):
        found.setdefault(expect(item.get(key), str, f"{path}.{key}"), item)
    return found


def _metadata(message: Json) -> Json:
    generation = object_or_empty(message.get("metadata"))
    feedback = values.choice(message.get("feedback"), values.FEEDBACK, "none")
    return values.known_times(message, "createdAt") | content.present(
        model=text_or(generation.get("modelId"), "") or None,
        usage=values.usage(generation.get("usage")) or None,
        feedback=None if feedback == "none" else feedback,
        error=values.error(message.get("error")),
    )


def _attachment(attachment: Json, *, may_be_image: bool = True) -> Json | None:
    data, url = content.inline_data(attachment.get("data")), text_or(attachment.get("url"), "")
    if not data and (not url or url.startswith("data:")):
        return None
    part = {"mimeType": text_or(attachment.get("contentType"), UNKNOWN_TYPE)} | (
        {"data": data} if data else {"uri": url}
    )
    if may_be_image and attachment.get("kind") == "image":
        return {"type": "image"} | part
    return {"type": "file"} | part | strings(name=attachment.get("name"))


def _citation(citation: Json) -> Json | None:
    source = object_or_empty(citation.get("source"))
    named = strings(sourceId=source.get("sourceId"), title=source.get("title"))
    if is_id(url := source.get("url")):
        return {"type": "source", "uri": url} | named
    return {"type": "source-document", "mediaType": UNKNOWN_TYPE} | named if named.get("title") else None


def _result(outcome: Json, call_id: str) -> Json:
    result: Json = {"type": "tool_result", "callId": call_id, "isError": outcome.get("isSuccess") is not True}
    result[KEY] = {"has_text": True} if isinstance(outcome.get("text"), str) else {}
    if not result["isError"]:
        output = outcome.get("text") if outcome.get("value") is None else outcome["value"]
        return result | {"output": output, "outputKind": "text" if isinstance(output, str) else "json"}
    error = object_or_empty(outcome.get("error"))
    message = text_or(error.get("message"), "")
    if error.get("code") == "rejected":
        return result | {"output": None, "outputKind": "execution_denied", "executionDeniedReason": message}
    return result | {"output": message, "outputKind": "error_text"}
