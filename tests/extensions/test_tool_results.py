"""Whatever a tool returns becomes a result, which reads back, and which a model can be sent."""

import base64
import io
import itertools
import json
import math
import sqlite3
from collections import deque, namedtuple
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from pathlib import PurePosixPath
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ai_sdk_conversation as api
from ai_sdk_conversation import blobs, formats
from ai_sdk_conversation.extensions import _output_writer, to_json_value, tool_output, tool_result
from tests.history.strategies import PAYLOAD, MemoryBlobStore, is_valid
from tests.support import call, conversation, message, nested, result

CALL = call("p", "k")
PNG = b"\x89PNG\r\n\x1a\n" + PAYLOAD
ENCODED = base64.b64encode(PNG).decode()
IMAGE = api.ImagePart(id="i", mime_type="image/png", data=PNG)
FILE = api.FilePart(id="f", mime_type="application/pdf", name="a.pdf", uri="https://example.org/a.pdf")


def holding(value):
    return conversation(message("m", CALL, tool_result(CALL, value, id="r"), role="assistant"))


def last(snapshot):
    return api.loads(api.dumps(snapshot)).messages[0].parts[1]


def stored(value):
    return last(holding(value))


@pytest.mark.parametrize(
    ("value", "is_error", "kind"),
    [("a", False, "text"), ("a", True, "error_text"), ({"a": [None]}, False, "json"), (1, True, "error_json")],
)
def test_a_plain_value_is_stored_as_it_is(value, is_error, kind):
    fields = {"output": value, "output_kind": kind, "is_error": is_error, "tool_name": "search"}
    assert tool_result(CALL, value, id="r", is_error=is_error) == api.ToolResultPart(id="r", call_id="k", **fields)


SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=3)
KEYS = SCALARS | st.sampled_from(["1", "1:1", "null", "x-was", "kind", "base64", (1, "a")])
LEAVES = SCALARS | st.binary(max_size=3) | st.sampled_from(["NaN", "bytes", "\ud83d", -(10**400), IMAGE, FILE])


@given(st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3)))
def test_any_tree_reads_back_whatever_the_order_of_its_stored_keys(value):
    snapshot = holding(value)
    assert is_valid(snapshot)
    assert tool_output(last(snapshot)) == value
    assert tool_output(last(api.loads(json.dumps(json.loads(api.dumps(snapshot)), sort_keys=True)))) == value


def test_numbers_that_json_lacks_are_text_that_reads_back():
    part = stored({"depth": math.nan, "n": 10**5000})
    assert part.output["depth"] == "NaN"
    assert math.isnan(tool_output(part)["depth"])
    assert tool_output(part)["n"] == 10**5000


@pytest.mark.parametrize("value", [PNG, bytearray(PNG), memoryview(PNG), IMAGE, ["A chart", IMAGE, FILE, PNG]])
def test_bytes_and_parts_are_content(value):
    assert (stored(value).output_kind, tool_output(stored(value))) == ("content", value)


@pytest.mark.parametrize(
    "value",
    [
        PNG,
        [IMAGE],
        {"png": PNG},
        {"shot": IMAGE},
        io.BytesIO(PNG),
        {"content": [{"type": "image", "mimeType": "image/png", "data": ENCODED}]},
        f"data:image/png;base64,{ENCODED}",
        [*range(20_000), PNG],
        nested(200, {"png": PNG}),
    ],
    ids=lambda value: type(value).__name__,
)
def test_an_image_anywhere_reaches_blobs_and_the_model(value):
    snapshot, store = holding(value), MemoryBlobStore()
    light = blobs.externalize(snapshot, store)
    assert ENCODED.encode() not in api.dumps(light) + api.dumps(blobs.strip(snapshot))
    assert blobs.inline(light, store) == snapshot
    assert "aiconv-stripped:" in repr(tool_output(last(blobs.strip(snapshot))))

    *texts, image = formats.anthropic.write(snapshot)["messages"][1]["content"][0]["content"]
    assert image == {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": ENCODED}}
    _, sent, attached = formats.openai.write(snapshot)["messages"]
    assert attached["content"][-1] == {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{ENCODED}"}}
    assert ENCODED not in json.dumps([texts, sent])


def test_a_text_with_bytes_inside_and_a_short_key_are_sent_as_they_are():
    value = {"page": f'<img src="data:image/png;base64,{ENCODED}">', "key": b"abc", "n": math.inf}
    sent = json.loads(formats.openai.write(holding(value))["messages"][1]["content"])
    assert sent == value | {"key": {"kind": "bytes", "base64": "YWJj"}, "n": "Infinity"}


@pytest.mark.parametrize(
    "value",
    [
        {"x-was": False, "members": [["a", 1]]},
        {"x-was": None, "json": "[1]", "data": []},
        {"kind": "bytes", "base64": "YWJj"},
        {"x-output": {"version": 1, "isJsonText": True}, "output": "[1]"},
        "[1]",
    ],
)
def test_a_value_that_looks_like_a_mark_is_only_a_value(value):
    assert tool_output(stored(value)) == tool_output(result("r", "k", value)) == value
    assert tool_output(stored([value, {"b": b"abc"}])) == [value, {"b": b"abc"}]
    sent = formats.openai.write(holding([value]))["messages"][1]["content"]
    assert json.loads(sent) == [value]


@dataclass
class Port:
    name: str
    depth: Decimal


class Quay:
    def __init__(self):
        self.name, self._key = "Skagen", "secret"


def test_rows_and_objects_become_objects():
    database = sqlite3.connect(":memory:")
    query, row = "select 'Skagen' as name, x'00' as key, 1 as name", {"name": "Skagen", "key": b"\x00", "name:1": 1}
    assert tool_output(stored(database.execute(query))) == [row]
    database.row_factory = sqlite3.Row
    assert tool_output(stored(database.execute(query).fetchall())) == [row]
    database.close()
    named = [namedtuple("Row", "name")("Skagen"), SimpleNamespace(name="Skagen"), Quay()]
    assert stored(each for each in named).output == [{"name": "Skagen"}] * 3
    others = [Port("Oslo", Decimal("1.50")), {date(2025, 1, 2): PurePosixPath("a/b")}, deque([{2, 1}])]
    assert stored(others).output == [{"name": "Oslo", "depth": "1.50"}, {"2025-01-02": "a/b"}, [[1, 2]]]


def test_tables_become_rows():
    rows = [{"port": "Skagen", "depth": math.inf}]
    assert tool_output(stored(pytest.importorskip("pyarrow").Table.from_pylist(rows))) == rows
    assert tool_output(stored(pytest.importorskip("polars").DataFrame(rows))) == rows


def test_the_objects_of_sdks_become_objects():
    openai, anthropic = (pytest.importorskip(f"{name}.types") for name in ("openai", "anthropic"))
    details = {"prompt_tokens_details": {"cached_tokens": 1}, "cost": 0.5}
    usage = openai.CompletionUsage.construct(prompt_tokens=1, completion_tokens=2, total_tokens=3, **details)
    for converted in (to_json_value(usage), stored(usage).output):
        assert (converted["prompt_tokens_details"]["cached_tokens"], converted["cost"]) == (1, 0.5)
    assert to_json_value(anthropic.Usage(input_tokens=1, output_tokens=2))["output_tokens"] == 2


def test_the_image_of_an_mcp_result_is_found():
    mcp = pytest.importorskip("mcp.types")
    encoded = base64.b64encode(PAYLOAD).decode()
    snapshot = holding(mcp.CallToolResult(content=[mcp.ImageContent(type="image", data=encoded, mimeType="image/x")]))
    assert last(blobs.strip(snapshot)).output["content"][0]["data"].startswith("aiconv-stripped:")


def test_too_many_rows_are_marked_json_text(caplog):
    rows = [{"n": number} for number in range(100_000)] + [{"n": math.inf, 1: b"a"}]
    part = stored(rows)
    assert (part.output_kind, part.extra["x-output"]["isJsonText"], "JSON text" in caplog.text) == ("text", True, True)
    assert json.loads(part.output)[:-1] == rows[:-1]
    assert tool_output(part) == rows


def test_a_very_deep_tree_reads_back_and_grows_no_faster_than_its_depth():
    value = None
    for _ in range(20_000):
        value = {"n": math.inf, "next": [value]}
    snapshot = holding(value)
    assert len(api.dumps(snapshot)) < 100 * 20_000
    value, depth = tool_output(last(snapshot)), 0
    while value and value["n"] == math.inf:
        value, depth = value["next"][0], depth + 1
    assert depth == 20_000


@pytest.mark.parametrize(
    ("value", "is_text"), [(nested(64), False), (nested(65), True), ([0] * 9999, False), ([0] * 10_000, True)]
)
def test_only_what_is_past_the_limits_becomes_text(value, is_text):
    assert (isinstance(stored(value).output, str), tool_output(stored(value))) == (is_text, value)


class Unruly:
    def __getattr__(self, name):
        raise RuntimeError

    def __repr__(self):
        raise RuntimeError


def failing():
    yield "Skagen"
    raise OSError("password")


def cycle():
    (ports := ["Skagen"]).append(ports)
    return ports


@pytest.mark.parametrize(
    "make",
    [
        failing,
        cycle,
        lambda: ["Skagen", Unruly(), 1j, Port],
        lambda: ValueError("Skagen"),
        lambda: itertools.repeat("Skagen"),
    ],
)
def test_what_can_only_be_described_is_marked_and_logged_and_the_rest_is_kept(make, caplog, monkeypatch):
    monkeypatch.setattr(_output_writer, "MAX_ITERATED", 100)
    part = stored(make())
    assert part.extra["x-output"]["isDescribed"]
    assert "only a description" in caplog.text
    assert "Skagen" in str(tool_output(part))
    assert "password" not in str(part.output) + caplog.text


def test_a_graph_with_countless_paths_ends(monkeypatch):
    monkeypatch.setattr(_output_writer, "MAX_VALUES", 1000)
    value = []
    for _ in range(60):
        value = [value, value]
    assert "cut short" in str(stored(value).output)


@pytest.mark.parametrize("output", ["not JSON", {"other": 1}, [1, 2], None])
def test_an_output_that_was_replaced_is_returned_as_it_is(output):
    for value in (PNG, {"a": [math.nan], 1: b"a"}, nested(70)):
        assert tool_output(stored(value).replace(output=output)) == output


def test_default_is_asked_about_numbers_that_json_lacks():
    odd = [math.nan, -math.inf, Decimal("NaN"), 10**400]
    assert to_json_value({"depths": [1.5, *odd]}, default=lambda number: None) == {"depths": [1.5, *[None] * 4]}


def test_mistaken_arguments_are_refused():
    with pytest.raises(TypeError, match="ToolCallPart"):
        tool_result("k", 1, id="r")
    with pytest.raises(TypeError, match="ToolResultPart"):
        tool_output(CALL)
