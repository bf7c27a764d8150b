"""`Conversation.messages` and `ConversationMessage.parts`."""

import itertools
from collections.abc import MutableSequence, Sequence
from unittest.mock import ANY

import pytest

from tests.support import call, conversation, message, said


@pytest.fixture(params=["messages", "parts", "slice", "slice of many parts"])
def pair(request):
    """A sequence of five items, and a list of the same."""
    if "parts" in request.param:
        items = [call(id, id) for id in "abcde"]
        padding = [call(f"x{n}", f"x{n}") for n in range(40)] if "many" in request.param else []
        return message("m", *items, *padding).parts[:5] if padding else message("m", *items).parts, items
    items = list(map(said, "abcde"))
    if request.param == "slice":
        return conversation(said("z"), *items).messages[1:], items
    return conversation(*items[:3]).append(*items[3:]).messages, items


def test_it_is_an_immutable_sequence(pair):
    sequence, items = pair
    assert isinstance(sequence, Sequence)
    assert not isinstance(sequence, MutableSequence)
    with pytest.raises(TypeError):
        sequence[0] = items[1]
    with pytest.raises(TypeError):
        del sequence[0]


def test_indexing(pair):
    sequence, items = pair
    assert [sequence[index] for index in range(-5, 5)] == items * 2
    for index in 5, -6, 2**63, -(2**100):
        with pytest.raises(IndexError):
            sequence[index]
    with pytest.raises(TypeError):
        sequence["a"]


def test_slicing(pair):
    sequence, items = pair
    bounds = [None, -(2**70), -6, -2, 0, 1, 5, 2**70]
    for cut in itertools.starmap(slice, itertools.product(bounds, bounds, [None, -2, -1, 3, 2**70])):
        assert list(sequence[cut]) == items[cut]
    assert sequence[1:][1:] == items[2:]
    assert not sequence[:0]


def test_adding_gives_a_sequence_of_the_same_kind(pair):
    sequence, items = pair
    for other in items[:1], tuple(items[:1]), sequence[:1]:
        assert sequence + other == [*items, items[0]]

    assert sequence + sequence == tuple(items) + sequence == items * 2
    with pytest.raises(TypeError):
        sequence + items[0]


@pytest.mark.parametrize("count", [0, 1, 32, 33])
def test_few_parts_and_many_behave_alike(count):
    items = [call(str(number), str(number)) for number in range(count)]
    parts = message("m", *items).parts
    assert parts == items == list(parts) == [parts[index] for index in range(-count, 0)]
    assert hash(parts) == hash(tuple(items))
    assert len(repr(parts)) < 400


def test_a_list_is_extended_in_place(pair):
    extended = alias = []
    extended += pair[0]
    assert extended is alias
    assert alias == pair[1]


def test_iteration(pair):
    sequence, items = pair
    first, second = iter(sequence), iter(sequence)
    assert (list(first), list(first), list(second)) == (items, [], items)
    assert list(reversed(sequence)) == items[::-1]


def test_searching(pair):
    sequence, items = pair
    assert items[2] in sequence
    assert "c" not in sequence
    assert [sequence.count(each) for each in (items[2], None, ANY)] == [1, 0, 5]
    assert sequence.index(items[2]) == sequence.index(items[2], -3, 3) == 2
    with pytest.raises(ValueError, match="not in"):
        sequence.index(items[2], 3)


def test_it_equals_a_list_or_a_tuple_of_equal_items(pair):
    sequence, items = pair
    for same in items, tuple(items), sequence[:]:
        assert sequence == same
        assert same == sequence
    for other in items[:-1], items[::-1], set(items), None:
        assert sequence != other
    assert hash(sequence) == hash(tuple(items))


def test_an_error_in_the_other_sides_equality_passes_through(pair):
    class Touchy:
        def __eq__(self, other):
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        pair[0].count(Touchy())


def test_repr_shows_the_first_few(pair):
    sequence, items = pair
    assert repr(sequence[:2]) == repr(items[:2])
    assert repr(sequence) == repr(items[:3]).removesuffix("]") + ", <2 more>]"
