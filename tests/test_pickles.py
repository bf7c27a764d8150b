"""The public classes above the codec pickle by their public names, and the pickles of the first release still open."""

import importlib
import pickle
from datetime import UTC, datetime

import pytest

import ai_sdk_conversation as api
from ai_sdk_conversation import approvals, batch, blobs, extensions, formats, history, live, stores
from tests.support import DATA, conversation, said


def raised(function, *arguments):
    with pytest.raises(api.ConversationException) as caught:
        function(*arguments)
    return caught.value


def things():
    message, noon = said("m"), datetime(2026, 5, 18, 12, tzinfo=UTC)
    chat, step = conversation(message), extensions.AgentStep(step_id="s")
    counts = {"valid": 1, "by_code": {"truncated": 1}, "errors": []}
    large = batch.LargeConversation(9, "c", "a.jsonl", 1)
    empty = {name: {} for name in ("messages_by_role", "messages_by_status", "parts_by_type", "size_percentiles")}
    zero = dict.fromkeys(("unanswered_calls", "pending_approvals", "inline_bytes", "total_size"), 0)
    return [
        batch.Record("a.jsonl", 1, chat),
        batch.Report(**counts),
        batch.TransformReport(**counts, written=1, losses={}),
        batch.Stats(**counts, **empty, **zero, tools={"find": batch.ToolStats(2, 1)}, largest=[large]),
        extensions.AgentRun(run_id="r", steps=(step,)),
        extensions.ArtifactVersion(artifact_id="a"),
        formats.Loss("$", "gone"),
        history.Finding("unanswered_call", "$", "no result"),
        live.Delta("m", "p", "text", "Hi"),
        live.MessageAdded(message),
        live.MessageUpdated(message),
        live.Resync(chat),
        live.TurnCompleted(message),
        stores.ANY,
        stores.ConversationSummary("c", "Hello", noon, "Hello", 1),
    ]


def exceptions():
    of_stores = stores.StoreException, stores.ConflictException, stores.DamagedException, stores.LayoutException
    return [
        raised(api.loads, "{\n ?"),
        raised(api.loads, '{"schemaVersion":1}'),
        raised(lambda: approvals.verify(conversation(), "k", policy_version="1")),
        blobs.BlobException("it is gone", "missing_blob"),
        *(cls("why") for cls in (*of_stores, live.BusyException, formats.LossWarning)),
    ]


def others():
    """Values that do not compare equal."""
    return blobs.FolderBlobStore("/blobs"), extensions.PartRegistry(), live.SaveFailed(OSError("full"))


def details(error):
    return type(error), str(error), vars(error)


def assert_whole(data):
    values, errors, (folder, registry, failed) = pickle.loads(data)
    assert values == things()
    assert list(map(details, errors)) == list(map(details, exceptions()))
    assert repr(folder) == repr(others()[0])
    version = extensions.ArtifactVersion(artifact_id="a")
    assert registry.restore(registry.snapshot(version, id="p")) == version
    assert (type(failed), str(failed.error)) == (live.SaveFailed, "full")


def test_they_pickle():
    assert_whole(pickle.dumps((things(), exceptions(), others())))


def test_pickles_of_the_first_release_still_open():
    """The file holds the same three as 0.1.0 pickled them, by private module names. Never write it again."""
    assert_whole((DATA / "layers-0.1.0.pickle").read_bytes())


@pytest.mark.parametrize("name", ["batch", "blobs", "extensions", "formats", "live", "stores"])
def test_public_classes_name_their_public_module(name):
    package = importlib.import_module(f"ai_sdk_conversation.{name}")
    classes = [each for each in map(vars(package).get, package.__all__) if isinstance(each, type)]
    assert {cls.__module__ for cls in classes} == {package.__name__}
