"""Free-form JSON: what goes in, its limits, its numbers, and the frozen containers that it reads as."""

import collections
import copy
import datetime
import decimal
import enum
import json
import operator
import pickle
import types

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ai_sdk_conversation import ConversationCodec, FrozenDict, FrozenList, dumps, loads, thaw
from tests.support import call, compact, conversation, document, message, nested, refused, result, with_value

PLAIN = {"city": "Porto", "days": [1, {"rain": None}]}


def held(value):
    return conversation(metadata={"v": value})


class Size(enum.IntEnum):
    LARGE = 3


class Colour(enum.StrEnum):
    RED = "red"


def test_other_mappings_tuples_and_subclasses_are_written_as_plain_json():
    ordered = collections.OrderedDict(a=1, b=2)
    ordered.move_to_end("a")
    value = (types.MappingProxyType({Colour.RED: Size.LARGE}), ordered, collections.UserDict(c=Colour.RED), ())
    assert dumps(held(value)) == with_value(b'[{"red":3},{"b":2,"a":1},{"c":"red"},[]]')


@pytest.mark.parametrize(
    ("value", "code"),
    [
        (float("nan"), "non_finite_number"),
        (float("-inf"), "non_finite_number"),
        (2**1024 - 1, "non_finite_number"),
        (datetime.datetime(2030, 1, 1), "not_json"),
        (decimal.Decimal(1), "not_json"),
        (b"raw", "not_json"),
        (bytearray(b"raw"), "not_json"),
        (memoryview(b"raw"), "not_json"),
        ({"set"}, "not_json"),
        (range(2), "not_json"),
        (call("p", "k"), "not_json"),
        ({1: "a"}, "non_string_key"),
        ({None: "a"}, "non_string_key"),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_what_json_cannot_hold_is_refused_with_its_path(value, code):
    metadata = {"a": [0, {"b c": value}]}
    with refused(code, '$.metadata.a[1]["b c"]'):
        message("m", metadata=metadata)
    with refused(code, '$.messages[0].metadata.a[1]["b c"]'):
        ConversationCodec.decode(document(metadata=metadata))


def test_a_cycle_is_refused_but_sharing_is_not():
    shared = [1]
    assert held([shared, shared]).metadata["v"] == [[1], [1]]
    shared.append({"back": shared})
    with refused("cycle", "$.metadata.v[1].back"):
        held(shared)


def test_an_error_of_the_callers_own_mapping_passes_through():
    class Offline(collections.UserDict):
        def items(self):
            raise ConnectionError

    with pytest.raises(ConnectionError):
        held(Offline())


WAYS_IN = {
    "constructor": lambda output: conversation(message("m", call("p", "k"), result("q", "k", output))),
    "decode": lambda output: ConversationCodec.decode(answered(output)),
    "canonical text": lambda output: loads(compact(answered(output))),
    "spaced text": lambda output: loads(json.dumps(answered(output))),
}


def answered(output):
    return document(
        {"id": "p", "type": "tool_call", "callId": "k", "name": "search", "arguments": {}},
        {"id": "q", "type": "tool_result", "callId": "k", "output": output, "isError": False},
    )


@pytest.mark.parametrize("read", WAYS_IN.values(), ids=WAYS_IN)
@pytest.mark.parametrize(
    ("largest", "beyond", "code"),
    [
        (nested(64), nested(65), "too_deep"),
        (nested(64, {}), nested(64, {"a": 0}), "too_deep"),
        ([None] * 9_999, [None] * 10_000, "too_many_nodes"),
        ([[0]] * 4_999 + [0], [[0]] * 5_000, "too_many_nodes"),
        (dict.fromkeys(map(str, range(9_999))), dict.fromkeys(map(str, range(10_000))), "too_many_nodes"),
    ],
    ids=["depth", "empty at the bottom", "array", "shared", "object"],
)
def test_a_tree_can_be_built_exactly_when_it_can_be_read_back(read, largest, beyond, code):
    assert loads(dumps(read(largest))).messages[0].parts[1].output == largest
    with refused(code):
        read(beyond)


def test_each_tree_has_its_own_budget_but_extension_fields_share_one():
    full = {"v": [0] * 9_998}
    roomy = conversation(message("m", metadata=full, extra=full), metadata=full, extra=full)
    assert ConversationCodec.decode(ConversationCodec.encode(roomy)) == roomy
    with refused("too_many_nodes"):
        message("m", extra={**full, "w": 0})
    with refused("too_many_nodes"):
        ConversationCodec.decode(document(**full, w=0))


@pytest.mark.parametrize(
    "number", [2**70 + 1, 2**63 - 1, 2**63, -(2**63), -(2**63) - 1, 10**308], ids=lambda n: hex(n)[:22]
)
def test_integers_are_exact_beyond_64_bits(number):
    for read in WAYS_IN.values():
        output = loads(dumps(read(number))).messages[0].parts[1].output
        assert (type(output), output) == (int, number)


@pytest.mark.parametrize(
    "literal", ["0.011660", "1e2", "1E+2", "-0", "-0.0", "1.0", "0.10000000000000000001", "1e-999", "9" * 30]
)
def test_a_number_keeps_its_literal_and_reads_as_python_reads_it(literal):
    text = with_value(literal.encode())
    loaded = loads(text)
    assert dumps(loaded) == dumps(loads(dumps(loaded, indent=2))) == text
    assert repr(loaded.metadata["v"]) == repr(json.loads(literal))


@pytest.mark.parametrize(
    ("number", "literal"),
    [
        (100.0, b"100.0"),
        (-0.0, b"-0.0"),
        (1e-6, b"0.000001"),
        (1.234e-7, b"1.234e-7"),
        (1e20, b"100000000000000000000.0"),
        (2.0**63, b"9223372036854776000.0"),
        (1e21, b"1e+21"),
        (5e-324, b"5e-324"),
    ],
)
def test_a_float_is_written_as_dart_writes_it(number, literal):
    assert dumps(held(number)) == with_value(literal)


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=10))
def test_floats_come_back_bit_for_bit(floats):
    assert list(map(float.hex, loads(dumps(held(floats))).metadata["v"])) == list(map(float.hex, floats))


def test_key_order_is_kept():
    snapshot = conversation(message("m", call("p", "k", zz=1, a=2)))
    for copied in loads(dumps(snapshot)), ConversationCodec.decode(ConversationCodec.encode(snapshot)):
        assert list(copied.tool_call("k").arguments) == ["zz", "a"]


@pytest.fixture
def tree():
    return call("p", "k", **PLAIN).arguments


def container_types(tree):
    return [type(tree), type(tree["days"]), type(tree["days"][1])]


def test_trees_read_as_frozen_containers_that_equal_their_plain_twins(tree):
    assert container_types(tree) == [FrozenDict, FrozenList, FrozenDict]
    assert tree == PLAIN
    assert json.dumps(tree) == json.dumps(PLAIN)
    assert {tree: "found"}[FrozenDict(days=FrozenList([1.0, FrozenDict(rain=None)]), city="Porto")] == "found"


def test_thaw_and_encode_give_plain_containers(tree):
    for plain in thaw(tree), ConversationCodec.encode(held(tree))["metadata"]["v"]:
        assert container_types(plain) == [dict, list, dict]
        assert plain == PLAIN
    assert thaw("text") == "text"


def test_frozen_containers_copy_and_pickle_as_themselves(tree):
    for copied in copy.copy(tree), copy.deepcopy(tree), pickle.loads(pickle.dumps(tree)):
        assert container_types(copied) == container_types(tree)
        assert copied == PLAIN


def test_operators_that_make_a_new_container_make_a_plain_one(tree):
    days = tree["days"]
    assert [type(each) for each in (tree | {}, tree.copy(), days[:], days.copy(), days * 2)] == [dict] * 2 + [list] * 3


DICT_MUTATORS = [("__setitem__", "a", 1), ("__delitem__", "city"), ("__ior__", {"a": 1}), ("clear",), ("popitem",)]
DICT_MUTATORS += [("pop", "city"), ("setdefault", "a"), ("update", {"a": 1})]
LIST_MUTATORS = [("__setitem__", 0, 2), ("__delitem__", 0), ("__iadd__", [2]), ("__imul__", 2), ("append", 2)]
LIST_MUTATORS += [("clear",), ("extend", [2]), ("insert", 0, 2), ("pop",), ("remove", 1), ("reverse",), ("sort",)]


@pytest.mark.parametrize("mutator", DICT_MUTATORS, ids=operator.itemgetter(0))
def test_a_frozen_dict_refuses(tree, mutator):
    with pytest.raises(TypeError, match="thaw"):
        operator.methodcaller(*mutator)(tree)
    assert tree == PLAIN


@pytest.mark.parametrize("mutator", LIST_MUTATORS, ids=operator.itemgetter(0))
def test_a_frozen_list_refuses(tree, mutator):
    with pytest.raises(TypeError, match="thaw"):
        operator.methodcaller(*mutator)(tree["days"])
    assert tree == PLAIN


def test_initialising_again_changes_nothing(tree):
    tree.__init__(a=1)
    tree["days"].__init__([2])
    assert tree == PLAIN


def test_pydantic_takes_a_frozen_tree_as_it_is(tree):
    pydantic = pytest.importorskip("pydantic")

    class Query(pydantic.BaseModel):
        city: str
        days: list[int | dict[str, None]]

    assert Query.model_validate(tree, strict=True) == Query(**tree) == Query(**PLAIN)
    assert pydantic.TypeAdapter(dict).dump_json(tree) == compact(PLAIN)


@pytest.mark.parametrize(("id", "code"), [({}, "missing_field"), ({"id": " "}, "blank_id")])
def test_a_full_tree_does_not_hide_a_fault_in_the_id(id, code):
    part = {**id, "type": "text", "text": "", "metadata": {"v": [0] * 9_998}}
    with refused(code, "$.messages[0].parts[0].id"):
        loads(compact(document(part)))
