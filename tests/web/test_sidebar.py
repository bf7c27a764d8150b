"""The list of threads, over any store."""

import re

import pytest

from ai_sdk_conversation import stores
from tests.support import ROOT, call, conversation, message, result, said
from tests.test_docs import blocks
from tests.web.support import Site, path_of, silent, thread


def previews(*conversations):
    store = stores.MemoryStore()
    for each in conversations:
        store.save(each)
    return re.findall(r'class="preview" dir="auto">(.*)</span>', Site(store).get("/threads").text)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (
            "## Plan\n\n- Take the **09:30**, see [times](https://a.example)\n- `IC_721`",
            "Plan Take the 09:30, see times IC_721",
        ),
        ("| Train | Price |\n|---|--:|\n| IC | €26 |", "Train · Price IC · €26"),
        ("```python\nx = 2 * 3\n```\n> _Done_ \\#1 <b>", "x = 2 * 3 Done #1 &lt;b&gt;"),
        ("x" * 130 + " **cut in the middle**", "x" * 130 + " cut in ..."),
    ],
)
def test_a_preview_is_plain_text(text, shown):
    assert previews(thread("c", text)) == [shown]


def test_a_thread_that_ends_in_a_result_has_a_preview():
    tools = message("a", call("p", "k"), role="assistant"), message("b", result("q", "k", 7), role="tool")
    assert previews(conversation(said("m", "*Book* it"), *tools)) == ["Book it"]
    assert previews(conversation(*tools)) == ["Used search"]


def test_an_apps_own_store_has_pins_and_search():
    namespace = {}
    exec(next(code for _, code in blocks(ROOT / "docs" / "stores.md", "python") if "class MyStore" in code), namespace)
    (store := namespace["MyStore"]()).save(thread("a", "To Porto", metadata={"pinned": True}))
    store.save(thread("b", "To Faro"))
    site = Site(store, silent)
    assert re.findall("<h2>(.*)</h2>", site.get("/threads").text) == ["Pinned", "Today"]
    assert re.findall("<mark>(.*)</mark>", site.get(path_of("b") + "?q=porto").text) == ["Porto"]
