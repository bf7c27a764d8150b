"""Strings at every length and offset around the vector widths, compared with Python's own JSON."""

import base64
import json
from random import Random

import pytest

from ai_sdk_conversation import (
    ConversationCodec,
    ConversationFileBytes,
    ConversationSyntaxException,
    ReasoningPart,
    TextPart,
    dumps,
    loads,
)
from tests.strategies import AWKWARD
from tests.support import compact, conversation, document, joined, message, refused, said, with_value

LENGTHS = range(141)
# One for each length in UTF-8 and each of Python's storage widths.
FILLERS = {"ascii": "a", "latin-1": "é", "two-byte": "ж", "three-byte": "中", "astral": "🧭"}
ODD = {
    **FILLERS,
    "quote": '"',
    "backslash": "\\",
    "newline": "\n",
    "control": "\x1f",
    "high-half": "\ud83d",
    "low-half": "\udded",
}
each_filler = pytest.mark.parametrize("filler", FILLERS.values(), ids=FILLERS)


def check(texts):
    """Each text is written and read as Python does, from canonical JSON and from escaped JSON."""
    for start in range(0, len(texts), 5000):
        batch = texts[start : start + 5000]
        wire = {"schemaVersion": 1, "id": "c", "metadata": {"v": batch}, "messages": []}
        canonical = compact(wire)
        # Split, so that a failure names the string.
        assert dumps(conversation(metadata={"v": batch})).split(b",") == canonical.split(b",")
        assert dumps(loads(json.dumps(wire))).split(b",") == canonical.split(b",")
        read = loads(canonical).metadata["v"]
        # Equal strings must also have the same storage width, and the same mark for ASCII.
        assert read == batch
        assert list(map(str.isascii, read)) == list(map(str.isascii, batch))


@each_filler
@pytest.mark.parametrize("odd", ODD.values(), ids=ODD)
def test_one_odd_character_at_every_offset_of_every_length(filler, odd):
    check([filler * at + odd + filler * (length - at - 1) for length in LENGTHS for at in range(length)])


@pytest.mark.parametrize("unit", [*ODD.values(), '\\"', "\\u0041", "a\n", "é中", "a🧭"], ids=ascii)
def test_runs_of_every_length_at_every_alignment(unit):
    check(["a" * lead + unit * length for lead in range(65) for length in LENGTHS])


@pytest.mark.parametrize("alphabet", ['ab "\\\n', "ab \x7f\x80ÿ\n", "a ж\u07ff\u0800中\uffff\t", AWKWARD], ids=ascii)
def test_mixtures(alphabet):
    random = Random(0)
    weightings = [[random.random() ** 6 for _ in alphabet] for _ in range(25)]
    lengths = [*LENGTHS, 255, 256, 257, 1023, 1024, 1025, 4097]
    check([joined("".join(random.choices(alphabet, weights, k=n))) for weights in weightings for n in lengths])


def test_every_code_point():
    check([joined("".join(map(chr, range(start, start + 64)))) for start in range(0, 0x110000, 64)])
    check([chr(point) for point in range(0x900)])


@each_filler
@pytest.mark.parametrize("last", ["", "\\", "\ud83d", "🧭"], ids=ascii)
def test_a_string_at_the_end_of_a_buffer(filler, last):
    for length in LENGTHS:
        text = filler * length + last
        wire = document({"id": "p", "type": "text", "text": text})
        assert TextPart(id="p", text=text).text == text
        assert loads(compact(wire)).messages[0].text == text
        assert ConversationCodec.encode(ConversationCodec.decode(wire)) == wire
        assert loads(compact({**wire, text: text})).extra == {text: text}


@each_filler
def test_two_halves_that_meet_become_one_character_at_every_offset(filler):
    for at in LENGTHS:
        halves, whole = (filler * at + middle + filler * 40 for middle in ("\ud83e\udded", "🧭"))
        assert dumps(conversation(said("m", halves))) == dumps(conversation(said("m", whole)))
        assert loads(with_value(b'"%s"').decode() % halves).metadata["v"] == whole


def test_message_text_joins_the_text_parts_only():
    parts = TextPart(id="a", text="Go \ud83e"), ReasoningPart(id="b", text="hm"), TextPart(id="c", text="\udded!")
    assert message("m", *parts).text == "Go 🧭!"
    assert message("m", parts[1]).text == message("m").text == ""


BROKEN = [
    *[b"\x00", b"\n", b"\x1f", b"\\x", b"\\u12g4", b"\\u12"],
    *[b"\x80", b"\xc3", b"\xc0\xaf", b"\xe4\xb8", b"\xe0\x80\x80", b"\xed\xa0\xbd", b"\xf4\x90\x80\x80", b"\xff"],
]


@pytest.mark.parametrize("broken", BROKEN)
@pytest.mark.parametrize("filler", ["z", "中"])
def test_a_broken_sequence_is_found_at_every_offset(broken, filler):
    template = compact(document({"id": "p", "type": "text", "text": "%s"}))
    for at in LENGTHS:
        for after in 0, 70:
            with pytest.raises(ConversationSyntaxException):
                loads(template % ((filler * at).encode() + broken + (filler * after).encode()))


def test_base64_of_every_length():
    random = Random(0)
    for length in range(200):
        data = random.randbytes(length)
        assert ConversationFileBytes(data).bytes == data
        canonical = compact(redacted(base64.b64encode(data).decode()))
        for encode in base64.b64encode, base64.urlsafe_b64encode:
            loaded = loads(compact(redacted(encode(data).decode())))
            assert loaded.messages[0].parts[0].data == data
            assert dumps(loaded) == canonical


@pytest.mark.parametrize("stray", " \n=*é")
def test_a_stray_character_in_base64_is_found_at_every_offset(stray):
    for at in range(139):
        with refused("invalid_base64", "$.messages[0].parts[0].data.base64"):
            loads(compact(redacted("A" * at + stray + "A" * (139 - at))))


def redacted(text):
    return document({"id": "p", "type": "redacted_reasoning", "data": {"kind": "bytes", "base64": text}})


@pytest.mark.parametrize("filler", ["x", "é", "я", "中", "😀", "\n", "\ud83d"], ids=ascii)
@pytest.mark.parametrize("lead", range(4))
def test_a_string_that_is_decoded_in_pieces(filler, lead):
    text = "x" * lead + filler * 70_000 + "中"
    assert TextPart(id="p", text=text).text == text
