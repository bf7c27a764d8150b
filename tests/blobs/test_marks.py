"""Only what `externalize` wrote is inlined, and what earlier versions wrote stays within reach."""

import json
import shutil

import pytest

import ai_sdk_conversation as api
from ai_sdk_conversation import blobs, extensions, history
from tests.history.strategies import DIGEST, ENCODED, PAYLOAD, TRACE, MemoryBlobStore, data
from tests.support import DATA, call, conversation, message, refused, result, said

OLD, STORED = DATA / "history-0.1.0", DATA / "blobs-0.2.0"
URI = f"data:image/png;base64,{ENCODED}"
HEAVY = conversation(
    message("a", api.ImagePart(id="i", data=PAYLOAD), api.ImagePart(id="u", uri=URI), metadata={"v": URI}),
    message("b", call("p", "k"), result("r", "k", [data(), {"type": "image", "data": ENCODED}])),
    metadata={"v": data()},
)


@pytest.fixture
def old_store(tmp_path):
    return blobs.FolderBlobStore(shutil.copytree(OLD / "blobs", tmp_path / "blobs"))


def without_marks(snapshot):
    text = json.loads(api.dumps(snapshot), object_hook=lambda each: {k: v for k, v in each.items() if k != "x-blobs"})
    return api.ConversationCodec.decode(text)


@pytest.mark.parametrize("has_blob", [True, False])
def test_a_copy_of_our_uris_is_only_data(has_blob):
    light = blobs.externalize(HEAVY, owner := MemoryBlobStore())
    store = owner if has_blob else MemoryBlobStore()
    # The second holds the marks too, but inside a tree.
    for forged in (without_marks(light), conversation(metadata={"page": json.loads(api.dumps(light))})):
        assert blobs.inline(forged, store) == forged
        assert blobs.inline(blobs.externalize(forged, store), store) == forged


def test_a_forged_uri_beside_the_real_one_stays_as_it_is():
    store = MemoryBlobStore()
    real = blobs.externalize(HEAVY, store).messages[1].parts[1].output
    snapshot = conversation(message("m", call("p", "k"), result("r", "k", [*real, *HEAVY.messages[1].parts[1].output])))
    assert blobs.inline(blobs.externalize(snapshot, store), store) == snapshot


def test_a_mark_answers_only_for_its_own_uris():
    store = MemoryBlobStore()
    blobs.externalize(HEAVY, store)
    light = blobs.externalize(conversation(message("m", api.ImagePart(id="p", data=b"other"))), store)
    part = light.messages[0].parts[0].replace(uri=f"aiconv-blob:sha256:{DIGEST}?size={len(PAYLOAD)}")
    assert TRACE not in api.dumps(blobs.inline(conversation(message("m", part)), store))


def wrapped(snapshot):
    asked, answer = snapshot.messages[1].parts
    return conversation(message("n", asked, answer.replace(id="s", output={"was": answer.output[::-1]})))


@pytest.mark.parametrize(
    "edit",
    [
        wrapped,
        lambda c: c.replace(id="other", messages=c.messages[::-1], metadata={"title": "T", **c.metadata}),
        lambda c: conversation(message("n", *c.messages[0].parts[::-1])),
        lambda c: c.with_message(c.messages[0].replace(parts=c.messages[0].parts[1:], status="failed")),
        lambda c: c.append(message("n", api.ImagePart(id="new", data=b"more"))),
        lambda c: c.replace(metadata={**c.metadata, "w": "data:,more"}),
        lambda c: history.fork(c, at="a", id="fork"),
        lambda c: history.trim(c, budget=1),
        lambda c: api.loads(json.dumps(json.loads(api.dumps(c)), sort_keys=True)),
    ],
)
def test_marks_survive_edits_and_a_second_externalize(edit):
    store = MemoryBlobStore()
    light = edit(blobs.externalize(HEAVY, store))
    assert blobs.inline(light, store) == blobs.inline(blobs.externalize(light, store), store) == edit(HEAVY)


def test_uris_that_lost_their_marks_are_logged_and_inlined_on_request(caplog):
    store = MemoryBlobStore()
    bare = without_marks(blobs.externalize(HEAVY, store))
    assert blobs.inline(bare, store) == bare
    assert "'i' has a blob URI" in caplog.text
    assert blobs.inline(bare, store, unmarked=True) == HEAVY
    with refused("missing_blob", "$.messages[0].parts[0].uri"):
        blobs.inline(bare, MemoryBlobStore(), unmarked=True)


def test_a_snapshot_of_0_1_0_inlines_whole_after_more_is_added_and_externalized(old_store):
    more = message("n", api.ImagePart(id="same", data=PAYLOAD), api.ImagePart(id="new", data=b"new"))

    def grown(name):
        snapshot = api.load(OLD / name)
        *others, answer = (first := snapshot.messages[0]).parts
        return snapshot.with_message(first.replace(parts=[*others, answer.replace(metadata={"v": data()})])).append(
            more
        )

    light = blobs.externalize(grown("externalized.json"), old_store)
    assert TRACE not in api.dumps(light)
    assert api.dumps(blobs.inline(light, old_store)) == api.dumps(grown("inlined.json"))


def test_a_tool_result_cannot_name_even_a_blob_of_0_1_0(old_store):
    asked, stolen = call("p", "k"), api.load(OLD / "externalized.json").messages[0].parts[-1].output
    snapshot = conversation(message("m", asked, extensions.tool_result(asked, stolen, id="r")))
    assert blobs.inline(blobs.externalize(snapshot, old_store), old_store) == snapshot


def test_a_file_that_reads_as_a_seal_hides_no_blob_of_0_1_0(old_store):
    blobs.externalize(HEAVY, fresh := MemoryBlobStore())
    (seal,) = (blob for blob in fresh.values() if blob != PAYLOAD)
    blobs.externalize(conversation(message("m", api.ImagePart(id="p", data=seal))), old_store)
    assert blobs.inline(api.load(OLD / "externalized.json"), old_store) == api.load(OLD / "inlined.json")


@pytest.mark.parametrize("error", [KeyError, FileNotFoundError])
def test_a_store_may_say_in_its_own_way_that_a_blob_is_missing(error):
    class Store(MemoryBlobStore):
        def get(self, digest):
            if digest not in self:
                raise error(digest)
            return self[digest]

    store = Store()
    assert blobs.inline(blobs.externalize(HEAVY, store), store) == HEAVY


def test_a_field_of_the_same_name_is_no_mark():
    snapshot = conversation(
        said("m", extra={"x-blobs": "1 2 3"}, metadata={"v": f"aiconv-blob:sha256:{DIGEST}?size=1"})
    )
    assert blobs.inline(snapshot, MemoryBlobStore()) == snapshot


def test_the_stored_marks_and_seals_keep_their_meaning():
    """Never regenerate these files: add others."""
    light, store = api.load(STORED / "externalized.json"), blobs.FolderBlobStore(STORED / "blobs")
    assert TRACE not in api.dumps(light)
    heavy = blobs.inline(light, store)
    assert api.dumps(heavy) == api.dumps(api.load(STORED / "inlined.json"))
    assert blobs.inline(without_marks(light), store) == without_marks(light)
    single, rows, large = map(extensions.tool_output, heavy.message("results").parts[1:])
    assert (single, rows) == (
        PAYLOAD,
        [{1: float("inf"), "png": PAYLOAD, "n": 10**400}, api.TextPart(id="t", text="a")],
    )
    assert json.dumps(large, default=bytes.hex) == "[" * 70 + f'"{PAYLOAD.hex()}"' + "]" * 70
