"""An edit by path changes what it names, and no other byte."""

import json

import pytest
from hypothesis import given

import ai_sdk_conversation as api
from ai_sdk_conversation._shared.edits import Remove, Rename, Set, edited, with_member, without_member
from tests import strategies
from tests.history.strategies import HOLE, LITERALS, bytes_of, load
from tests.support import compact, document, refused

OUTPUT = {"a": HOLE, 'é"\n': [HOLE, {}, [], {"0": 1}], "z": {"y": HOLE}}


def holding(output):
    return load(document({"id": "p", "type": "other", "output": output})).messages[0].parts[0]


def paths_in(value, path):
    for step, item in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield value, step, (*path, step)
        yield from paths_in(item, (*path, step))


@given(strategies.randoms)
def test_any_edit_agrees_with_the_same_edit_of_python_values(random):
    expected = json.loads(json.dumps(OUTPUT))
    container, step, path = random.choice(list(paths_in(expected, ("output",))))
    if random.random() < 0.5:
        edit, container[step] = Set(path, {"new": [1]}), {"new": [1]}
    else:
        edit = Remove(path)
        del container[step]
    assert bytes_of(edited(holding(OUTPUT), [edit])) == bytes_of(holding(expected))


def test_several_edits_all_name_the_record_as_it_was():
    edits = [
        Remove(("output", "list", 0)),
        Set(("output", "list", 1), "second"),
        Set(("output", "empty", "b"), 1),
        Set(("output", "empty", "a"), 2),
        Rename(("output", "old"), "new"),
        Remove(("output", "old", "gone")),
        Remove(("output", "absent")),
    ]
    part = edited(holding({"old": {"gone": 1, "n": HOLE}, "list": [1, 2, 3], "empty": {}}), edits)
    assert bytes_of(part) == bytes_of(holding({"new": {"n": HOLE}, "list": ["second", 3], "empty": {"b": 1, "a": 2}}))


@pytest.mark.parametrize("path", [("absent", "a"), ("id", "a"), ("output", 5), ("output", "a"), (0,), ("a",) * 10**5])
def test_a_path_that_leads_nowhere_is_an_error(path):
    with pytest.raises(LookupError):
        edited(holding([1]), [Set(path, 1)])


def test_the_result_is_validated_and_canonical():
    part = load(document({"id": "p", "type": "text", "text": "", "metadata": {"n": HOLE}})).messages[0].parts[0]
    marked = with_member(part, "x-mark", True)
    assert bytes_of(marked) == [b'{"x-mark":true,"id":"p","type":"text","text":"","metadata":{"n":%s}}' % LITERALS]
    assert bytes_of(without_member(marked, "x-mark")) == bytes_of(part)
    with refused("missing_field"):
        without_member(part, "text")


def test_a_conversation_keeps_its_messages():
    snapshot = load(document({"id": "p", "type": "text", "text": ""}))
    assert api.dumps(with_member(snapshot, "x", 1)) == b"{" + compact({"x": 1})[1:-1] + b"," + api.dumps(snapshot)[1:]
