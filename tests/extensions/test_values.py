"""`to_json_value` writes a value, or says where it cannot."""

import enum
import math
from collections import deque
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import PurePath
from types import MappingProxyType
from uuid import UUID

import pytest
from hypothesis import given

from ai_sdk_conversation.extensions import to_json_value
from tests import strategies
from tests.support import compact, nested, refused


class Colour(enum.Enum):
    RED = "red"
    MIXED = (1, Decimal(2))


@dataclass
class Box:
    item: object


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (Box(Box((1, True, None))), {"item": {"item": [1, True, None]}}),
        (MappingProxyType({Colour.RED: Colour.MIXED}), {"red": [1, "2"]}),
        (enum.IntEnum("Level", "LOW").LOW, 1),
        (datetime(2025, 1, 2, 3, 4, 5, 6, UTC), "2025-01-02T03:04:05.000006+00:00"),
        ([date(2025, 1, 2), time(3, 4)], ["2025-01-02", "03:04:00"]),
        (Decimal("0.011660"), "0.011660"),
        (UUID(int=1), "00000000-0000-0000-0000-000000000001"),
        ({"b", 10, None, "a", 9.5, (1,)}, [9.5, 10, "a", "b", [1], None]),
        (2**70 + 1, 2**70 + 1),
    ],
)
def test_an_apps_values_become_json(value, expected):
    assert repr(to_json_value(value)) == repr(expected)


@given(strategies.trees)
def test_json_stays_as_it_is(tree):
    assert compact(to_json_value(tree)) == compact(tree)


@pytest.mark.parametrize(
    ("value", "code"),
    [
        *((each, "not_json") for each in (b"a", 1j, object(), Box, timedelta(1), PurePath("a"), iter([]), deque())),
        *((each, "non_finite_number") for each in (math.nan, -math.inf, Decimal("NaN"), Decimal("sNaN"), 10**400)),
        *(({key: 1}, "non_string_key") for key in (1, None, UUID(int=1), Colour.MIXED)),
        ({"red": 1, Colour.RED: 2}, "duplicate_key"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_nothing_is_dropped_or_stringified(value, code):
    with refused(code) as caught:
        to_json_value({"a": [0, Box(value)]})
    assert caught.value.path.startswith("$.a[1].item")


def test_the_limits_are_those_of_a_tree():
    assert to_json_value(nested(64)) == nested(64)
    assert len(to_json_value([0] * 9999)) == 9999
    with refused("too_deep"):
        to_json_value(nested(5000))
    shared = []
    for _ in range(60):
        shared = [shared, shared]
    for large in ([0] * 10_000, shared):
        with refused("too_many_nodes"):
            to_json_value(large)


def test_a_cycle_is_refused_and_a_shared_value_is_not():
    box = Box([])
    assert to_json_value([box, box]) == [{"item": []}] * 2
    box.item.append(box)
    with refused("cycle", "$.item[0]"):
        to_json_value(box)


def test_default_gets_only_what_is_left_and_its_answer_is_converted():
    assert to_json_value([Decimal(1), 1j], default=lambda value: Box({value.imag})) == ["1", {"item": [1.0]}]
    with refused("not_json", "$[0]"):
        to_json_value([1j], default=float)
    with refused("not_json", "$[0]"):
        to_json_value([1j], default=lambda value: value)
    with refused("too_deep"):
        to_json_value(1j, default=lambda value: [-value * 2])


def test_a_pydantic_model_is_held_to_the_same_rules():
    pydantic = pytest.importorskip("pydantic")

    class Model(pydantic.BaseModel):
        when: date = pydantic.Field(date(2025, 1, 2), alias="on")
        item: object

    assert to_json_value(Model(item={2, 1})) == {"on": "2025-01-02", "item": [1, 2]}
    for item, code in ((math.nan, "non_finite_number"), (b"a", "not_json"), ({1: 1}, "non_string_key")):
        with refused(code, "$.item"):
            to_json_value(Model(item=item))
