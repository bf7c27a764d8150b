"""Seeded changes to a record."""

import copy
import json

from tests.formats.shapes import BASE64, URL
from tests.formats.support import SAMPLES
from tests.strategies import containers
from tests.support import nested

ODD = [
    *(None, True, False, 0, 1, -1, 1.0, -0.0, 1e300, 2**70, 10**400, float("inf"), [], {}, [None], [{}], [[]]),
    *("", " ", "\ufeff", "\ud83d", "\x00", "m1", "m1.1", "call-1", "call_0~2", "{}", "[]", "NaN", '{"a":1e999}'),
    *('{"a":"\\ud83d"}', '{"a":1,"a":2}', "2026-01-01T00:00:00Z", "0001-01-01T00:00:00+14:00"),
    *("tool", "function", "system", "user", "custom", "base64", "text", "opaque", "image", "file", "tool_result"),
    *(URL, "data:;base64,", "data:a;base64,!", "data:,a", "QQ", "QR==", "-_-_", "QU\nJD", "QQ==QQ==", "é"),
    *("aiconv-stripped:sha256:0", "aiconv-blob:sha256:0"),
    *({"x-was": None, "json": "1", "data": []}, {"x-was": 0}, {"x-was": "", "kind": "base64", "base64": "QQ=="}),
    *({"kind": "bytes", "base64": BASE64}, {"~": {"data": ["0", "QQ"]}}, {"+": 1}),
    *(nested(54), nested(62), nested(70, URL), {"a": nested(62)}),
]
HUGE = [[0] * 9_975, [0] * 6_000, {"a": [URL, *range(10_000)]}]
KEYS = ["x-was", "x-bit", "x-openai", "x-anthropic", "+", "-", "~", ".", "as", "slot", "id", "raw", "data", "\ud83d"]


def members(value):
    return [(each, key) for each in containers(value) for key in (each if isinstance(each, dict) else range(len(each)))]


NAMES = sorted({key for _, record in SAMPLES.values() for _, key in members(record) if isinstance(key, str)})


def mutated(record, random, *, is_gentle=False):
    """A gentle change keeps to the types that the providers' SDKs demand."""
    record = json.loads(json.dumps(record))
    places = members(record)
    for _ in range(random.choice([1, 1, 2, 4, 8])):
        (owner, key), (other, other_key) = random.choice(places), random.choice(places)
        namesakes = [each[name] for each, name in places if name == key and holds(each, name)]
        nearby = [other[other_key]] if holds(other, other_key) else [None]
        (pool,) = random.choices([ODD, HUGE, namesakes or ODD, nearby], [60, 1, 25, 14])
        value, action = copy.deepcopy(random.choice(pool)), random.choice(["drop", "set", "set", "add"])
        if is_gentle and not _is_gentle(owner, key, action, value):
            continue
        if action == "add" and isinstance(owner, dict):
            owner[random.choice(random.choice([KEYS, NAMES]))] = value
        elif action == "add":
            owner.insert(key, value)
        elif holds(owner, key) and action == "set":
            owner[key] = value
        elif holds(owner, key):
            del owner[key]
    return record


def _is_gentle(owner, key, action, value):
    if isinstance(owner, list):
        return action == "drop"
    is_same_type = holds(owner, key) and isinstance(owner[key], str) and isinstance(value, str)
    return action == "set" and is_same_type and key not in ("type", "format")


def holds(owner, key):
    return key in owner if isinstance(owner, dict) else key < len(owner)
