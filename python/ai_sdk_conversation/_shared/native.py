"""The core's private functions, under the names by which the other packages use them."""

import hashlib
from typing import Any, Protocol

from .. import Conversation, _core

Record = _core._Record
"""A conversation, a message, a part or a file's data."""

Sieve = _core._Sieve
"""Picks the strings under some keys, and the strings and keys whose canonical JSON holds a needle in any case."""

Found = _core._Found
"""A string that a Sieve picked."""

Search = _core._Search
"""Finds plain text in any letter case, where `grep` would."""

Match = _core._Match

Redactor = _core._Redactor
"""Compiled kinds and patterns."""

MAX_EXPONENT = _core._MAX_EXPONENT
MAX_TREE_DEPTH = _core._MAX_TREE_DEPTH
MAX_TREE_NODES = _core._MAX_TREE_NODES

json_of = _core._json
"""The canonical JSON of a JSON value or a record. A conversation's messages are left out."""

path_of = _core._path
"""A path such as `$.a[0]`, from its keys and indexes."""

changed_messages = _core._changed_messages
"""The index and JSON of each message that an older version does not have in the same place."""

fresh_part = _core._fresh_part
"""A new view of the part at a message and part index, where `messages` and `parts` give the one that is kept."""

open_calls = _core._open_calls
"""The call ids that have no final result, oldest first."""

place_of = _core._place_of
"""The index of the message that has or holds an id, and that of the part or else None. None if nothing has it."""

places_of_call = _core._places_of_call
"""The message and part indexes of the call with a call id, if any, then of its approvals and results."""

places_of_approval = _core._places_of_approval
"""The message and part indexes of the approvals with an `approval_id`."""

apply_edits = _core._edited
next_user_text = _core._next_user_text

FORMAT_NAMES = _core._FORMATS
PACKED_MARK = _core._PACKED_MARK

detect = _core._detect
exported = _core._export
imported = _core._import

kept_defects = _core._kept_defects
"""What imported messages keep against their provider's rules."""

unpacked = _core._unpacked
"""The value that an import packed to fit into a tree."""

sniffed = _core._sniffed
"""The media type of the usual kinds of file, from their first bytes."""

declares_base64 = _core._declares_base64
"""Whether the string under a key of another program's object is base64, given the key of that object too."""


class Model(Protocol):
    """An SDK's pydantic object."""

    def model_dump(self, *args: Any, **options: Any) -> Any: ...


def digest(conversation: Conversation) -> bytes:
    """The hash of a conversation's canonical bytes. Stores keep it, so the rule may never change."""
    return hashlib.sha256(_core._chain(conversation) + json_of(conversation)).digest()
