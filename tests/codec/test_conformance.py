"""Inputs with the verdict, output and part classes that the Dart package gave for each."""

import gzip
import json

import pytest

from ai_sdk_conversation import ConversationCodec, dumps, loads
from tests import reference
from tests.support import DATA, compact, outcome

VECTORS = [json.loads(line) for line in gzip.decompress((DATA / "dart-vectors.jsonl.gz").read_bytes()).splitlines()]
ACCEPTED = [vector for vector in VECTORS if vector["expect"] == "ok"]
# Python's parser reads 1.0 where Dart sees only the exponent, and runs out of stack on the other.
PARSED_DIFFERENTLY = {"number/exponent-over-400-positive", "depth/far-over"}
WELL_FORMED = [v for v in VECTORS if v["expect"] != "syntax_error" and v["name"] not in PARSED_DIFFERENTLY]


def each(vectors):
    return pytest.mark.parametrize("vector", vectors, ids=lambda vector: vector["name"])


def split_numbers(text):
    """A document in compact form with 0 for each number, and the literals that were there."""
    literals = []

    def set_aside(literal):
        literals.append(literal)
        return 0

    return compact(json.loads(text, parse_int=set_aside, parse_float=set_aside)), literals


def test_no_vector_is_missing():
    assert (len(VECTORS), len(ACCEPTED)) == (484, 298)


@each(VECTORS)
def test_loads_gives_darts_verdict(vector):
    assert outcome(loads, vector["input"].encode())[0] == vector["expect"]
    assert outcome(loads, vector["input"])[0] == vector["expect"]


@each(WELL_FORMED)
def test_decode_and_the_reference_validator_give_darts_verdict(vector):
    parsed = json.loads(vector["input"].encode())
    verdict, decoded = outcome(ConversationCodec.decode, parsed)
    assert verdict == reference.judge(parsed)[0] == vector["expect"]
    assert decoded == outcome(loads, vector["input"])[1]


@each(ACCEPTED)
def test_output_is_darts_with_the_number_literals_of_the_input(vector):
    loaded = loads(vector["input"].encode())
    written = dumps(loaded)
    skeleton, literals = split_numbers(written)
    dart_skeleton, dart_literals = split_numbers(vector["output"])
    assert skeleton == dart_skeleton
    assert set(literals) <= set(split_numbers(vector["input"].encode())[1])
    if literals == dart_literals:
        assert written == vector["output"].encode()
    assert [type(part).__name__ for message in loaded.messages for part in message.parts] == vector["types"]
    assert ConversationCodec.encode(loaded) == json.loads(written)


@each(ACCEPTED)
def test_what_dart_wrote_comes_back_byte_for_byte(vector):
    written = vector["output"].encode()
    assert dumps(loads(written)) == written
    assert dumps(ConversationCodec.decode(json.loads(written))) == written
