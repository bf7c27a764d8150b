"""A transcript holds everything, and no text in it can pass for its structure."""

import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import ai_sdk_conversation as api
from ai_sdk_conversation import batch
from tests.batch.support import aiconv, lines, put
from tests.formats.support import SAMPLES
from tests.support import TRIP, call, conversation, message, result, said

markdown_it = pytest.importorskip("markdown_it")

PIECES = [
    *("\n", "\n", "\n\n", "\r", "\r\n", " ", "    ", "\t", "\\", "\x1b[2J", "\u2028", "\u202e", "word", "é"),
    *("# ", "## Assistant", "---", "===", "***", "_ _ _", "-", "> ", "- ", "1. ", "|", "a|b\n-|-\n", "**Call:** x"),
    *("```", "````", "~~~", "`", "```python", "<script>", "</blockquote>", "<!--", "<https://a.example>", "<", "&lt;"),
    *("![a](https://a.example/p.png)", "[a]", "[a]: https://a.example", "(", ":", "]"),
]
texts = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


def written(*conversations):
    batch.write(conversations, "a.md")
    return Path("a.md").read_bytes().decode()


def tokens(page):
    blocks = markdown_it.MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(page)
    return blocks, [inner for block in blocks for inner in block.children or ()]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow], max_examples=400)
@given(texts)
def test_text_in_any_place_makes_no_structure(text):
    def page(text):
        called = api.ToolCallPart(id="a", call_id="k" + text, name="f" + text, arguments={text: text})
        parts = called, result("b", "k" + text, text), api.SourcePart(id="s", uri="u" + text, title="t" + text)
        reply = message("n", api.ReasoningPart(id="r", text="r" + text), *parts, metadata={"model": "model" + text})
        first = said("m", text if text.strip("\r\n") else "x")
        return written(conversation(first, reply, metadata={"title": "title" + text}).replace(id="c" + text))

    (blocks, inline), (expected, _) = tokens(hostile := page(text)), tokens(page("x"))
    assert [each.type for each in blocks if each.level == 0] == [each.type for each in expected if each.level == 0]
    assert not {each.type for each in blocks if each.level} & {"heading_open", "hr", "html_block"}
    assert not {each.type for each in inline} & {"html_inline", "image", "link_open"}
    assert [line[:3] for line in hostile.splitlines() if line[:1] not in ("", ">")] == [
        line[:3] for line in page("x").splitlines() if line[:1] not in ("", ">")
    ]
    assert not set(hostile) & set("\x1b\r\u2028\u202e")


def test_what_is_escaped_shows_as_it_was_written():
    text = "# One <b>&amp; a\\*b [two](https://a.example) `c<d`"
    _, inline = tokens(written(conversation(said("m", text))))
    assert text in [each.content for each in inline]


def test_prose_keeps_its_lists_and_its_code():
    text = "Try **this**:\n\n- `ls`\n\n```sh\n# list <all>\nls\n```\nDone"
    blocks, inline = tokens(written(conversation(said("m", text))))
    assert {"bullet_list_open", "strong_open", "code_inline"} <= {each.type for each in blocks + inline}
    assert [(each.info, each.content) for each in blocks if each.type == "fence"] == [("sh", "# list <all>\nls\n")]


def test_nothing_is_cut_short():
    long = "x" * 100_000
    assert written(conversation(message("m", call("a", "k", v=long), result("b", "k", long)))).count(long) == 2


def test_any_format_from_the_command_and_through_a_function():
    source = put("a.jsonl", lines(*(json.dumps(record).encode() for _, record in SAMPLES.values())))
    status, out, _ = aiconv("convert", source, "--to", "markdown", "-o", "-")
    batch.transform(lambda same: same, source, format="auto", target="b.md")
    assert (status, out) == (0, Path("b.md").read_text("utf-8"))
    assert sum(line.startswith("# ") for line in out.splitlines()) == len(SAMPLES)


@pytest.mark.parametrize("options", [{"target": "a.jsonl", "to": "markdown"}, {"target": "a.md", "to": "openai"}])
def test_the_name_must_suit(options):
    with pytest.raises(ValueError, match=r"Markdown goes in a \.md file"):
        batch.transform(None, TRIP, **options)
