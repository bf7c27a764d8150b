"""Any record either comes back exactly, or is refused with a place in it."""

import copy
import json
import re
from random import Random

import pytest
from hypothesis import given, settings

import ai_sdk_conversation as api
from ai_sdk_conversation import blobs, formats
from tests.formats.support import BASE64, FORMATS, SAMPLES, URL, calling, exported, function, round_trip, spelled, turn
from tests.strategies import containers, randoms
from tests.support import nested, refused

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


def mutated(record, random):
    record = json.loads(json.dumps(record))
    places = members(record)
    for _ in range(random.choice([1, 1, 2, 4, 8])):
        (owner, key), (other, other_key) = random.choice(places), random.choice(places)
        namesakes = [each[name] for each, name in places if name == key and holds(each, name)]
        nearby = [other[other_key]] if holds(other, other_key) else [None]
        (pool,) = random.choices([ODD, HUGE, namesakes or ODD, nearby], [60, 1, 25, 14])
        value, action = copy.deepcopy(random.choice(pool)), random.choice(["drop", "set", "set", "add"])
        if action == "add" and isinstance(owner, dict):
            owner[random.choice(random.choice([KEYS, NAMES]))] = value
        elif action == "add":
            owner.insert(key, value)
        elif holds(owner, key) and action == "set":
            owner[key] = value
        elif holds(owner, key):
            del owner[key]
    return record


def holds(owner, key):
    return key in owner if isinstance(owner, dict) else key < len(owner)


def assert_is_a_place_in(record, path):
    """Its last step may be what is missing."""
    steps = [name or int(index) for name, index in re.findall(r"\.(\w+)|\[(\d+)]", path)]
    for step in steps[:-1]:
        assert holds(record, step), path
        record = record[step]


def check(format, record):
    before = spelled(record)
    try:
        format.read(record)
    except api.ConversationException as error:
        refusal = error
    else:
        conversation = round_trip(format, record)
        for other in FORMATS.values():
            for each in conversation, blobs.strip(conversation):
                assert isinstance(json.loads(json.dumps(exported(other, each)[0]))["messages"] or [], list)
        return
    assert refusal.code in ("wrong_type", "missing_field", "wrong_format"), refusal
    assert_is_a_place_in(record, refusal.path)
    assert spelled(record) == before


@pytest.mark.parametrize("name", SAMPLES)
@settings(max_examples=settings().max_examples * 2)
@given(randoms)
def test_a_mutated_record_comes_back_or_is_refused(name, random):
    format, record = SAMPLES[name]
    record = mutated(record, random)
    if format is formats.bit and "messages" not in record:
        record["messages"] = []
    check(format, record)


@pytest.mark.parametrize("name", ["openai/agent", "anthropic/agent", "bit/sparse"])
def test_a_tree_over_the_limits_may_sit_in_any_object(name):
    format, record = SAMPLES[name]
    for index in range(len(objects_of(record))):
        changed = json.loads(json.dumps(record))
        objects_of(changed)[index]["vendor"] = Random(index).choice([*HUGE, nested(70, URL)])
        round_trip(format, changed)


def objects_of(record):
    return [each for each in containers(record) if isinstance(each, dict)]


def cyclic():
    value = []
    value.append(value)
    return value


@pytest.mark.parametrize("value", [{1}, b"a", {1: 2}, cyclic(), nested(5000), [10**5000]], ids=lambda _: "value")
@pytest.mark.parametrize("format", FORMATS)
def test_a_value_that_json_cannot_hold_is_refused(format, value):
    record = {"conversationId": "c"} if format == "bit" else {"messages": []}
    with pytest.raises(api.ConversationException) as caught:
        FORMATS[format].read(record | {"vendor": value})
    assert caught.value.code in ("not_json", "non_string_key", "too_deep")


def test_arguments_that_contain_themselves_are_refused():
    with refused("not_json"):
        formats.openai.read([calling(function("k", cyclic()))])


@pytest.mark.parametrize("hints", [7, {"~": {"role": 1}}, {"-": []}, {"x-was": None, "json": "{", "data": []}])
def test_damaged_hints_are_our_exception(hints):
    conversation = formats.openai.read([turn("user", "Hello")])
    damaged = conversation.with_message(conversation.messages[0].replace(extra={"x-openai": hints}))
    with refused("damaged_import"):
        formats.openai.write(damaged)
