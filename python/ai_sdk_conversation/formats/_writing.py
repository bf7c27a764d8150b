"""What the writers share: opening a conversation's hints, and reporting what a format cannot hold."""

import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeAlias

from .. import Conversation, ConversationCodec, ConversationException
from .._shared.content import STORED, STRIPPED, Json, media_type_of
from .._shared.native import path_of
from .._shared.outputs import OUTPUT_MARK, with_files_attached
from .._shared.packing import unpack
from .._shared.places import Place, Role, walk
from .._shared.stand_ins import BLOB_MARK, REDACTED_URI, STAND_INS, stand_ins_at
from .._shared.text import quoted
from ._residue import added_keys

KEYS = ("x-bit", "x-openai", "x-anthropic")
"""The extension fields in which each format keeps its hints."""
HELD = ("text", "uri", "data", "mimeType", "provider", "raw")
"""The fields that any format holds of a part, if it holds the part."""
HELD_OF_RESULT = ("callId", "output", "outputKind", "isError", "toolName", "executionDeniedReason")
_PACKED = {"tool_result": "output", "opaque": "raw", "x-artifact": "data", "x-agent-run": "data"}


@dataclass(frozen=True, slots=True)
class Loss:
    """Something in a conversation that the format being written cannot hold."""

    path: str
    message: str

    def __str__(self) -> str:
        return f"{self.path}: {self.message}"


class LossWarning(UserWarning):
    """A Loss, where no `on_loss` takes it."""


OnLoss: TypeAlias = Callable[[Loss], object]


class Losses:
    """Collects losses. A reader renders too, to see what is missing, and just does not look at these."""

    def __init__(self, format: str) -> None:
        self.format = format
        self.key = f"x-{format}"
        self.found: list[Loss] = []
        self._calls: set[str] = set()

    def add(self, path: str, what: str) -> None:
        self.found.append(Loss(path, f"the {self.format} format has no place for {what}"))

    def part(self, part: Json, path: str, where: str = "") -> None:
        self.add(path, f"this {quoted(part['type'])} part{where}")
        if part["type"] == "tool_call":
            self._calls.add(part["callId"])

    def with_their_calls(self, run: list[tuple[Json, str]]) -> Iterator[tuple[Json, str]]:
        """The parts, less any result whose call was lost: a provider would refuse it."""
        for part, path in run:
            if is_result(part) and part["callId"] in self._calls:
                self.part(part, path, " without its call")
            else:
                yield part, path

    def field(self, path: str, key: str, what: str = "this field") -> None:
        self.add(path + path_of([key])[1:], what)

    def rest(self, record: Json, path: str, held: Collection[str]) -> None:
        """Reports each field of a record that is not among those `held`."""
        for key, value in record.items():
            if key in held or key in ("id", "type", self.key, OUTPUT_MARK, BLOB_MARK) or value is False:
                continue
            if key not in KEYS:
                self.field(path, key)
            elif fields := added_keys(value):
                self.field(path, key, f"the {key[2:]} format's own {', '.join(map(quoted, fields[:8]))}")


@contextmanager
def writing(
    conversation: Conversation, format: str, on_loss: OnLoss | None, *, is_for_model: bool = False
) -> Iterator[tuple[Json, Losses]]:
    """Yields the conversation's wire form with all that was packed opened, and afterwards reports the losses.

    A model gets the bytes in a result of `tool_result` as files.
    """
    wire, losses = ConversationCodec.encode(conversation), Losses(format)
    try:
        _report_stand_ins(conversation, losses, is_for_model)
        _open(wire, "x-artifacts", "x-agent-runs")
        for number, message in enumerate(wire["messages"]):
            _open(message)
            for position, part in enumerate(message["parts"]):
                if is_result(part) and OUTPUT_MARK in part:
                    if is_for_model and part.get("outputKind") != "content":
                        part |= with_files_attached(conversation.messages[number].parts[position])
                    _open(part)
                else:
                    _open(part, _PACKED.get(part["type"], ""))
        yield wire, losses
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
        # The codec does not look inside extension fields, so anything can be there.
        reason = f"the fields that an import left in this conversation are damaged ({type(error).__name__})"
        raise ConversationException.at("$", reason, "damaged_import") from error
    for loss in losses.found:
        if on_loss:
            on_loss(loss)
        else:
            warnings.warn(str(loss), LossWarning, stacklevel=4)


def _open(record: Json, *fields: str) -> None:
    for field in (*KEYS, *fields):
        if record.get(field):
            record[field] = unpack(record[field])


def _report_stand_ins(conversation: Conversation, losses: Losses, writes_items: bool) -> None:
    """Reports each record with a URI of ours, unless that is a whole file's: a writer then reports the file."""
    for holding in walk(conversation, STAND_INS):
        has_items = writes_items and getattr(holding.owner, "output_kind", None) == "content"
        inside = (place for place in holding.places if not _is_of_file(place, has_items))
        if any(any(stand_ins_at(place)) for place in inside):
            losses.add(path_of(holding.path), "bytes that were stripped or externalized")


def _is_of_file(place: Place, has_items: bool) -> bool:
    match place.path:
        case ("output", int(), "data", "url"):
            return has_items
    return place.role is Role.FILE_URI


def lost_item(result: Json, item: Json) -> list[Json]:
    """The text block that tells a model of a file in a result of `tool_result` which it cannot be sent."""
    note = f"[left out: {item.get('name') or item['type']}, {media_type_of(item)}]"
    return [{"type": "text", "text": note}] if OUTPUT_MARK in result else []


def parts_of(message: Json, path: str) -> Iterator[tuple[Json, str]]:
    return ((part, f"{path}.parts[{position}]") for position, part in enumerate(message["parts"]))


def messages_of(wire: Json) -> Iterator[tuple[Json, str]]:
    return ((message, f"$.messages[{number}]") for number, message in enumerate(wire["messages"]))


def calls_of(wire: Json) -> dict[str, Json]:
    parts = (part for message in wire["messages"] for part in message["parts"])
    return {part["callId"]: part for part in parts if part["type"] == "tool_call"}


def runs_of(message: Json, path: str, losses: Losses) -> list[list[tuple[Json, str]]]:
    """The parts that a provider's history can hold, split where results begin or end.

    We let calls and their results share a message, and providers do not.
    """
    losses.rest(message, path, ("role", "parts", "status") if message["status"] == "complete" else ("role", "parts"))
    runs: list[list[tuple[Json, str]]] = []
    for part, here in parts_of(message, path):
        if part["type"] == "approval" or (is_result(part) and part.get("preliminary")):
            losses.part(part, here)
        elif runs and is_result(runs[-1][0][0]) == is_result(part):
            runs[-1].append((part, here))
        else:
            runs.append([(part, here)])
    return runs


def is_result(part: Json) -> bool:
    return bool(part["type"] == "tool_result")


def is_stand_in(part: Json) -> bool:
    """Whether the bytes of a file, or of redacted reasoning, were stripped or externalized."""
    if part["type"] == "redacted_reasoning":
        return REDACTED_URI in part["data"] and not part["data"]["base64"]
    return str(part.get("uri")).startswith((STORED, STRIPPED))
