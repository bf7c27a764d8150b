"""No text fails a page, or costs work or HTML out of proportion to its size."""

import random
import sys

import pytest

import ai_sdk_conversation as api
from tests.support import ROOT, nested
from tests.web.support import html_of, thread, with_parts

escape = pytest.importorskip("markupsafe").escape
markdown = pytest.importorskip("ai_sdk_conversation.web._markdown").markdown

PLAIN = '<p class="plain">'
CALL = {"type": "tool_call", "callId": "c1", "name": "f", "arguments": {"text": "long " * 5000}}
COSTLY = {
    "references": f"[x]: http://a.example/{'b' * 2000}\n\n" + "[x]" * 700,
    "images": f"[x]: http://a.example/{'b' * 2000}\n\n" + "![x]" * 500,
    "wide table": "h|" * 300 + "\n" + "-|" * 300 + "\n" + "c\n" * 300,
    "brackets": "[" * 4000,
    "image brackets": "![" * 2000,
    "open links": "[a](<" * 30 + "[a](b" * 800,
    "deep quote": ">" * 200 + " words",
    "deep list": "- " * 200 + "words",
    "lazy quote": ">" * 30 + "a\n" * 2000,
    "deep emphasis": "*" * 1000 + "words" + "*" * 1000,
}
ORDINARY = {
    "prose": ("Words, *some* of them **bold**, with `code` & a [link](https://a.example/b).\n\n" * 700, "<a ", 700),
    "table": ("| n | square |\n|--:|---|\n" + "".join(f"| {n} | {n * n} |\n" for n in range(2000)), "<tr>", 2001),
    "list": ("- An item\n  - with one below\n" * 1000, "<li>", 2000),
    "code": ("```\n" + "x = [1]\n" * 7000, "<pre>", 1),
    "citations": ("A claim, and its source [1]. " * 500 + "\n\n[1]: https://a.example/b/c/d", "<a ", 500),
    "tiny table": ("a|b\n-|-\n1|2", "<td>", 2),
}
PIECES = [*'[]()!*_`~<>&#\\|-:\n \t"a1é\ud83d', "](", "![", "<http://a>", "> ", "- ", "```", "&amp;", "[a]: http://b\n"]


def rendered_in_proportion(text):
    """Counts the Python calls. The bound is that of a short text, which may be the densest."""
    calls = 0

    def count(frame, event, _):
        nonlocal calls
        calls += event == "call"

    sys.setprofile(count)
    try:
        html = markdown(text)
    finally:
        sys.setprofile(None)
    assert calls < 200 * (len(text) + 40), ascii(text[:100])
    assert len(html) <= 12 * (len(text) + 40), ascii(text[:100])
    return html


@pytest.mark.parametrize("text", COSTLY.values(), ids=COSTLY)
def test_a_costly_text_is_shown_whole_as_it_was_written(text):
    assert str(rendered_in_proportion(text)) == f"{PLAIN}{escape(text)}</p>"


@pytest.mark.parametrize(("text", "tag", "count"), ORDINARY.values(), ids=ORDINARY)
def test_long_ordinary_markdown_is_rendered(text, tag, count):
    assert str(markdown(text)).count(tag) == count


def test_our_own_pages_are_rendered():
    assert {PLAIN in markdown(path.read_text("utf-8")) for path in (ROOT / "docs").glob("*.md")} == {False}


@pytest.mark.parametrize("seed", range(4))
def test_runs_of_any_markup_stay_in_proportion(seed):
    chance = random.Random(seed)

    def phrase():
        return "".join(chance.choices(PIECES, k=chance.randint(1, 4)))

    for _ in range(20):
        rendered_in_proportion("".join(phrase() * chance.choice([1, 30, 400]) for _ in range(3)))


def test_a_quoted_table_that_ends_in_a_bare_quote_is_shown():
    assert "last cell" in html_of(thread("c", "> | a | b |\n> |---|---|\n> | 1 | last cell |\n>"))


def artifact(version, content):
    return {"type": "x-artifact", "data": {"artifactId": "a", "version": version, "content": content}}


def far_from_their_call(part):
    whole = with_parts(CALL, *[part] * 200)
    call, *rest = whole.messages[0].parts
    first, last = whole.messages[0].replace(id="first", parts=[call]), whole.messages[0].replace(parts=rest)
    return whole.replace(messages=[first, *thread("c", *["Between"] * 30).messages, last])


SHAPES = {
    "small parts": lambda: with_parts(*[{"type": "text", "text": "a|" * 20 + "\n" + "-|" * 20 + "\na" * 20}] * 200),
    "deep tree": lambda: with_parts(CALL | {"arguments": {"tree": nested(55, [0] * 9000)}}),
    "versions": lambda: with_parts(*(artifact(n + 1, "long " * 1000 * (n >= 190)) for n in range(200))),
    "one version": lambda: with_parts(artifact(1, "long " * 5000), *[artifact(2, "")] * 200),
    "results": lambda: far_from_their_call({"type": "tool_result", "callId": "c1", "output": 1, "isError": False}),
    "approvals": lambda: far_from_their_call({"type": "approval", "callId": "c1", "status": "pending"}),
}


@pytest.mark.parametrize("make", SHAPES.values(), ids=SHAPES)
@pytest.mark.parametrize("view", ["", "/json"])
def test_a_page_is_in_proportion_to_its_thread(make, view):
    conversation = make()
    assert len(html_of(conversation, view)) < 8 * len(api.dumps(conversation))


def test_ordinary_json_is_indented_whatever_its_strings_hold():
    conversation = with_parts(CALL | {"arguments": {"text": '\\"' + "[" * 500, "list": [1]}})
    assert html_of(conversation, "/json").encode() == api.dumps(conversation, indent=2)
    assert "[\n    1\n  ]" in html_of(conversation)
