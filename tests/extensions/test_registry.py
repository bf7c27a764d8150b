"""An app's object becomes a part, and comes back the same or is refused."""

from __future__ import annotations

import enum
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, make_dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Any, Literal, NamedTuple, NewType, TypedDict
from uuid import UUID

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ai_sdk_conversation as api
from ai_sdk_conversation.extensions import PartRegistry
from tests import strategies
from tests.support import conversation, message, refused


class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"


@dataclass(frozen=True)
class Point:
    x: int
    y: float = 0.0


@dataclass(frozen=True)
class Pixel(Point):
    pass


class Span(NamedTuple):
    start: date
    days: int


class Options(TypedDict):
    price: Decimal


@dataclass
class Chart:
    title: str
    points: list[Point] = field(default_factory=list)
    colours: frozenset[Colour] = frozenset()
    inset: Chart | None = None
    notes: dict[str, Any] = field(default_factory=dict)


class RepeatedHour(tzinfo):
    def utcoffset(self, when):
        return timedelta(hours=2 - when.fold)


def registry_of(cls, **converters):
    registry = PartRegistry()
    registry.register("x-test", cls, **converters)
    return registry


def round_trip(obj, **converters):
    registry = registry_of(type(obj), **converters)
    saved = api.dumps(conversation(message("m", registry.snapshot(obj, id="p"))))
    return registry.restore(api.loads(saved).messages[0].parts[0])


def holding(hint, value):
    return make_dataclass("Holder", [("value", hint)])(value)


def part_with(**members):
    return api.UnknownPart(id="p", type="x-test", raw={"id": "p", "type": "x-test", **members})


points = st.builds(Point, st.integers(), st.floats(allow_nan=False, allow_infinity=False))
charts = st.recursive(
    st.none(),
    lambda inner: st.builds(
        Chart, strategies.strings, st.lists(points), st.frozensets(st.sampled_from(Colour)), inner, strategies.maps
    ),
    max_leaves=3,
).filter(bool)


@given(charts)
def test_a_dataclass_comes_back_by_its_annotations(chart):
    assert round_trip(chart) == chart


@pytest.mark.parametrize(
    ("hint", "value"),
    [
        (int | str, "1"),
        (int | bool, True),
        (float, 1),
        (float | int, 2**70 + 1),
        (Point | Chart, Chart("a")),
        (Decimal | None, Decimal("0.10")),
        (date | datetime, datetime(2025, 1, 2, tzinfo=UTC)),
        (tuple[time, UUID], (time(1), UUID(int=1))),
        (tuple[Point, ...], (Point(1), Point(2))),
        (set[tuple[int, int]], {(1, 2)}),
        (Sequence[Colour], [Colour.RED]),
        (Mapping[Colour, list[date]], {Colour.RED: [date(2025, 1, 2)]}),
        (Literal[1, True, Colour.RED], True),
        (Literal["blue", Colour.RED], Colour.RED),
        (Annotated[NewType("Day", date), "doc"], date(2025, 1, 2)),
        (Span, Span(date(2025, 1, 2), 3)),
        (Options, {"price": Decimal(1)}),
        (list, [{"a": None}]),
    ],
    ids=str,
)
def test_a_field_comes_back_with_its_type(hint, value):
    assert repr(round_trip(holding(hint, value)).value) == repr(value)


@pytest.mark.parametrize(
    ("hint", "value"),
    [
        (Any, Decimal(1)),
        (Any, (1, 2)),
        (dict[str, Any], {"when": date(2025, 1, 2)}),
        (str | UUID, UUID(int=1)),
        (Decimal | str, "1"),
        (datetime | date, date(2025, 1, 2)),
        (str | Colour, Colour.RED),
        (list[int], {1}),
        (Point, Pixel(1)),
        (Point | Pixel, Pixel(1)),
        (int, "1"),
        (int, True),
        (int, None),
        ("Undefined", 1),
    ],
    ids=str,
)
def test_what_would_come_back_changed_is_refused_when_it_is_written(hint, value):
    with pytest.raises(TypeError, match="from_json"):
        round_trip(holding(hint, value))


def test_the_refusal_names_the_place():
    with pytest.raises(TypeError, match=r"\$\.inset\.notes\.on would come back changed"):
        round_trip(Chart("a", inset=Chart("b", notes={"on": date(2025, 1, 2)})))


def test_a_time_in_the_hour_of_a_clock_change_comes_back():
    when = datetime(2025, 10, 26, 2, 30, tzinfo=RepeatedHour(), fold=1)
    assert round_trip(holding(datetime, when)).value.isoformat() == "2025-10-26T02:30:00+01:00"


def test_a_local_class_may_name_itself_and_its_inner_classes_and_need_not_compare():
    @dataclass(eq=False, slots=True)
    class Node:
        class Kind(enum.Enum):
            LEAF = 1

        kind: Kind
        next: Node | None = None
        visits: int = field(default=0, init=False)

    node = Node(Node.Kind.LEAF, Node(Node.Kind.LEAF))
    node.visits = 3
    assert repr(round_trip(node)) == repr(node)


def test_a_field_that_a_later_version_of_the_class_added_takes_its_default():
    assert registry_of(Chart).restore(part_with(data={"title": "a"})) == Chart("a")


@pytest.mark.parametrize(
    "members",
    [{}, *({"data": each} for each in (None, [], {}, {"x": "1"}, {"x": 1.5}, {"x": True}, {"x": 1, "z": 2}))],
)
def test_a_part_that_does_not_fit_is_returned_as_it_is(members):
    part = part_with(**members)
    assert registry_of(Point).restore(part) is part


def test_a_reader_without_the_registry_keeps_the_part():
    part = registry_of(Point).snapshot(Point(1), id="p")
    assert part == part_with(data={"x": 1, "y": 0.0})
    text = api.TextPart(id="t", text="")
    assert (PartRegistry().restore(part), PartRegistry().restore(text)) == (part, text)


def test_converters_take_the_place_of_annotations():
    converters = {"to_json": Fraction.as_integer_ratio, "from_json": lambda pair: Fraction(*pair)}
    assert round_trip(Fraction(1, 3), **converters) == Fraction(1, 3)
    misfit = part_with(data=[1, 0])
    assert registry_of(Fraction, **converters).restore(misfit) is misfit


def test_a_restored_object_shares_nothing_with_its_part():
    registry, part = registry_of(Chart), part_with(data={"title": "a", "notes": {"tags": []}})
    registry.restore(part).notes["tags"].append(1)
    assert registry.restore(part).notes == {"tags": []}


def test_a_pydantic_model_comes_back_unless_it_would_lose_a_field():
    pydantic = pytest.importorskip("pydantic")

    class Base(pydantic.BaseModel):
        on: date = pydantic.Field(alias="day")

    class More(Base):
        note: str

    base = Base(day=date(2025, 1, 2))
    assert round_trip(base) == base
    outer = pydantic.create_model("Outer", inner=(Base, ...))
    with pytest.raises(TypeError, match=r"\$\.inner would"):
        round_trip(outer(inner=More(day=base.on, note="lost")))


def test_a_name_or_class_is_registered_once():
    registry = registry_of(Point)
    registry.register("x-test", Point)
    for name, cls in (("x-test", Chart), ("x-other", Point), ("x-artifact", Chart)):
        with pytest.raises(ValueError, match="already registered"):
            registry.register(name, cls)
    with pytest.raises(api.ConversationValidationException, match="type is known"):
        registry.register("text", Chart)


def test_what_cannot_be_a_part_is_refused():
    for cls in (Fraction, Point(1)):
        with pytest.raises(TypeError):
            registry_of(cls)
    with pytest.raises(TypeError, match="Pixel is not registered"):
        registry_of(Point).snapshot(Pixel(1), id="p")
    with refused("not_json", "$.notes.raw"):
        round_trip(Chart("a", notes={"raw": b""}))
