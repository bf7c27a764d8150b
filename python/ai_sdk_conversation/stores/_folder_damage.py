"""Whose a file is that does not load: a damaged thread's, which may be replaced on purpose, or someone else's.

trip.json    {"schemaVersion":1,"id":"trip","mess      certainly trip: its name and its text agree
trip.json    (zeros)                                   certainly trip: there is nothing to lose
copy.json    {"schemaVersion":1,"id":"trip","mess      perhaps trip; certainly, if the store had dated it as trip
trip.json    [{"schemaVersion":1,"id":"trip",...       an archive, and no thread
"""

import json
import re
from contextlib import suppress
from typing import NamedTuple

from .. import SCHEMA_VERSION
from ._folder_names import safe_name

_SPACE = r"[ \t\r\n]*"
_BEFORE_KEY, _BEFORE_VALUE = re.compile(rf'{_SPACE}[{{,]{_SPACE}(?=")'), re.compile(rf"{_SPACE}:{_SPACE}")
_END = re.compile(rf"{_SPACE}}}{_SPACE}\Z")
_ARCHIVE_START = re.compile(rf"{_SPACE}\[|\x1f\ufffd|\(\ufffd/\ufffd")  # an array, gzip or zstd
_NEXT_RECORD = re.compile(rf'\n{{{_SPACE}"\w|}}{_SPACE}{{{_SPACE}"\w')
_SIGN_OF_MESSAGES = re.compile(rf'"(?:messages|role|parts)"{_SPACE}:')


class Claim(NamedTuple):
    key: str | None
    """The safe name of the id that the file may hold."""
    is_certain: bool
    id: str | None = None
    """The id that its text gives."""


def claim_of(name: str, content: bytes, dated_as: str | None) -> Claim:
    """`dated_as` is the key of the thread that the store last knew to be in a file of this name."""
    stem = name.removesuffix(".json")
    text = content.decode("utf-8-sig", "replace")
    if not text.strip("\0 \t\r\n"):
        return Claim(dated_as or stem, True)
    if text.strip() in ("{}", "[]"):
        return Claim(dated_as or stem, dated_as is not None)
    if _ARCHIVE_START.match(text) or _NEXT_RECORD.search(text):
        return Claim(dated_as, False)
    members, is_whole = _members(text)
    id, version = members.get("id"), members.get("schemaVersion")
    said = safe_name(id) if isinstance(id, str) else None
    is_newer = type(version) is int and version > SCHEMA_VERSION
    is_snapshot = "schemaVersion" in members and ("messages" in members or is_newer or not is_whole)
    if said and (said == dated_as or is_snapshot):
        return Claim(said, said in (dated_as, stem), str(id))
    if is_whole and not is_snapshot:
        return Claim(dated_as or (said if "schemaVersion" in members else None), False)
    return Claim(dated_as or stem, dated_as is not None)


def is_other_json(content: bytes) -> bool:
    """Whether this is whole JSON with no sign of a conversation in any format, as a `package.json` is."""
    try:
        json.loads(text := content.decode("utf-8-sig"))
    except (ValueError, RecursionError):
        return False
    return not _SIGN_OF_MESSAGES.search(text)


def _members(text: str) -> tuple[dict[str, object], bool]:
    """The members of the outermost object as far as they can be read, and whether that was to its end."""
    members: dict[str, object] = {}
    decode, at = json.JSONDecoder().raw_decode, 0
    with suppress(ValueError, RecursionError):
        while before_key := _BEFORE_KEY.match(text, at):
            key, at = decode(text, before_key.end())
            if not (before_value := _BEFORE_VALUE.match(text, at)):
                break
            members[key], at = decode(text, before_value.end())
    return members, bool(members and _END.match(text, at))
