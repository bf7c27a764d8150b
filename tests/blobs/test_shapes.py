"""Bytes are found in `data:` URIs and in other programs' shapes, in trees and in text, and nothing else is."""

import base64
import json

import pytest
from hypothesis import given, settings

import ai_sdk_conversation as api
from ai_sdk_conversation import blobs, extensions, formats
from tests import strategies
from tests.history.strategies import (
    DIGEST,
    ENCODED,
    PAYLOAD,
    SPELLINGS,
    TRACE,
    MemoryBlobStore,
    approved,
    data,
    is_valid,
    verdict,
)
from tests.support import call, conversation, message, result, said

URI = f"data:image/png;base64,{ENCODED}"
PNG = base64.b64encode(b"\x89PNG\r\n\x1a\n\x00" + PAYLOAD).decode()
WORDS = TRACE.decode()
URIS = [
    *(f"data:image/png;base64,{spelling}" for spelling in SPELLINGS),
    f"DATA:IMAGE/PNG;BASE64,{ENCODED}",
    f"data:;base64,{ENCODED}",
    f"data:png;base64,{ENCODED}",
    f"data: image/png; base64, {ENCODED}",
    f'data:application/pdf;name="a b.pdf";charset=utf-8;base64,{ENCODED}',
    f"data:application/pdf;name={'é' * 300};base64,{ENCODED}",
    f"data:image/png;base64,{ENCODED.replace('+', '%2B').replace('/', '%2f')}",
    f"data:,{WORDS}",
    f"data:text/plain;charset=utf-8,a%20(b)%20{WORDS}",
    f"data:image/svg+xml,%3Csvg%3E{WORDS}%3C/svg%3E",
    f"data:image/svg+xml;utf8,<svg width=\"1\" fill='red'> {WORDS} </svg>",
]


def shapes(text):
    return [
        {"type": "image", "data": text, "annotations": {"audience": ["user"]}, "mimeType": "image/png"},  # MCP
        {"type": "audio", "data": text, "mime_type": "audio/wav"},
        {"type": "resource", "resource": {"uri": "file:///a", "blob": text}},
        {"type": "input_file", "file_data": text},  # OpenAI
        {"data": [{"b64_json": text, "revised_prompt": "A {ferry"}]},
        {"result": text, "revised_prompt": "ferry " * 200, "type": "image_generation_call"},
        {"type": "input_audio", "input_audio": {"data": text, "format": "wav"}},
        {"id": "a", "data": text, "transcript": "Hello"},
        {"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": text}},  # Anthropic
        {"inlineData": {"data": text, "mimeType": "video/mp4"}},  # Gemini
        {"inline_data": {"data": text}},
        {"image": {"imageBytes": text}},
        {"type": "image", "base64": text, "mime_type": "image/png"},  # LangChain
        {"type": "file", "source_type": "base64", "data": text},
        {"data": text, "media_type": "image/png", "kind": "binary"},  # pydantic-ai
        data(text=text),
    ]


def as_texts(value):
    text = json.dumps(value)
    yield from (text, json.dumps(value, indent=1), json.dumps({"text": text}), text.replace("/", "\\/"), repr(value))
    yield f'It said "this:\n```json\n{text}\n```'


def with_output(output):
    return conversation(message("m", call("p", "k"), result("r", "k", output), role="assistant"))


def check(snapshot, *, moves=True):
    store = MemoryBlobStore()
    light, stripped = blobs.externalize(snapshot, store), blobs.strip(snapshot)
    assert TRACE not in api.dumps(stripped)
    assert (TRACE not in api.dumps(light)) == moves
    assert is_valid(light)
    assert is_valid(stripped)
    assert (blobs.strip(stripped), blobs.externalize(light, store)) == (stripped, light)
    assert api.dumps(blobs.inline(api.loads(api.dumps(light)), store)) == api.dumps(snapshot)
    return stripped


@pytest.mark.parametrize("uri", URIS)
def test_a_data_uri_leaves_every_place(uri):
    check(conversation(message("m", api.ImagePart(id="p", uri=uri), api.SourcePart(id="s", uri=uri))))
    check(conversation(said("m", metadata={"a": [uri]}), metadata={uri: "a caption"}, extra={"x": uri}))
    check(approved(call("p", "k", image=uri).replace(extra={"rawInput": json.dumps({"image": uri})})))
    check(with_output(json.dumps({"page": f"<img src='{uri}'>"})))
    check(conversation(said("m", f"See ![this]({uri}).")), moves=False)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_shape_leaves_a_tree_and_json_that_is_held_as_text(spelling):
    for shape in shapes(spelling):
        check(with_output([shape]))
        for text in as_texts(shape):
            check(with_output(text))


def test_json_that_is_cut_short_loses_its_bytes_too():
    text = json.dumps({"mimeType": "image/png", "data": ENCODED})
    check(with_output(text[:-9]))


def test_a_known_kind_of_file_is_found_under_any_key():
    check(with_output({"screenshot": PNG, "log": f"saved\n{PNG}\n"}))


def test_a_packed_tree_loses_the_bytes_in_its_text():
    rows = [data(text=ENCODED, n=number) for number in range(3000)]
    use = {"type": "tool_use", "id": "k", "name": "f", "input": {"rows": rows}}
    check(formats.anthropic.read([{"role": "assistant", "content": [use], "more": rows}]))


@pytest.mark.parametrize(
    ("text", "left"),
    [
        (f"![a]({URI}) b", "![a](_) b"),
        (f"{URI}\nThanks", "_\nThanks"),
        ("data:image/png;base64,AAAA\nThanks", "_\nThanks"),
        (f"{URI[:50]}\n{ENCODED[:28]}\nAAAA\n\nThanks, all", "_\n\nThanks, all"),
        (f"{URI} is it, and {URI}.", "_ is it, and _."),
        (json.dumps({"a": 'data:text/plain,a "b" c', "d": 1}), r'{"a": "_ \"b\" c", "d": 1}'),
    ],
)
def test_the_text_around_the_bytes_stays(text, left):
    stripped = blobs.strip(conversation(said("m", text))).messages[0].parts[0].text
    pieces = (piece.partition("&as=base64")[2] for piece in stripped.split("aiconv-stripped:")[1:])
    assert "_".join([stripped.partition("aiconv-stripped:")[0], *pieces]) == left


@pytest.mark.parametrize(
    "output",
    [
        {"type": "text", "media_type": "text/plain", "data": "Skagen harbour is deep"},
        {"type": "text", "media_type": "text/plain", "data": "Oslo"},
        {"type": "image", "data": "photo"},
        {"mimeType": "text/csv", "data": "port,depth\nSkagen,11"},
        {"type": "redacted_thinking", "data": ENCODED},
        {"data": ENCODED, "result": ENCODED, "blob": ENCODED, "other": {"mimeType": "a/b"}},
        'data: {"a": 1, "b": 2}\n\ndata:[1,2]',
        "metadata:text/plain,b and data: 1/2, 3/4 and Data:yes,no",
        'f("data:image/png;base64," + x, "data:image/png;base64", y) # data:image/png;base64, then digits',
    ],
)
def test_what_only_resembles_bytes_stays(output):
    for each in (output, *as_texts(output)):
        assert blobs.strip(with_output(each)) == with_output(each)


def test_names_that_bind_records_are_never_rewritten():
    parts = [api.ToolCallPart(id=URI, call_id=URI, name=URI, arguments={}), result("r", URI)]
    assert blobs.strip(conversation(message("m", *parts))) == conversation(message("m", *parts))


def test_every_spelling_is_measured_and_stored_by_its_bytes():
    snapshot, store = with_output([URI, *shapes(ENCODED), json.dumps(data())]), MemoryBlobStore()
    assert blobs.strip(snapshot, over=len(PAYLOAD)) == snapshot
    blobs.externalize(snapshot, store, over=len(PAYLOAD) - 1)
    assert (store[DIGEST], len(store)) == (PAYLOAD, 2)


def test_two_keys_that_spell_the_same_bytes_stay_two():
    assert len(check(with_output({URI: 1, URI.rstrip("="): 2})).messages[0].parts[1].output) == 2


def test_reasoning_that_loses_bytes_loses_its_signature():
    parts = [api.ReasoningPart(id=id, text=text, signature="s") for id, text in (("a", URI), ("b", "base64"))]
    assert [part.signature for part in blobs.strip(conversation(message("m", *parts))).messages[0].parts] == [None, "s"]


@pytest.mark.parametrize("value", [URI, f"see {URI}", *shapes(ENCODED)[:1], data()])
def test_a_call_never_verifies_while_its_bytes_are_away(value):
    ready, store = approved(call("p", "k", image=value)), MemoryBlobStore()
    light = blobs.externalize(ready, store)
    assert TRACE not in api.dumps(light)
    assert "ok" not in (verdict(light), verdict(blobs.strip(ready)))
    assert verdict(blobs.inline(light, store)) == "ok"


@pytest.mark.parametrize("format", [formats.openai, formats.anthropic, formats.bit])
def test_an_export_reports_bytes_that_are_away(format):
    def losses(snapshot):
        format.write(snapshot, on_loss=(found := []).append)
        return set(found)

    asked = call("p", "k")
    for snapshot in (
        *map(with_output, [URI, *shapes(ENCODED), json.dumps(data())]),
        conversation(message("m", call("p", "k", image=URI), role="assistant")),
        conversation(message("m", api.ImagePart(id="p", uri=URI))),
        conversation(message("m", asked, extensions.tool_result(asked, {"png": PAYLOAD}, id="r"), role="assistant")),
    ):
        for light in (blobs.strip(snapshot), blobs.externalize(snapshot, MemoryBlobStore())):
            assert losses(light) - losses(snapshot)
    assert losses(blobs.strip(conversation(said("m", URI)))) - losses(conversation(said("m", URI)))


def test_redacted_reasoning_that_is_away_is_not_sent_empty():
    snapshot = conversation(message("m", api.RedactedReasoningPart(id="p", data=PAYLOAD), role="assistant"))
    written = formats.anthropic.write(blobs.strip(snapshot, redacted_reasoning=True), on_loss=(found := []).append)
    assert (written["messages"], bool(found)) == ([], True)


def _jumble(random):
    """Fragments of URIs, of JSON and of our own stand-ins, run together in every kind of place."""
    own = f"aiconv-blob:sha256:{DIGEST}?size={len(PAYLOAD)}"
    look_alikes = [own + query for query in ("", "&kind=bytes", "&as=base64", "&type=image/png%3Bbase64&as=base64")]
    pieces = [*URIS, *look_alikes, *SPELLINGS, PNG, *"\"'\\{}() \n,=&1é\ud83d", '"data":"', '"mimeType":', "&type="]
    pieces += [json.dumps(shape) for shape in shapes(ENCODED)]

    def text():
        return "".join(random.choices(pieces, k=random.choice([1, 1, 2, 6])))

    def tree():
        forged = {"kind": "url", "url": random.choice(look_alikes)}
        return [text(), {text(): text()}, random.choice(shapes(text())), forged, data(), URI]

    parts = [call("p", "k", v=tree()), result("r", "k", tree()), api.ImagePart(id="i", uri=text())]
    return conversation(message("m", *parts, metadata={"v": tree()}), said("t", text()), metadata={"v": tree()})


@settings(max_examples=settings.default.max_examples * 2)
@given(strategies.randoms.map(_jumble))
def test_any_text_comes_back_byte_for_byte(snapshot):
    store = MemoryBlobStore()
    light = blobs.externalize(blobs.externalize(snapshot, store, over=len(PAYLOAD)), store)
    assert api.dumps(blobs.inline(light, store)) == api.dumps(snapshot)
    assert is_valid(blobs.strip(snapshot))
