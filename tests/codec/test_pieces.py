"""Messages and parts as JSON of their own, and new ids."""

import json
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

import ai_sdk_conversation as api
from tests.samples import MESSAGE, PARTS, VALUES, each_class
from tests.support import conversation, refused, result, said


@each_class
def test_every_value_goes_to_json_and_back(cls):
    value = VALUES[cls]
    assert api.loads(api.dumps(value), type=cls) == value
    assert api.ConversationCodec.encode(value) == json.loads(api.dumps(value, indent=2))
    assert api.ConversationCodec.decode(api.ConversationCodec.encode(value), type=cls) == value


def test_a_piece_has_the_bytes_that_it_has_in_a_conversation():
    assert api.dumps(MESSAGE) in api.dumps(conversation(MESSAGE))
    assert [api.loads(api.dumps(part), type=api.ConversationPart) for part in PARTS] == PARTS


def test_a_result_needs_no_call_while_it_is_alone():
    assert api.loads(api.dumps(result("p", "k")), type=api.ToolResultPart).call_id == "k"


def test_a_piece_is_validated():
    with refused("invalid_choice", "$.role"):
        api.loads(api.dumps(said("m")).replace(b"user", b"bot"), type=api.ConversationMessage)
    with refused("wrong_type", "$.type"):
        api.loads(api.dumps(result("p", "k")), type=api.TextPart)
    with pytest.raises(TypeError, match="type must be"):
        api.loads(b"{}", type=dict)


def test_an_exception_needs_only_a_message():
    error = api.ConversationValidationException("bad value")
    assert (str(error), error.code, error.path) == ("bad value", "invalid", "$")


def test_new_ids_are_uuids_with_the_time():
    before, made, after = time.time(), uuid.UUID(id := api.new_id()), time.time()
    assert (str(made), made.version, made.variant) == (id, 7, uuid.RFC_4122)
    assert before - 1 < (made.int >> 80) / 1000 < after + 1


def test_new_ids_keep_their_order_when_the_clock_stands_or_steps_back(monkeypatch):
    ids = [api.new_id() for _ in range(5000)]
    monkeypatch.setattr(time, "time_ns", lambda: 0)
    ids += [api.new_id() for _ in range(5000)]
    assert ids == sorted(set(ids))


def test_threads_get_different_ids():
    with ThreadPoolExecutor(4) as pool:
        batches = pool.map(lambda _: [api.new_id() for _ in range(5000)], range(4))
    assert len({id for batch in batches for id in batch}) == 20_000
