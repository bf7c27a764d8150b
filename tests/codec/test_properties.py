import copy
import inspect
import json
import pickle

from hypothesis import given
from hypothesis import strategies as st

from ai_sdk_conversation import (
    ConversationCodec,
    ConversationException,
    ConversationMessage,
    ConversationPart,
    ImagePart,
    ToolResultPart,
    dumps,
    loads,
    thaw,
)
from tests import reference, samples
from tests.strategies import RESPELLINGS, construct, containers, documents, randoms, records, respell, strings, trees
from tests.support import TRIP, call, compact, conversation, message, nested, outcome

decode, encode = ConversationCodec.decode, ConversationCodec.encode

# Generated documents are odd but often small. The other two have every field and real calls.
subjects = documents | st.sampled_from([encode(samples.CONVERSATION), encode(loads(TRIP.read_bytes()))])


def every_record(snapshot):
    parts = [part for each in snapshot.messages for part in each.parts]
    return [snapshot, *snapshot.messages, *parts]


@given(documents)
def test_every_way_in_and_out_agrees(document):
    built = construct(document)
    written = dumps(built)
    # As text, so that key order and the types of numbers count.
    assert compact(json.loads(written)) == compact(encode(built)) == compact(document)
    for twin in loads(written), loads(written.decode()), decode(encode(built)), pickle.loads(pickle.dumps(built)):
        assert twin == built
        assert hash(twin) == hash(built)
        assert dumps(twin) == written


@given(subjects, randoms)
def test_any_respelling_loads_equal_and_hashes_alike(document, random):
    original = loads(compact(document))
    messages = document["messages"]
    for ways in [*([way] for way in RESPELLINGS), RESPELLINGS, random.sample(RESPELLINGS, 3)]:
        for untouched in [], random.sample(messages, len(messages) // 2):
            text = respell(document, random, ways, untouched)
            loaded = loads(text)
            assert every_record(loaded) == every_record(original)
            assert list(map(hash, every_record(loaded))) == list(map(hash, every_record(original)))
            assert dumps(loaded) == compact(reference.judge(json.loads(text))[1])
            assert decode(json.loads(text)) == original


@given(subjects, st.sampled_from([0, 1, 2, 7]), st.booleans())
def test_pythons_layouts_are_read_and_written(document, indent, ensure_ascii):
    loaded = loads(json.dumps(document, indent=indent, ensure_ascii=ensure_ascii))
    assert dumps(loaded) == compact(document)
    expected = json.dumps(document, indent=indent, ensure_ascii=False).encode("utf-8", "backslashreplace")
    assert dumps(loaded, indent=indent) == expected


def by_value(tree):
    """A form of `tree` that Python compares as the codec should: true is not 1, but 1.0 is."""
    if isinstance(tree, dict):
        return {key: by_value(item) for key, item in tree.items()}
    if isinstance(tree, list):
        return [by_value(item) for item in tree]
    return isinstance(tree, bool), tree


close_trees = st.recursive(
    st.sampled_from([0, 0.0, -0.0, False, 1, 1.0, True, None, "1", 2**53 + 1, 2.0**53, 2**70, 2.0**70]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=2,
)


@given(st.lists(close_trees, min_size=8, max_size=20))
def test_equality_is_by_value_and_equal_values_hash_alike(outputs):
    parts = [(by_value(output), ToolResultPart(id="p", call_id="k", output=output)) for output in outputs]
    for left_value, left in parts:
        for right_value, right in parts:
            assert (left == right) == (left_value == right_value)
            assert left != right or hash(left) == hash(right)


arguments = (
    strings
    | trees
    | st.binary(max_size=4)
    | st.sampled_from([float("nan"), {1: 2}, (), {"id": "x"}, {"uri": "x"}, "text", "pending", samples.REFERENCE])
    | st.integers(62, 65).map(lambda depth: {"deep": nested(depth)})
)


@given(st.lists(arguments, min_size=1, max_size=4))
def test_whatever_a_constructor_accepts_reads_back_equal(values):
    for cls, keywords in samples.KEYWORDS.items():
        for name in inspect.signature(cls).parameters:
            for value in values:
                try:
                    built = cls(**{**keywords, name: value})
                except ConversationException:
                    continue
                snapshot = snapshot_holding(built)
                assert loads(dumps(snapshot)) == snapshot == decode(encode(snapshot))
                assert reference.judge(encode(snapshot)) == ("ok", encode(snapshot))


def snapshot_holding(value):
    if isinstance(value, ConversationMessage):
        return conversation(value)
    if isinstance(value, ConversationPart):
        calls = [call(f"{value.id}.call", value.call_id)] if value.type in ("tool_result", "approval") else []
        return conversation(message(f"{value.id}.message", *calls, value))
    return value if hasattr(value, "messages") else snapshot_holding(ImagePart(id="p", data=value))


def wreck(tree):
    """Empties every container, going around the guard of a frozen one."""
    for container in list(containers(tree)):
        (dict if isinstance(container, dict) else list).clear(container)


@given(subjects, st.sampled_from([construct, decode]))
def test_changing_an_input_an_output_or_a_view_never_changes_a_snapshot(document, read):
    pristine, given_away = read(document), copy.deepcopy(document)
    snapshot = read(given_away)
    wreck(given_away)
    wreck(encode(snapshot))
    views = every_record(snapshot)
    for view in views:
        for name in "metadata", "extra", "provider_options", "provider_metadata", "arguments", "output", "raw":
            wreck(thaw(getattr(view, name, None)))
            wreck(getattr(view, name, None))
    assert dumps(snapshot) == dumps(pristine)
    assert views == [view.replace() for view in views] == every_record(pristine)
    assert list(map(hash, views)) == list(map(hash, every_record(pristine)))


SPLICES = [
    *(bytes([byte]) for byte in b'{}[]:,"\\ \n\x00-+.0019eEu\x80\xc3\xff'),
    *[b"", b"null", b"true", b"NaN", b"\\u", b"\\ud83d", b"\\u0041", b"\xed\xa0\xbd", b"\xc0\xaf", b'"id":"x",'],
]


def no_constant(name):
    raise ValueError(name)


@given(subjects, randoms)
def test_mutated_text_is_judged_as_pythons_parser_and_the_reference_judge_it(document, random):
    spellings = compact(document), respell(document, random, RESPELLINGS)
    for _ in range(80):
        text = random.choice(spellings)
        for _ in range(random.choice([1, 1, 2])):
            at, other = random.randint(0, len(text)), random.randint(0, len(text))
            splice = random.choice([*SPLICES, text[other : other + 20]])
            text = text[:at] + splice + text[at + random.choice([0, 0, 1, 1, 5]) :]
        try:
            expected = reference.judge(json.loads(text.decode(), parse_constant=no_constant))
        except ValueError:
            expected = "syntax_error", None
        verdict, loaded = outcome(loads, text)
        assert (verdict, compact(loaded and encode(loaded))) == (expected[0], compact(expected[1])), text


ROWS = [reference.CONVERSATION, reference.MESSAGE, *reference.DATA.values(), *reference.PARTS.values()]
KEYS = sorted({key for row in ROWS for key in row})
WORDS = [*reference.PARTS, *reference.DATA, *reference.ROLES, *reference.STATUSES, "pendingApproval", "approved"]
ODD_VALUES = [
    *[None, True, False, 0, 1, 1.0, 10**400, "", " \ufeff", "\x1c", "QQ==", "QR==", "QQ", "-_8%3d", [], {}, [{}]],
    *[{"kind": "bytes", "base64": ""}, {"kind": "provider_reference", "namespace": "n", "id": "i"}],
    *[nested(63), nested(64), nested(64, []), {"a": nested(63)}, {"a": nested(64)}],
]


def mutate(document, random):
    everything = list(containers(document))
    records = [each for each in everything if isinstance(each, dict) and ("id" in each or "kind" in each)]
    target, donor = random.choice(random.choice([everything, records or everything])), random.choice(everything)
    if isinstance(target, list):
        item = copy.deepcopy(random.choice([*target, donor, None]))
        at = random.randint(0, len(target))
        target[at : at + random.randint(0, 1)] = random.choice([[], [item]])
        return
    key = random.choice(random.choice([KEYS, list(target) or KEYS]))
    if random.random() < 0.2:
        target.pop(key, None)
    else:
        borrowed = [record[key] for record in records if key in record] or [None]
        target[key] = copy.deepcopy(random.choice(random.choice([ODD_VALUES, ODD_VALUES, WORDS, borrowed])))


@given(subjects, randoms)
def test_mutated_documents_are_judged_as_the_reference_judges_them(document, random):
    original = compact(document)
    for _ in range(60):
        mutant = json.loads(original)
        for _ in range(random.choice([1, 1, 2])):
            mutate(mutant, random)
        expected, canonical = reference.judge(mutant)
        for read, source in (decode, mutant), (loads, compact(mutant)), (loads, json.dumps(mutant)):
            verdict, loaded = outcome(read, source)
            assert (verdict, compact(loaded and encode(loaded))) == (expected, compact(canonical)), source


@given(subjects, randoms)
def test_decode_and_loads_give_the_same_bytes_and_errors_in_any_order(document, random):
    def verdict(read, source):
        try:
            return compact(json.loads(dumps(read(source))))
        except ConversationException as error:
            return error.code, error.path

    for _ in range(3):
        damaged = copy.deepcopy(document)
        record, fields = random.choice(list(records(damaged)))
        if random.random() < 0.7:
            record[random.choice(list(fields))] = random.choice([None, "", "x", 1, False, True, {}, [], [{}]])
        shuffled = json.loads(
            json.dumps(damaged), object_pairs_hook=lambda pairs: dict(random.sample(pairs, len(pairs)))
        )
        # A repeated key sends a message the long way round, where the validator reads all of it.
        text = json.dumps(shuffled)
        by_the_long_way = text.replace('"role": ', '"role": 0, "role": ')
        assert verdict(decode, shuffled) == verdict(loads, text) == verdict(loads, by_the_long_way)
