"""Bytes in a text leave whole, and take none of the text with them."""

import base64
import hashlib
import json
import random
from urllib.parse import quote

import pytest

import ai_sdk_conversation as api
from ai_sdk_conversation import blobs
from ai_sdk_conversation._shared import wrapping
from ai_sdk_conversation._shared.stand_ins import URI as STAND_IN
from tests.history.strategies import MemoryBlobStore
from tests.support import call, conversation, message, result

HEADER = "data:image/png;base64,"
NOISE = random.Random(1).randbytes(600)
WORDS = [
    *(
        "Done",
        "OK",
        "FAIL",
        "the",
        "a",
        "2024",
        "x86_64",
        "getUserById",
        "OAuth2Client",
        "macOS",
        "C++",
        "naïve",
        "完了",
    ),
    *("/home/user/projects/screenshots/shot.png", "src/Widgets/MainWindow/index", "internationalization", "README"),
    *("foo=bar", 'src="a"', "-", "+", ">", "=====", "-" * 64, "-" * 76, "data:", "(see", "above)."),
    *(hashlib.sha1(b"a").hexdigest(), hashlib.sha256(b"a").hexdigest(), "123e4567-e89b-12d3-a456-426614174000"),
]


def png(size=600):
    return b"\x89PNG\r\n\x1a\n\0" + NOISE[1:size] + b"IEND\xaeB`\x82"


def encoded(data):
    return base64.b64encode(data).decode()


def wrapped(text, gap="\n", width=76):
    return gap.join(text[at : at + width] for at in range(0, len(text), width))


def label(data):
    return f"<{len(data)} {hashlib.sha256(data).hexdigest()}>"


def left_of(output):
    """What `strip` leaves, with a label for each marker. The output must also come back from a store."""
    snapshot, store = conversation(message("m", call("p", "k"), result("r", "k", output))), MemoryBlobStore()
    assert api.dumps(blobs.inline(blobs.externalize(snapshot, store), store)) == api.dumps(snapshot)
    text = json.dumps(json.loads(api.dumps(blobs.strip(snapshot)))["messages"][0]["parts"][1]["output"])
    return json.loads(STAND_IN.sub(r"<\g<size> \g<digest>>", text))


def _spelled(rng):
    """Some bytes, and their spelling."""
    data = png(rng.randrange(200, 600))
    digits, gap = encoded(data), rng.choice(["\n", "\r\n", "\n    ", "\n+", "\n> ", "&#10;", " "])
    spellings = [
        digits,
        HEADER + digits,
        HEADER + base64.urlsafe_b64encode(data).decode().rstrip("="),
        HEADER + digits.replace("+", rng.choice(["&#x2B;", "&#43;", "%2B"])),
        quote(HEADER + digits, safe=""),
        wrapped(digits, gap, rng.choice([60, 64, 70, 76])),
        HEADER + wrapped(digits, gap, rng.choice([64, 76])),
        wrapped(HEADER + digits, "\n", 80),
        "data:image/png," + quote(data, safe=""),
    ]
    return data, rng.choice(spellings)


@pytest.mark.parametrize("seed", range(4))
def test_payloads_among_words_keep_every_word_and_lose_every_byte(seed):
    rng = random.Random(seed)
    for _ in range(100):
        text = expected = ""
        for _ in range(3):
            data, spelling = _spelled(rng)
            words = "".join(rng.choice([" ", "\n", "\r\n", "\n\n", "\t"]) + word for word in rng.sample(WORDS, 2))
            text, expected = f"{text}{spelling}{words}\n", f"{expected}{label(data)}{words}\n"
        assert left_of(text) == expected


@pytest.mark.parametrize("word", WORDS)
def test_a_word_stays_after_base64_that_fills_its_last_line(word):
    for size, width in ((48, 64), (57, 76), (480, 64), (570, 76), (570, 1000)):
        data = png(size - 16)
        assert left_of(f"{HEADER}{wrapped(encoded(data), width=width)}\n{word}") == f"{label(data)}\n{word}"


@pytest.mark.parametrize(
    ("before", "uri", "data", "after"),
    [
        ("", "data:text/plain,hello", b"hello", "\nThe run failed."),
        ("Open ", "data:text/plain,a,b", b"a,b", ", then wait."),
        ("`", "data:text/plain,hello", b"hello", "`是标志"),
        ('say("', "data:text/plain,hello", b"hello", ' is the URI")'),
        ("", "data:image/svg+xml,%3Csvg%2F%3E", b"<svg/>", " is the logo, unlike <svg></svg>"),
        ("", "data:image/svg+xml,%3Csvg%3E", b"<svg>", " is cut, unlike <svg></svg>"),
        ("", "data:image/svg+xml,%3Csvg a='1'%3E<svg></svg>%3C/svg%3E", b"<svg a='1'><svg></svg></svg>", " it is"),
        ('<a href="', "data:text/plain,a b", b"a b", '">c</a>'),
    ],
)
def test_a_uri_that_is_not_base64_ends_where_the_text_resumes(before, uri, data, after):
    assert left_of(before + uri + after) == before + label(data) + after
    assert left_of(json.dumps([before + uri + after])) == json.dumps([before + label(data) + after])


@pytest.mark.parametrize(
    "text",
    [
        'data: {"a":1,"b":2}\n\ndata:{"a":1,"b":2}\n\ndata: [DONE]',
        "data:text/plain; it is the default,see below",
        "data:text/plain;charset=utf-8 is the prefix.\nNext,the body",
        "data:image/png;base64,YOUR_IMAGE_HERE",
        "data:image/png;base64,\n/home/user/projects/screenshots/shot.png",
        "data:text/plain,${body}",
        "f(`data:text/plain,${body}`, 'data:text/plain,%s' % body, {data:image/2,size:3})",
        "/9j/workspace/projects/screenshots",
        '{"mimeType": "text/plain", "data": "internationalization\\nand\\nlocalization"}',
    ],
)
def test_text_that_only_mentions_data_stays(text):
    assert left_of(text) == text


@pytest.mark.parametrize("before", ["\x1b[32m", "\x1b[1;38;5;208m", "+", "a\n-", "\x1b[32m+"])
def test_a_file_is_found_after_a_colour_code_or_the_sign_of_a_diff(before):
    assert left_of(f"{before}{encoded(png())}\x1b[0m") == f"{before}{label(png())}\x1b[0m"


@pytest.mark.parametrize("marker", b"\xc0\xc2\xc4\xdb\xdd\xe0\xe1\xee\xfe")
def test_a_jpeg_is_found_whatever_its_first_segment(marker):
    data = b"\xff\xd8\xff" + bytes([marker]) + NOISE
    assert left_of(encoded(data)) == label(data)


def test_a_token_stays_after_a_short_payload():
    token = encoded(NOISE[:48])
    assert left_of(f"{HEADER}AAAA\n{token}") == f"{label(bytes(3))}\n{token}"


@pytest.mark.parametrize("end", [b"\x0f\xff\xd9", b"\0\0;", b"%%EOF", b"%%EOF\n", bytes(3)])
def test_the_last_bytes_of_a_file_are_not_taken_for_a_word(end):
    data = NOISE[: 117 - len(end)] + end
    assert left_of(f"{HEADER}{wrapped(encoded(data))}\nDone") == f"{label(data)}\nDone"


def test_files_of_one_size_on_successive_lines_stay_two():
    assert left_of(f"{encoded(png(599))}\n" * 2) == f"{label(png(599))}\n" * 2


@pytest.mark.parametrize(
    ("before", "gap", "after"),
    [("", "", " "), ("\n  ", "\n  ", "\n"), ("", " ", ""), ("", "", "... [truncated]"), ("", "", "\n[cut]")],
)
def test_declared_base64_leaves_without_what_surrounds_it(before, gap, after):
    given, left = (
        {"type": "audio", "data": before + text + after} for text in (wrapped(encoded(NOISE), gap), label(NOISE))
    )
    assert left_of(given) == left
    assert left_of(json.dumps(given)) == json.dumps(left)
    assert left_of(json.dumps(given)[:-2]) == json.dumps(left)[:-2]


@pytest.mark.parametrize(
    "printed",
    [
        "[AudioContent(type='audio', data='@', mimeType='audio/mpeg')]",
        "type='image' data='@' mimeType='image/heic'",
        "BlobResourceContents(uri=AnyUrl('file:///a'), mimeType=None, meta=None, blob='@')",
        "{ type: 'image', data: '@', mimeType: 'image/heic' }",
        "{'inline_data': {'data': b'@'}}",
    ],
)
def test_a_printed_object_loses_its_bytes(printed):
    assert left_of(printed.replace("@", encoded(NOISE))) == printed.replace("@", label(NOISE))


@pytest.mark.parametrize("piece", ["/9j/workspace/screenshots\n", f"{HEADER}AAAA\n", f"{encoded(png())}\n"])
def test_the_lines_read_grow_with_the_text(piece, monkeypatch):
    reads, line_at = [], wrapping._line_at
    monkeypatch.setattr(wrapping, "_line_at", lambda text, at: reads.append(at) or line_at(text, at))
    blobs.strip(conversation(message("m", api.TextPart(id="p", text=piece * 500))))
    assert 500 <= len(reads) <= 3 * 500
