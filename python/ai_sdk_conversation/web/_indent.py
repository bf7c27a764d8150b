"""JSON that is indented, unless it is so deep that the spaces would dwarf it."""

import json
import re
from itertools import accumulate

from .. import Conversation, dumps
from .._shared.text import encoded

_MAX_SPACES_PER_BYTE = 8
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"')
_DEEPER = dict(zip(b"[{,}]", (1, 1, 0, -1, -1), strict=True))
_OTHER = bytes(byte for byte in range(256) if byte not in _DEEPER)


def _is_worth_indenting(compact: bytes) -> bool:
    """Each bracket and comma outside a string begins a line, with two spaces for each level."""
    marks = _STRING.sub(b"", compact).translate(None, _OTHER)
    return 2 * sum(accumulate(map(_DEEPER.__getitem__, marks))) <= _MAX_SPACES_PER_BYTE * len(compact)


def pretty(value: object) -> str:
    """A string as it is, and any other value as JSON."""
    if isinstance(value, str):
        return value
    compact = json.dumps(value, ensure_ascii=False)
    return json.dumps(value, indent=2, ensure_ascii=False) if _is_worth_indenting(encoded(compact)) else compact


def pretty_snapshot(conversation: Conversation) -> bytes:
    compact = dumps(conversation)
    return dumps(conversation, indent=2) if _is_worth_indenting(compact) else compact
