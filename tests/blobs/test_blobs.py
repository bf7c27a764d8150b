"""Bytes leave a conversation from every place, and come back exactly."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings

import ai_sdk_conversation as api
from ai_sdk_conversation import blobs
from tests.history.strategies import (
    DIGEST,
    ENCODED,
    LITERALS,
    NOT_BASE64,
    PAYLOAD,
    SPELLINGS,
    TRACE,
    MemoryBlobStore,
    any_conversations,
    approved,
    bytes_of,
    data,
    is_valid,
    load,
    media_histories,
    verdict,
)
from tests.support import call, conversation, document, message, nested, refused, result, run_python, said

ADDRESS = f"sha256:{DIGEST}?size={len(PAYLOAD)}"
IMAGE = conversation(message("m", api.ImagePart(id="p", data=PAYLOAD)))
REDACTED = conversation(message("m", api.RedactedReasoningPart(id="p", data=PAYLOAD)))


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "new" / "blobs"


@pytest.fixture
def store(folder):
    return blobs.FolderBlobStore(folder)


def files(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def with_output(output):
    return conversation(message("m", call("p", "k"), result("r", "k", output)))


def last_part(snapshot):
    return snapshot.messages[-1].parts[-1]


@settings(max_examples=settings.default.max_examples * 3)
@given(media_histories)
def test_bytes_leave_every_place_and_come_back_to_the_same_json(snapshot):
    store = MemoryBlobStore()
    light = blobs.externalize(snapshot, store, redacted_reasoning=True)
    stripped = blobs.strip(snapshot, redacted_reasoning=True)
    for each in (light, stripped):
        assert is_valid(each)
        assert TRACE not in api.dumps(each)
        assert api.dumps(each).count(LITERALS) == api.dumps(snapshot).count(LITERALS)
        assert api.dumps(blobs.strip(each, redacted_reasoning=True)) == api.dumps(each)
        assert api.dumps(blobs.externalize(each, store, redacted_reasoning=True)) == api.dumps(each)
    assert api.dumps(blobs.inline(api.loads(api.dumps(light)), store)) == api.dumps(snapshot)
    assert api.dumps(blobs.inline(stripped, store)) == api.dumps(stripped)


@given(any_conversations)
def test_any_conversation_comes_back_and_messages_without_bytes_are_untouched(snapshot):
    store = MemoryBlobStore()
    light = blobs.externalize(snapshot, store, redacted_reasoning=True)
    assert api.dumps(blobs.inline(light, store)) == api.dumps(snapshot)
    for each in (light, blobs.strip(snapshot)):
        assert is_valid(each)
        pairs = zip(bytes_of(*snapshot.messages), bytes_of(*each.messages), strict=True)
        assert all(old == new for old, new in pairs if b"base64" not in old and b"data:" not in old.lower())


def test_a_marker_gives_the_size_and_digest(store):
    assert last_part(blobs.strip(IMAGE)) == api.ImagePart(id="p", uri=f"aiconv-stripped:{ADDRESS}")
    assert last_part(blobs.externalize(IMAGE, store)).uri == f"aiconv-blob:{ADDRESS}"


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_any_spelling_is_measured_by_its_bytes(spelling):
    snapshot, store = with_output(data("base64", spelling)), MemoryBlobStore()
    marker = {"kind": "url", "url": f"aiconv-stripped:{ADDRESS}&kind=base64"}
    assert last_part(blobs.strip(snapshot, over=len(PAYLOAD) - 1)).output == marker
    assert blobs.strip(snapshot, over=len(PAYLOAD)) == snapshot
    assert (blobs.externalize(snapshot, store, over=len(PAYLOAD)), store) == (snapshot, {})


@pytest.mark.parametrize("text", [*NOT_BASE64, "?" * 50])
def test_text_that_is_no_base64_is_measured_as_it_is(text):
    assert last_part(blobs.strip(with_output(data(text=text)), over=len(PAYLOAD))).output["kind"] == "url"


@pytest.mark.parametrize(
    "output",
    [ENCODED, {"base64": ENCODED}, data("other"), data(text=[ENCODED]), data(text="")],
)
def test_what_is_no_data_object_stays(output, store, folder):
    snapshot = with_output(output)
    assert blobs.strip(snapshot) == blobs.externalize(snapshot, store) == snapshot
    assert not folder.exists()


def test_redacted_reasoning_stays_unless_asked_for(store):
    assert blobs.strip(REDACTED) == blobs.externalize(REDACTED, store) == REDACTED
    assert TRACE not in api.dumps(blobs.strip(REDACTED, redacted_reasoning=True))


def test_thousands_of_screenshots_leave_tool_results_even_at_the_limits_of_a_tree():
    shots = [data(text=f"{number:08}") for number in range(3333)]
    snapshot, store = with_output(shots).append(said("deep", metadata={"v": nested(62, data())})), MemoryBlobStore()
    light = blobs.externalize(snapshot, store)
    assert b'"base64"' not in api.dumps(light)
    assert blobs.inline(light, store) == snapshot


def test_a_call_with_bytes_verifies_only_while_it_has_them(store):
    ready = approved(call("p", "k", image=data()))
    light = blobs.externalize(ready, store)
    assert [verdict(each) for each in (light, blobs.inline(light, store))] == ["arguments_changed", "ok"]
    assert verdict(blobs.strip(ready)) == "arguments_changed"
    assert verdict(blobs.strip(ready, over=len(PAYLOAD))) == "ok"


@pytest.mark.parametrize("spelling", SPELLINGS + NOT_BASE64)
def test_stripped_bytes_do_not_survive_in_a_fingerprint_or_raw_input(spelling):
    arguments = {"images": [data(text=spelling), data("base64", spelling, also=data())]}
    text = json.dumps(arguments)
    for raw in (json.dumps(arguments, indent=1), text.replace("+", "\\u002B"), text[: text.rindex(ENCODED) + 35]):
        stripped = blobs.strip(approved(call("p", "k", **arguments).replace(extra={"rawInput": raw})))
        assert TRACE not in api.dumps(stripped)
        assert stripped.tool_call("k").extra["rawInput"].count("aiconv-stripped:") == 3
        assert blobs.strip(stripped) == stripped


FULL = [0] * 9998


@pytest.mark.parametrize(
    "part",
    [
        {"type": "image", "data": data(note="mine"), "x-blob-data": {"note": 1}},
        {"type": "image", "data": data(note=nested(63, "mine"))},
        {"type": "image", "data": data(note="mine", more=FULL[1:])},
        {"type": "image", "data": data(note="mine", image=data()), "x": FULL},
        {"type": "image", "data": data(), "x-blobs": "mine"},
        {"type": "image", "data": data(), "x": ["mine", *FULL[1:]]},
        {"type": "redacted_reasoning", "data": data(**{"x-blob": "mine"})},
        {"type": "redacted_reasoning", "data": data(x=["mine", *FULL[1:]])},
        {"type": "other", "uri": f"data:;base64,{ENCODED}", "x": ["mine", *FULL[4:]]},
    ],
)
def test_a_record_with_no_room_for_our_fields_is_still_stripped_and_loses_nothing(part, store):
    snapshot = load(document({"id": "p", **part}))
    stripped = blobs.strip(snapshot, redacted_reasoning=True)
    assert is_valid(stripped)
    assert (TRACE in api.dumps(stripped), b"mine" in api.dumps(stripped)) == (False, True)
    light = blobs.externalize(snapshot, store, redacted_reasoning=True)
    assert api.dumps(blobs.inline(light, store)) == api.dumps(snapshot)


@pytest.mark.parametrize(
    "part",
    [
        {"type": "redacted_reasoning", "data": data(text="QUJD", **{"x-blob": f"aiconv-blob:{ADDRESS}"})},
        {"type": "other", "data": {"kind": "url", "url": f"aiconv-blob:{ADDRESS}", "base64": "mine"}},
        {"type": "other", "uri": f"aiconv-blob:{ADDRESS}", "url": f"aiconv-blob:{ADDRESS}"},
        {"type": "source", "uri": f"aiconv-blob:{ADDRESS}"},
        {"type": "image", "uri": "https://example.invalid/a.png"},
        {"type": "image", "uri": "file:///a.png"},
        {"type": "image", "uri": f"data:image/png;base64,{ENCODED}"},
    ],
)
def test_inline_leaves_what_externalize_did_not_write(part):
    snapshot = load(document({"id": "p", **part}))
    assert blobs.inline(snapshot, MemoryBlobStore()) == snapshot


@pytest.mark.parametrize(
    "address",
    [
        "../secret",
        "sha256:../../secret?size=1",
        "sha256:{secret}?size=1",
        f"sha256:{DIGEST}/../../../secret?size=1",
        f"sha256:{DIGEST.upper()}?size=1",
        f"sha256:{DIGEST}\x00?size=1",
        f"{ADDRESS}\n",
        f"{ADDRESS}&kind=other",
        "//example.invalid/a",
        "\ud83d",
    ],
)
def test_a_hostile_uri_never_reaches_the_store(address, tmp_path):
    class Untouchable:
        def get(self, digest):
            raise AssertionError(digest)

    uri = "aiconv-blob:" + address.format(secret=tmp_path / "secret")
    snapshot = conversation(message("m", api.ImagePart(id="p", uri=uri)), metadata={"v": {"kind": "url", "url": uri}})
    assert blobs.inline(snapshot, Untouchable(), unmarked=True) == snapshot


@pytest.mark.parametrize("blob", [b'"","admin":"yes"', b"[]", b'"\xff"', b'"\\x"', b'"\n"', b""])
def test_a_blob_cannot_put_json_of_its_own_into_a_snapshot(blob):
    store = MemoryBlobStore()
    uri = f"aiconv-blob:sha256:{store.put(blob)}?size=1&kind=bytes&text"
    with refused("invalid_blob_uri", "$.messages[0].parts[1].output.url"):
        blobs.inline(with_output({"kind": "url", "url": uri}), store, unmarked=True)


def test_the_store_takes_nothing_but_a_digest(store, tmp_path):
    (secret := tmp_path / "secret").write_bytes(PAYLOAD)
    for name in (str(secret), "../../../secret", "", f"{DIGEST}\n"):
        with refused("invalid_blob_uri"):
            store.get(name)


def test_equal_bytes_are_stored_once(store, folder):
    blobs.externalize(IMAGE.append(said("t", metadata={"a": data(), "b": data("base64")})), store)
    (path,) = [each for each in files(folder) if not each.read_bytes().startswith(b"aiconv-blob seal")]
    assert (path, len(files(folder))) == (folder / "v1" / DIGEST[:2] / DIGEST, 2)
    before = path.stat().st_ino
    assert (store.put(PAYLOAD), path.stat().st_ino, path.read_bytes()) == (DIGEST, before, PAYLOAD)


@pytest.mark.parametrize("content", [None, b"", PAYLOAD[::-1]])
def test_a_missing_or_altered_blob_is_an_error_until_it_is_stored_again(content, store, folder):
    light, path = blobs.externalize(IMAGE, store), folder / "v1" / DIGEST[:2] / DIGEST
    path.unlink()
    if content is not None:
        path.write_bytes(content)
    with refused("missing_blob" if content is None else "damaged_blob", "$.messages[0].parts[0].uri") as caught:
        blobs.inline(light, store)
    assert caught.type is blobs.BlobException
    store.put(PAYLOAD)
    assert blobs.inline(light, store) == IMAGE


@pytest.mark.skipif(os.name != "posix", reason="needs symbolic links")
def test_a_link_in_the_folder_is_not_written_through(store, folder, tmp_path):
    (outside := tmp_path / "outside").write_bytes(b"mine")
    store.put(PAYLOAD)
    (path,) = files(folder)
    path.unlink()
    path.symlink_to(outside)
    with refused("damaged_blob"):
        store.get(DIGEST)
    assert (store.get(store.put(PAYLOAD)), outside.read_bytes()) == (PAYLOAD, b"mine")


def test_a_failed_write_leaves_nothing(store, folder, monkeypatch):
    def full(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "replace", full)
    with pytest.raises(OSError, match="No space"):
        blobs.externalize(IMAGE, store)
    assert files(folder) == []


def test_processes_may_store_the_same_blobs_at_once(folder, tmp_path):
    source = """
        import os, sys, time
        from ai_sdk_conversation.blobs import FolderBlobStore

        store, gate = FolderBlobStore(sys.argv[1]), sys.argv[2]
        os.mkdir(os.path.join(gate, str(os.getpid())))
        deadline = time.monotonic() + 60
        while len(os.listdir(gate)) < 3 and time.monotonic() < deadline:
            time.sleep(0.001)
        print(all(store.get(store.put(blob)) == blob for blob in (bytes([n]) * 100_000 for n in range(20))))
    """
    (gate := tmp_path / "gate").mkdir()
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda _: run_python(source, folder, gate), range(3))) == ["True"] * 3
    assert len(files(folder)) == 20


def test_mistaken_arguments_are_refused(folder):
    for store in (None, folder):
        with pytest.raises(TypeError, match="FolderBlobStore"):
            blobs.externalize(IMAGE, store)
    with pytest.raises(ValueError, match="over must"):
        blobs.strip(IMAGE, over=-1)
