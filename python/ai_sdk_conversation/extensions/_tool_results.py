"""A result from whatever a tool returned, and the way back.

The output is plain JSON. What it takes to read it back is outside it, in an extension field that no tool can write:

    {"x-output": {"version": 1, "notes": "[[0,[\\"depth\\"],\\"float\\"]]"}, "output": {"depth": "NaN"}, ...}
"""

import json
import logging
from contextlib import suppress
from typing import Any

from .. import ConversationException, FilePart, ImagePart, TextPart, ToolCallPart, ToolResultPart, thaw
from .._shared.content import STORED
from .._shared.edits import with_member
from .._shared.native import MAX_TREE_DEPTH, MAX_TREE_NODES, PACKED_MARK, Sieve
from .._shared.outputs import IS_JSON_TEXT, OUTPUT_MARK
from .._shared.payloads import BYTES, payloads_at
from .._shared.places import places_in
from ._output_reader import MISFITS, parsed, restored
from ._output_writer import Writer, as_item

_log = logging.getLogger("ai_sdk_conversation.extensions")

_VERSION = 1
_CONTENT = (TextPart, ImagePart, FilePart, bytes, bytearray, memoryview)
_LOOK_ALIKES = Sieve(keys=(), needles=(STORED, PACKED_MARK))


def tool_result(call: ToolCallPart, value: object, *, id: str, is_error: bool = False) -> ToolResultPart:
    """Return the result of `call` for whatever its tool returned. No value makes this raise.

    Bytes, images and files become data, rows and models become objects, and what is too large for a tree becomes JSON
    text. What JSON has no form for is kept as its description, and logged. `tool_output` reads the value back.
    """
    if not isinstance(call, ToolCallPart):
        raise TypeError(f"expected a ToolCallPart, found {type(call).__name__}")
    blank = ToolResultPart(id=id, call_id=call.call_id, tool_name=call.name, output=None, is_error=is_error)
    items, writer = _content_items(value), Writer()
    text = writer.text_of(value if items is None else items)
    mark: dict[str, Any] = {}
    if writer.notes:
        mark["notes"] = json.dumps(writer.notes, separators=(",", ":"))
    if items is not None and isinstance(value, _CONTENT):
        mark["isSingle"] = True
    if writer.described:
        mark["isDescribed"] = True
        _log.warning("the result of %r has only a description of: %s", call.name, "; ".join(sorted(writer.described)))

    result = None
    if writer.values <= MAX_TREE_NODES and writer.depth <= MAX_TREE_DEPTH + 1:
        with suppress(
            ConversationException
        ):  # the counts leave out some of what is inside rows, data objects and parts
            result = _with_output(blank, json.loads(text), is_content=items is not None)
    if result is None:
        result, mark[IS_JSON_TEXT] = _with_output(blank, text, is_content=False), True
        _log.warning("the result of %r is too large for a tree, and is kept as JSON text", call.name)
    is_plain = not mark and not _could_mislead(result)
    return result if is_plain else with_member(result, OUTPUT_MARK, {"version": _VERSION} | mark)


def _content_items(value: Any) -> list[Any] | None:
    """The items of a value that is for a model to look at: a part or bytes, or a list of those and of strings."""
    with suppress(Exception):  # the writer deals with whatever refuses to be read
        items = value if type(value) in (list, tuple) else [value]
        if all(isinstance(item, (str, *_CONTENT)) for item in items) and any(isinstance(x, _CONTENT) for x in items):
            return [as_item(item, number) for number, item in enumerate(items)]
    return None


def _with_output(blank: ToolResultPart, output: Any, *, is_content: bool) -> ToolResultPart:
    kind = f"{'error_' if blank.is_error else ''}{'text' if isinstance(output, str) else 'json'}"
    return blank.replace(output=output, output_kind="content" if is_content else kind)


def _could_mislead(result: ToolResultPart) -> bool:
    """Whether the output has what looks like a mark of ours, or is a text that a model should get as a file."""
    places = places_in(result, BYTES) if isinstance(result.output, str) else ()
    return bool(_LOOK_ALIKES.strings(result)) or any(each.is_whole for place in places for each in payloads_at(place))


def tool_output(part: ToolResultPart) -> Any:
    """Return the value that `tool_result` was given, as plain values, bytes and parts.

    The output of any other result is returned as it is, whatever it looks like. Bytes that were externalized or
    stripped stay the URIs that stand in for them.
    """
    if not isinstance(part, ToolResultPart):
        raise TypeError(f"expected a ToolResultPart, found {type(part).__name__}")
    mark = part.extra.get(OUTPUT_MARK)
    if isinstance(mark, dict) and mark.get("version") == _VERSION:
        with suppress(*MISFITS):  # an app has replaced the output or the mark
            output: Any = thaw(part.output)
            value = restored(parsed(output) if mark.get(IS_JSON_TEXT) else output, json.loads(mark.get("notes", "[]")))
            return value[0] if mark.get("isSingle") and isinstance(value, list) and len(value) == 1 else value
    return thaw(part.output)
