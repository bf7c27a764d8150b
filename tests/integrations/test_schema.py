"""The JSON Schema, against the conformance vectors."""

import json
import subprocess
import sys

import pytest

import ai_sdk_conversation as api
from tests.codec.test_conformance import WELL_FORMED

jsonschema = pytest.importorskip("jsonschema")
UNSAID = {"duplicate_id", "duplicate_call_id", "unknown_call_id", "too_deep", "too_many_nodes", "non_finite_number"}


def is_beyond_a_schema(error, document):
    """The rules that the schema's description lists."""
    if error.path.endswith(".base64"):
        text = document
        for key in error.path.removeprefix("$.").replace("[", ".").replace("]", "").split("."):
            text = text[int(key)] if key.isdecimal() else text.get(key)
        return isinstance(text, str) and len(text.upper().replace("%3D", "=")) % 4 != 0
    is_float_one = error.path == "$.schemaVersion" and repr(document.get("schemaVersion")) == "1.0"
    return error.code in UNSAID or is_float_one


def disagreements(validator):
    for vector in WELL_FORMED:
        document = json.loads(vector["input"].encode())
        try:
            api.loads(vector["input"])
        except api.ConversationException as error:
            if validator.is_valid(document) and not is_beyond_a_schema(error, document):
                yield vector["name"]
        else:
            if not validator.is_valid(document):
                yield vector["name"]


def test_it_agrees_with_the_codec_on_every_rule_that_it_can_express():
    jsonschema.Draft202012Validator.check_schema(schema := api.json_schema())
    assert list(disagreements(jsonschema.Draft202012Validator(schema))) == []


def test_pydantic_is_given_the_same_rules():
    schema = pytest.importorskip("pydantic").TypeAdapter(api.Conversation).json_schema()
    assert schema == {key: value for key, value in api.json_schema().items() if key != "$schema"}


def test_an_id_is_blank_where_the_codec_says_so():
    validator = jsonschema.Draft202012Validator(api.json_schema()["properties"]["id"])

    def is_accepted(id):
        try:
            return bool(api.Conversation(id=id, messages=[]))
        except api.ConversationException:
            return False

    characters = map(chr, [*range(0x3100), 0xFEFF])
    assert [each for each in characters if validator.is_valid(each) != is_accepted(each)] == []


def test_the_command_prints_it():
    printed = subprocess.run([sys.executable, "-m", "ai_sdk_conversation", "schema"], capture_output=True, check=True)
    assert json.loads(printed.stdout) == api.json_schema()
