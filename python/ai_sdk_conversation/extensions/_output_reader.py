"""The way back from the text and the notes of `_output_writer`."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from typing import Any

from .. import ConversationCodec, ConversationException
from .._shared.base64 import decode_any_base64
from .._shared.content import item_as_part
from ._output_writer import Was

_PUNCTUATION = re.compile(r"[\s,:]*")


def parsed(text: str) -> Any:
    """The value of JSON text, of any depth."""
    with suppress(RecursionError):
        return json.loads(text)
    # Each level gathers its keys and values in turn, and is made a dict or a list when it closes.
    levels: list[list[Any]] = [[]]
    decoder, at = json.JSONDecoder(), 0
    while (at := _PUNCTUATION.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        if text[at] in "[{":
            levels.append([])
            at += 1
        elif text[at] in "]}":
            items = levels.pop()
            levels[-1].append(items if text[at] == "]" else dict(zip(items[::2], items[1::2], strict=True)))
            at += 1
        else:
            scalar, at = decoder.raw_decode(text, at)
            levels[-1].append(scalar)
    ((value,),) = levels
    return value


def _part(item: Any) -> Any:
    message = {"id": item["id"] + ".", "role": "tool", "status": "complete", "parts": [item_as_part(item)]}
    return ConversationCodec.decode({"schemaVersion": 1, "id": "-", "messages": [message]}).messages[0].parts[0]


_READERS: dict[str, Callable[[Any], Any]] = {
    Was.BYTES: lambda data: decode_any_base64(data["base64"]),
    Was.FLOAT: lambda text: float(text) if text in ("NaN", "Infinity", "-Infinity") else text,
    Was.INTEGER: lambda text: int(Decimal(text)) if text.lstrip("-").isdigit() else text,
    Was.PART: _part,
    Was.FILE_ITEM: lambda item: decode_any_base64(item["data"]["base64"]),
    Was.TEXT_ITEM: lambda item: item["text"],
}
MISFITS = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError, ConversationException)


def restored(value: Any, notes: list[Any]) -> Any:
    """Undoes the notes in `value`. A place that has changed since, as stripped bytes have, stays as it is."""
    root = [value]
    # The container of each step of the current path, and that step.
    trail: list[tuple[Any, Any]] = [(root, 0)]
    renamed: dict[int, tuple[dict[Any, Any], dict[str, Any]]] = {}
    for shared, steps, was, *details in notes:
        del trail[shared + 1 :]
        for step in steps:
            trail.append((_at(*trail[-1]), step))
        container, step = trail[-1]
        with suppress(*MISFITS):
            if was == Was.KEY and isinstance(container, dict):
                key = tuple(details[0]) if isinstance(details[0], list) else details[0]
                renamed.setdefault(id(container), (container, {}))[1][step] = key
            else:
                container[step] = _READERS[was](container[step])
    for members, keys in renamed.values():
        _rename(members, keys)
    return root[0]


def _at(container: Any, step: Any) -> Any:
    try:
        return container[step]
    except MISFITS:
        return None


def _rename(members: dict[Any, Any], keys: dict[str, Any]) -> None:
    """Gives back the keys in their order. One that would displace another keeps its numbered name."""
    old, taken = dict(members), members.keys() - keys.keys()
    members.clear()
    for name, item in old.items():
        key = keys.get(name, name)
        members[name if name in keys and (key in taken or key in members) else key] = item
