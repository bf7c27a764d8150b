import copy
import multiprocessing
import pickle
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor

import pytest

import ai_sdk_conversation as api
from tests.samples import CONVERSATION, MESSAGE, VALUES
from tests.support import DATA, with_value


def raised_by(text):
    with pytest.raises(api.ConversationException) as caught:
        api.loads(text)
    return caught.value


THINGS = {
    **{cls.__name__: value for cls, value in VALUES.items()},
    "messages": CONVERSATION.messages,
    "parts": MESSAGE.parts[1:3],
    "tree": MESSAGE.metadata,
    "role": MESSAGE.role,
    "status": MESSAGE.status,
    "decision": api.ApprovalStatus.APPROVED,
}
ERRORS = {"syntax": raised_by("{\n ?"), "schema": raised_by("{}"), "validation": raised_by('{"schemaVersion":1}')}


def copies(value):
    pickled = [pickle.dumps(value, protocol) for protocol in range(pickle.HIGHEST_PROTOCOL + 1)]
    return [copy.copy(value), copy.deepcopy(value), *map(pickle.loads, pickled)]


def kind(value):
    """A lazy sequence comes back as the eager one that its slices are."""
    return type(value[:] if isinstance(value, Sequence) and not isinstance(value, str) else value)


def details(error):
    return type(error), str(error), vars(error)


@pytest.mark.parametrize("value", THINGS.values(), ids=THINGS)
def test_values_copy_and_pickle(value):
    for twin in copies(value):
        assert (kind(twin), twin, hash(twin)) == (kind(value), value, hash(value))


@pytest.mark.parametrize("error", ERRORS.values(), ids=ERRORS)
def test_exceptions_copy_and_pickle(error):
    for twin in copies(error):
        assert details(twin) == details(error)


def test_a_pickle_keeps_number_literals():
    text = with_value(b"0.011660")
    assert api.dumps(pickle.loads(pickle.dumps(api.loads(text)))) == text


def test_a_damaged_pickle_is_validated_like_any_input():
    for value in CONVERSATION, MESSAGE, VALUES[api.ApprovalPart]:
        with pytest.raises(api.ConversationValidationException):
            pickle.loads(pickle.dumps(value).replace(b'"rejected"', b'"rejectee"'))


def test_values_and_exceptions_cross_to_a_worker_process_and_back():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(copy.copy, THINGS).result() == THINGS
        assert details(pool.submit(api.loads, "{\n ?").exception()) == details(ERRORS["syntax"])


def test_pickles_of_the_first_release_still_open():
    """The file holds `(THINGS, ERRORS)` as 0.1.0 pickled them. Users store pickles, so never write it again."""
    things, errors = pickle.loads((DATA / "values-0.1.0.pickle").read_bytes())
    assert len(things) == 22
    for name, value in things.items():
        assert (kind(value), value) == (kind(THINGS[name]), THINGS[name])
    assert [vars(error).pop("reason") for error in errors.values()] == [error.reason for error in ERRORS.values()]
    assert [(type(error), vars(error)) for error in errors.values()] == [
        (api.ConversationSyntaxException, {"code": "invalid_json", "path": "$", "line": 2, "column": 2}),
        (api.ConversationSchemaException, {"code": "unsupported_version", "path": "$.schemaVersion"}),
        (api.ConversationValidationException, {"code": "missing_field", "path": "$.id"}),
    ]
