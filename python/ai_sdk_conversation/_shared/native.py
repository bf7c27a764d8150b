"""The core's private functions, under the names by which the other packages use them."""

import hashlib

from .. import Conversation, _core

__all__ = [
    "MAX_EXPONENT",
    "MAX_TREE_DEPTH",
    "MAX_TREE_NODES",
    "Found",
    "Record",
    "Sieve",
    "apply_edits",
    "changed_messages",
    "digest",
    "fresh_part",
    "json_of",
    "next_user_text",
    "open_calls",
    "path_of",
    "place_of",
    "places_of_approval",
    "places_of_call",
]

Record = _core._Record
"""A conversation, a message, a part or a file's data."""

Sieve = _core._Sieve
"""Picks the strings under some keys, and the strings and keys whose canonical JSON holds a needle in any case."""

Found = _core._Found
"""A string that a Sieve picked."""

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


def digest(conversation: Conversation) -> bytes:
    """The hash of a conversation's canonical bytes. Stores keep it, so the rule may never change."""
    return hashlib.sha256(_core._chain(conversation) + json_of(conversation)).digest()
