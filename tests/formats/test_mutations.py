"""Any record either comes back exactly, or is refused with a place in it."""

import json
import re
from random import Random

import pytest
from hypothesis import given

import ai_sdk_conversation as api
from ai_sdk_conversation import blobs, formats
from tests.formats.mutations import HUGE, holds, mutated
from tests.formats.shapes import URL, calling, function, turn
from tests.formats.support import FIRST_FORMATS, FORMATS, SAMPLES, exported, round_trip, spelled
from tests.strategies import containers, randoms
from tests.support import nested, refused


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
                assert isinstance(exported(other, each)[0], dict)
        return
    assert refusal.code in ("wrong_type", "missing_field", "wrong_format", "invalid_choice", "non_finite_number"), (
        refusal
    )
    assert_is_a_place_in(record, refusal.path)
    assert spelled(record) == before


@pytest.mark.parametrize("name", SAMPLES)
@given(randoms)
def test_a_mutated_record_comes_back_or_is_refused(name, random):
    format, record = SAMPLES[name]
    record = mutated(record, random)
    if format is formats.bit and "messages" not in record:
        record["messages"] = []
    check(format, record)


@pytest.mark.parametrize("name", ["openai/agent", "anthropic/agent", "bit/sparse", "chatgpt/branched", "gemini/agent"])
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


@pytest.mark.parametrize("value", [{1}, {1: 2}, cyclic(), nested(5000), [10**5000]], ids=lambda _: "value")
@pytest.mark.parametrize("format", FIRST_FORMATS)
def test_a_value_that_json_cannot_hold_is_refused(format, value):
    record = {"conversationId": "c"} if format == "bit" else {"messages": []}
    with pytest.raises(api.ConversationException) as caught:
        FORMATS[format].read(record | {"vendor": value})
    assert caught.value.code in ("not_json", "non_string_key", "too_deep", "cycle", "non_finite_number")


def test_arguments_that_contain_themselves_are_refused():
    with refused("cycle"):
        formats.openai.read([calling(function("k", cyclic()))])


@pytest.mark.parametrize("hints", [7, {"~": {"role": 1}}, {"-": []}, {"x-was": None, "json": "{", "data": []}])
def test_damaged_hints_are_our_exception(hints):
    conversation = formats.openai.read([turn("user", "Hello")])
    damaged = conversation.with_message(conversation.messages[0].replace(extra={"x-openai": hints}))
    with refused("damaged_import"):
        formats.openai.write(damaged)
