"""The forms in which one snapshot can reach a library."""

import json
from enum import StrEnum
from typing import Any


class Spelling(StrEnum):
    AS_IS = "as is"  # a built-in workload is the bytes that we write
    JSONB = "jsonb"
    JSON_DUMPS = "json.dumps"
    STR = "str"  # the bytes as they are, decoded anew for each call


def _in_jsonb_order(members: list[tuple[str, Any]]) -> dict[str, Any]:
    """PostgreSQL sorts an object's keys by their length in bytes, and then by the bytes."""
    return dict(sorted(members, key=lambda member: (len(key := member[0].encode()), key)))


def respell(document: bytes, spelling: Spelling) -> bytes:
    match spelling:
        case Spelling.JSONB:
            return json.dumps(json.loads(document, object_pairs_hook=_in_jsonb_order), ensure_ascii=False).encode()
        case Spelling.JSON_DUMPS:
            return json.dumps(json.loads(document)).encode()
    return document
