"""What the readers share: errors, unique ids, binding results to calls, and the last step to a conversation."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from typing import Any, TypeGuard

from .. import Conversation, ConversationCodec, ConversationException, ConversationValidationException, dumps
from .._shared.content import Json
from .._shared.packing import collapsed, fits, pack
from ._residue import quotes_source

_BLANK = re.compile(r"[\s\ufeff]*")
_NAMES = {dict: "an object", list: "an array", str: "a string", bool: "a boolean", int: "a number", float: "a number"}


def refusal(path: str, reason: str, code: str = "wrong_format") -> ConversationValidationException:
    return ConversationValidationException.at(path, reason, code)


def expect(value: Any, kinds: type | tuple[type, ...], path: str) -> Any:
    if isinstance(value, kinds):
        return value
    wanted = [_NAMES[kind] for kind in (kinds if isinstance(kinds, tuple) else [kinds]) if kind in _NAMES]
    found = "null or nothing" if value is None else _NAMES.get(type(value), type(value).__name__)
    raise refusal(
        path, f"expected {' or '.join(wanted)}, found {found}", "missing_field" if value is None else "wrong_type"
    )


def objects(value: Any, path: str) -> Iterator[tuple[Json, str]]:
    """Each object of an array that may be absent, with its path."""
    for index, item in enumerate(expect(value, (list, type(None)), path) or ()):
        here = f"{path}[{index}]"
        yield item if isinstance(item, dict) else expect(item, dict, here), here


def chat_record(record: Any) -> tuple[Json, str]:
    """A record that has `messages`, and their path in the source."""
    if isinstance(expect(record, (dict, list), "$"), list):
        return {"messages": record}, "$"
    if "schemaVersion" in record or "conversationId" in record:
        raise refusal("$", "this is a snapshot, ours or Bit's, and not a provider's messages")
    expect(record.get("messages"), list, "$.messages")
    return record, "$.messages"


@contextmanager
def reading() -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise refusal("$", "the record contains itself, or is nested too deeply to read", "too_deep") from None
    except ConversationException:
        raise
    except (TypeError, ValueError) as error:  # from the JSON encoder
        raise refusal("$", str(error), "not_json") from error


def is_id(value: object) -> TypeGuard[str]:
    return isinstance(value, str) and not _BLANK.fullmatch(value)


class Ids:
    """A namespace in which a source's id is kept if it can be."""

    def __init__(self) -> None:
        self._taken: set[str] = set()
        self._suffixes: defaultdict[str, Iterator[int]] = defaultdict(lambda: count(2))

    def take(self, wanted: object, fallback: str) -> str:
        id = stem = wanted if is_id(wanted) else fallback
        while id in self._taken:
            id = f"{stem}~{next(self._suffixes[stem])}"
        self._taken.add(id)
        return id


@dataclass(slots=True)
class _Calls:
    """The calls that go by one name in the source."""

    latest: Json
    open: list[tuple[int, Json]]


class CallBook:
    """Gives calls unique ids, and finds the call that a result answers."""

    def __init__(self) -> None:
        self._ids = Ids()
        self._calls: dict[object, _Calls] = {}
        self._count = count(1)

    def add(self, call: Json, hints: Json, source_id: object, message: int, *, known_as: object = None) -> None:
        call["callId"] = self._ids.take(source_id, f"call-{next(self._count)}")
        if isinstance(source_id, str) and source_id != call["callId"]:
            hints["id"] = source_id
        calls = self._calls.setdefault(known_as or _key(source_id), _Calls(call, []))
        calls.latest = call
        calls.open.append((message, call))

    def answer(self, source_id: object, *, known_as: object = None) -> Json | None:
        """The latest open call of that id, or failing that the latest. Those of one message go in their order."""
        if not (calls := self._calls.get(known_as or _key(source_id))):
            return None
        if not calls.open:
            return calls.latest
        first = len(calls.open) - 1
        while first and calls.open[first - 1][0] == calls.open[-1][0]:
            first -= 1
        return calls.open.pop(first)[1]

    def close(self, source_id: object) -> None:
        """Notes that the call just added came with its result."""
        self._calls[_key(source_id)].open.pop()


def _key(source_id: object) -> str:
    return source_id if isinstance(source_id, str) else ""


def numbered(parts: list[Json], message_id: str) -> list[Json]:
    return [{"id": f"{message_id}.{number}", **part} for number, part in enumerate(parts, 1)]


def seal(message: Json, key: str, path: str) -> Json:
    """Makes what a message and its parts hold of the source fit in a snapshot."""
    try:
        for part in message["parts"]:
            _seal_part(part, key)
        if quotes_source(message[key]):
            message[key] = pack(message[key])
    except ConversationException as error:
        raise refusal(path, error.reason, error.code) from None
    return message


def _seal_part(part: Json, key: str) -> None:
    if not part.get(key):
        part.pop(key, None)
    elif quotes_source(part[key]):
        part[key] = pack(part[key])
    if part["type"] == "tool_result":
        output = part["output"]
        if not isinstance(output, str) or output.startswith("data:"):
            part["output"] = pack(output)
            if isinstance(output, str) and not isinstance(part["output"], str):
                del part["outputKind"]
    elif "raw" in part or part["type"].startswith("x-"):
        content = "raw" if "raw" in part else "data"
        part[content] = pack(part[content])
        # An unknown part is one tree, hints and all.
        for field in (key, content):
            if field in part and not fits(part):
                part[field] = collapsed(part[field])


def finish(wire: Json, id: str | None) -> Conversation:
    """Without an id, a conversation gets one that follows from its content."""
    conversation = ConversationCodec.decode({**wire, "schemaVersion": 1, "id": "-" if id is None else id})
    return conversation.replace(id=content_id(dumps(conversation))) if id is None else conversation


def content_id(content: bytes) -> str:
    return f"conv-{hashlib.sha256(content).hexdigest()[:24]}"


def own_id(record: Json, id: str | None, key: str = "id") -> str | None:
    return id if id is not None or not is_id(record.get(key)) else record[key]
