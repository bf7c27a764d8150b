"""The files that people have: an export as it was downloaded, datasets in Parquet, and logs."""

import json
import zipfile
from pathlib import Path

import pytest

from ai_sdk_conversation import batch, formats
from tests.batch.support import aiconv, found, good, indented, lines, put, tree
from tests.formats.samples import CHATGPT, SHAREGPT
from tests.formats.shapes import answer, calling, function, turn
from tests.support import compact, run_python

EXPORTED = CHATGPT["branched"]
HELLO = [turn("user", "Hello"), turn("assistant", "Olá")]


def zipped(files):
    with zipfile.ZipFile("export.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return "export.zip"


@pytest.mark.parametrize("names", [["conversations.json"], ["a/conversations-000.json", "a/conversations-001.json"]])
def test_an_export_is_read_from_its_zip(names):
    records = [EXPORTED | {"conversation_id": str(n)} for n in range(2000)]
    source = zipped({"user.json": "{}", "chat.html": "", "../file-1.png": "a"} | dict.fromkeys(names, compact(records)))
    ids = [each.conversation.id for each in batch.scan(source, format="auto", workers=2)]
    assert ids == list(map(str, range(2000))) * len(names)
    status, _, err = aiconv("convert", source, "-o", "chats.jsonl")
    assert (status, "as chatgpt" in err, tree()) == (0, True, ["chats.jsonl", "export.zip"])


def test_an_export_goes_into_a_store():
    assert aiconv("convert", zipped({"conversations.json": compact([EXPORTED])}), "-o", "chats.db")[0] == 0
    assert "Tides" in aiconv("list", "chats.db")[1]


def test_max_bytes_holds_inside_a_zip():
    source = zipped({"conversations.json": compact([EXPORTED | {"a": "x" * 20_000_000}, EXPORTED])})
    report = batch.validate(source, format="chatgpt", max_bytes=100_000)
    assert (report.valid, report.by_code) == (1, {"too_large": 1})


def test_a_damaged_zip_says_so():
    content = bytearray(Path(zipped({"conversations.json": compact([EXPORTED] * 50)})).read_bytes())
    status, _, err = aiconv("stats", put("cut.zip", content[:-30]))
    assert (status, "may not have finished" in err) == (2, True)
    content[200] ^= 0xFF
    assert "damaged_stream" in batch.validate(put("bad.zip", content), format="auto").by_code
    assert "No .json" in aiconv("stats", zipped({"a.txt": ""}))[2]


def test_leaving_a_scan_of_a_zip_ends_cleanly():
    zipped({"a.jsonl": lines(*[good()] * 200_000)})
    assert run_python("from ai_sdk_conversation import batch; print(next(batch.scan('export.zip')).line)") == "1"


def dataset(rows, name="data/train.parquet"):
    parquet, pyarrow = pytest.importorskip("pyarrow.parquet"), pytest.importorskip("pyarrow")
    Path("data").mkdir(exist_ok=True)
    parquet.write_table(pyarrow.Table.from_pylist(rows), name)
    return name


@pytest.mark.parametrize("as_text", [False, True])
def test_a_parquet_dataset_is_read_without_its_padding(as_text):
    loops = [[turn("user", "Hi"), calling(function("k", arguments)), answer("k")] for arguments in ({"a": 1}, {"b": 2})]
    dataset([{"id": n, "messages": json.dumps(each) if as_text else each} for n, each in enumerate(loops)])
    read = found("data", format="auto")
    assert [(line, each.id, each.tool_call("k").arguments) for line, each in read] == [
        (1, "0", {"a": 1}),
        (2, "1", {"b": 2}),
    ]


def test_a_parquet_file_has_a_column_of_conversations_or_is_refused():
    assert found(dataset([SHAREGPT["agent"]]), format="auto") == [(1, formats.sharegpt.read(SHAREGPT["agent"]))]
    status, _, err = aiconv("stats", dataset([{"text": "Hello"}]))
    assert (status, "no column is named messages" in err) == (2, True)


REPLY = turn("assistant", [], type="message", model="small", stop_reason="end_turn", usage={})


@pytest.mark.parametrize(
    ("content", "valid", "invalid"),
    [
        (lines(*(indented(compact(each)) for each in HELLO)), 1, 0),
        (lines(*[compact(REPLY)] * 3), 3, 0),
        (lines(b'{"_type":"metadata"}', *map(compact, HELLO)), 0, 1),
        (lines(*(compact(each | {"session_id": n}) for n, each in enumerate(HELLO))), 0, 1),
    ],
    ids=["indented", "replies", "header", "two chats"],
)
def test_a_log_of_messages_is_neither_shattered_nor_merged(content, valid, invalid):
    report = batch.validate(put("a.json", content), format="auto")
    assert (report.valid, report.invalid) == (valid, invalid)


def test_only_an_export_is_read_without_the_files_beside_it():
    record = compact({"messages": HELLO})
    assert batch.validate(zipped({"conversations.json": record, "train.jsonl": record}), format="auto").valid == 2


def test_a_datasets_description_and_its_nanoseconds_do_no_harm():
    parquet, pyarrow = pytest.importorskip("pyarrow.parquet"), pytest.importorskip("pyarrow")
    put("data/dataset_infos.json", b"{}")
    times = pyarrow.array([1772530865_000000001], pyarrow.timestamp("ns", "UTC"))
    parquet.write_table(pyarrow.table({"messages": [HELLO], "created_at": times}), "data/train.parquet")
    assert found("data", format="auto")[0][1].metadata == {"createdAt": "2026-03-03T09:41:05+00:00"}
