"""A row for each part, as pyarrow, Polars and DuckDB read it, and as Parquet."""

import json
import re
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import ai_sdk_conversation as api
from ai_sdk_conversation import batch
from tests.batch.support import BAD_ROLE, good, lines, put, sized, tree, varied
from tests.samples import CONVERSATION
from tests.strategies import documents
from tests.support import ROOT, call, compact, conversation, message, refused, result, run_python, said

AWKWARD = '\x00\ud83d"\\\n\udc00é🧭'


def with_pyarrow(parts):
    table = pytest.importorskip("pyarrow").table(parts)
    table.validate(full=True)
    return table.to_pylist()


def with_polars(parts):
    return pytest.importorskip("polars").DataFrame(parts).to_dicts()


def with_duckdb(parts):
    with pytest.importorskip("duckdb").connect() as database:
        rows = database.sql("select * from parts")
        return [dict(zip(rows.columns, row, strict=True)) for row in rows.fetchall()]


each_reader = pytest.mark.parametrize("read", [with_pyarrow, with_polars, with_duckdb])


def expected_rows(records):
    """The rows of `a.jsonl`, from the Python classes. Trees are left as values."""
    for line, loaded in enumerate(map(api.loads, records), 1):
        for message_index, each in enumerate(loaded.messages):
            for part_index, part in enumerate(each.parts):
                call_id, data = getattr(part, "call_id", None), getattr(part, "data", None)
                data = getattr(data, "bytes", data)
                row = {
                    "source": "a.jsonl",
                    "line": line,
                    "conversation_id": loaded.id,
                    "message_id": each.id,
                    "part_id": part.id,
                    "message_index": message_index,
                    "part_index": part_index,
                    "role": each.role,
                    "status": each.status,
                    "type": part.type,
                    "text": getattr(part, "text", None),
                    "tool_name": call_id and loaded.tool_call(call_id).name,
                    "call_id": call_id,
                    "is_error": getattr(part, "is_error", None),
                    "media_type": getattr(part, "mime_type", getattr(part, "media_type", None)),
                    "byte_size": len(data) if isinstance(data, bytes) else None,
                    "record": line,
                }
                row = {
                    key: re.sub("[\ud800-\udfff]", "\ufffd", v) if isinstance(v, str) else v for key, v in row.items()
                }
                owners = {"conversation": loaded, "message": each, "part": part}
                trees = {f"{name}_metadata": getattr(owner, "metadata", None) for name, owner in owners.items()}
                row |= {key: [tree] if tree else None for key, tree in trees.items()}
                yield row | {
                    key: [getattr(part, key)] if hasattr(part, key) else None for key in ("arguments", "output")
                }


def parsed(rows):
    """Without the columns that `test_tokens.py` checks."""
    trees = "arguments", "output", "conversation_metadata", "message_metadata", "part_metadata"
    kept = ({key: row[key] for key in row if not key.endswith(("_at", "_tokens", "model"))} for row in rows)
    return [row | {key: row[key] and [json.loads(row[key])] for key in trees} for row in kept]


@each_reader
def test_every_column_of_every_class_of_part(read):
    records = [api.dumps(CONVERSATION), *varied(600)]
    assert parsed(read(batch.to_arrow(put("a.jsonl", lines(*records))))) == list(expected_rows(records))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow], max_examples=30)
@given(st.lists(documents.map(compact), max_size=3))
def test_any_conversations(records):
    assert parsed(with_pyarrow(batch.to_arrow(put("a.jsonl", lines(*records))))) == list(expected_rows(records))


@each_reader
def test_nul_is_kept_and_a_lone_surrogate_is_replaced_except_in_json(read):
    tools = message("t", call("a", "k", v=AWKWARD), result("b", "k", AWKWARD))
    text, called, answered = read(batch.to_arrow(put("a.json", api.dumps(conversation(said(AWKWARD, AWKWARD), tools)))))
    assert text["text"] == text["message_id"] == '\x00\ufffd"\\\n\ufffdé🧭'
    assert json.loads(called["arguments"])["v"] == json.loads(answered["output"]) == AWKWARD


def test_duckdb_can_guard_against_a_lone_surrogate_in_json():
    tools = message("t", call("a", "k", v="\ud83d"), call("b", "l", v="fine"))
    parts = batch.to_arrow(put("a.json", api.dumps(conversation(tools))))  # noqa: F841 (the query names it)
    with pytest.importorskip("duckdb").connect() as database:
        query = "select case when json_valid(arguments) then arguments ->> 'v' end from parts"
        assert database.sql(query).fetchall() == [(None,), ("fine",)]


@each_reader
def test_no_rows_and_reading_twice(read):
    assert read(batch.to_arrow(put("a.jsonl", b""), put("b.json", api.dumps(conversation())))) == []
    parts = batch.to_arrow(put("c.json", good()))
    assert read(parts) == read(parts) != []


@each_reader
def test_a_bad_record_fails_the_stream_unless_it_is_taken(read):
    taken = []
    put("a.jsonl", lines(good(), BAD_ROLE, good()))
    assert len(read(batch.to_arrow("a.jsonl", on_error=taken.append))) == 2
    assert [record.line for record in taken] == [2]
    with pytest.raises(Exception, match=r"a\.jsonl:2: \$\.messages\[0\]\.role"):
        read(batch.to_arrow("a.jsonl"))


def test_rows_are_streamed():
    pyarrow, read = pytest.importorskip("pyarrow"), []
    put("a.jsonl", lines(*[sized(30_000)] * 1000))
    reader = pyarrow.RecordBatchReader.from_stream(
        batch.to_arrow("a.jsonl", progress=lambda done, _: read.append(done))
    )
    assert read == []
    first = reader.read_next_batch()
    assert read[-1] < 15_000_000
    assert first["line"].to_pylist() + reader.read_all()["line"].to_pylist() == list(range(1, 1001))


def test_the_manual_lists_the_columns():
    schema = pytest.importorskip("pyarrow").schema(batch.to_arrow())
    page = (ROOT / "docs" / "batch.md").read_text("utf-8")
    assert [name for name in schema.names if not re.search(rf"^\| [^|]*`{name}`", page, re.MULTILINE)] == []


@pytest.mark.parametrize("count", [0, 300])
def test_parquet_holds_the_same_rows(count):
    parquet = pytest.importorskip("pyarrow.parquet")
    put("a.jsonl", lines(*varied(count), BAD_ROLE))
    report = batch.transform(None, "a.jsonl", target="a.parquet", rejects="bad")
    assert (report.written, report.invalid) == (count, 1)
    assert parsed(parquet.read_table("a.parquet").to_pylist()) == list(expected_rows(varied(count)))


def test_a_bad_record_leaves_no_parquet_file():
    pytest.importorskip("pyarrow")
    with refused("invalid_choice", match=r"a\.jsonl:2"):
        batch.transform(None, put("a.jsonl", lines(good(), BAD_ROLE)), target="a.parquet")
    assert tree() == ["a.jsonl"]


@pytest.mark.skipif(sys.platform != "linux", reason="counts the threads in /proc")
def test_ctrl_c_is_ctrl_c_and_closing_a_reader_stops_the_workers():
    pytest.importorskip("pyarrow")
    program = """
        import pathlib, signal, time, pyarrow
        from ai_sdk_conversation import batch

        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it as ignored

        def workers():
            return sum("aiconv" in path.read_text() for path in pathlib.Path("/proc/self/task").glob("*/comm"))

        reader = pyarrow.RecordBatchReader.from_stream(batch.to_arrow(*["a.jsonl"] * 200, workers=2))
        reader.read_next_batch()
        print(workers())
        reader.close()
        while workers():
            time.sleep(0.1)
        try:
            try:
                pyarrow.table(batch.to_arrow("a.jsonl", progress=lambda *_: signal.raise_signal(signal.SIGINT)))
            except pyarrow.ArrowInvalid:
                time.sleep(0)
        except KeyboardInterrupt:
            print("interrupted")
    """
    put("a.jsonl", lines(*[sized(2000)] * 1000))
    assert run_python(program).split() == ["2", "interrupted"]
