"""`batch.write` and `batch.transform`."""

import gzip
import json
import os
from pathlib import Path

import pytest

import ai_sdk_conversation as api
from ai_sdk_conversation import batch
from tests.batch.support import (
    BAD_ROLE,
    BOM,
    TORN,
    array,
    found,
    good,
    indented,
    lines,
    posix_only,
    put,
    sized,
    tree,
    varied,
)
from tests.support import compact, refused

RECORDS = [api.dumps(api.loads(record)) for record in varied(700)]
CONVERSATIONS = list(map(api.loads, RECORDS))


def read(name):
    return Path(name).read_bytes()


@pytest.mark.parametrize("count", [0, 1, 2, 700])
@pytest.mark.parametrize(
    "name", ["a.jsonl", "a.NDJSON", "a.json", "a.jsonl.gz", "a.json.gz", "a.jsonl.zst", "a.json.zst"]
)
def test_every_way_of_writing_gives_the_same_file_which_reads_back(name, count):
    assert batch.write(iter(CONVERSATIONS[:count]), name) == count
    assert [conversation for _, conversation in found(name)] == CONVERSATIONS[:count]
    put("in.json", array(*map(indented, RECORDS[:count])))
    for function in None, lambda conversation: conversation:
        report = batch.transform(function, "in.json", target=Path("b" + name[1:]))
        assert (report.valid, report.written, report.dropped, report.invalid) == (count, count, 0, 0)
        assert found("b" + name[1:]) == found(name)


@pytest.mark.parametrize("indent", [None, 0, 3])
@pytest.mark.parametrize(("count", "container"), [(0, None), (1, None), (1, "snapshot"), (1, "array"), (3, None)])
def test_json_is_what_the_standard_library_would_write(count, container, indent):
    wires = [json.loads(good(number)) for number in range(count)]
    expected = wires[0] if count == 1 and container != "array" else wires
    batch.transform(
        None, put("in.jsonl", lines(*map(compact, wires))), target="a.json", container=container, indent=indent
    )
    assert json.loads(read("a.json")) == expected
    if indent is not None:
        assert read("a.json").decode().rstrip() == json.dumps(expected, indent=indent)


def test_other_programs_read_what_we_compress():
    batch.write(CONVERSATIONS, "a.jsonl.gz")
    assert gzip.decompress(read("a.jsonl.gz")) == lines(*RECORDS)
    pyarrow = pytest.importorskip("pyarrow")
    batch.write(CONVERSATIONS, "a.jsonl.zst")
    with pyarrow.input_stream("a.jsonl.zst") as stream:
        assert stream.read() == lines(*RECORDS)
    put("b.jsonl.zst", pyarrow.compress(lines(*RECORDS), "zstd", asbytes=True) * 2)
    assert batch.validate("b.jsonl.zst").valid == 1400


def test_a_large_snapshot_is_compressed_whole():
    batch.transform(None, put("a.json", sized(3_000_000)), target="b.json.gz")
    assert gzip.decompress(read("b.json.gz")) == sized(3_000_000)


def test_a_number_keeps_its_literal():
    record = b'{"schemaVersion":1,"id":"c","metadata":{"cost":0.011660},"messages":[]}'
    batch.transform(None, put("a.json", record.replace(b",", b", ")), target="b.jsonl")
    assert read("b.jsonl") == lines(record)


def test_the_function_changes_and_drops_conversations_in_order():
    def clean(conversation):
        return conversation.replace(id=conversation.id.upper()) if conversation.messages else None

    report = batch.transform(clean, put("a.jsonl", lines(*RECORDS)), target="b.jsonl", workers=7)
    kept = list(filter(None, map(clean, CONVERSATIONS)))
    assert read("b.jsonl") == lines(*map(api.dumps, kept))
    assert (report.valid, report.written, report.dropped) == (700, len(kept), 700 - len(kept))


@pytest.mark.parametrize("function", [None, lambda conversation: conversation], ids=["copy", "function"])
@pytest.mark.parametrize("rejects", ["bad.txt", "bad.jsonl.gz"])
def test_rejects_are_kept_verbatim(function, rejects):
    bad = [b"  " + BAD_ROLE.replace(b",", b" , ") + b"\r", b"\xff\x00 rubbish", TORN]
    put("a.jsonl", BOM + lines(bad[0], good(1), b"", bad[1], good(2)) + bad[2])
    report = batch.transform(function, "a.jsonl", "a.jsonl", target="b.jsonl", rejects=rejects)
    assert [each.line for each in report.errors] == [1, 4, 6] * 2
    assert read("b.jsonl") == lines(good(1), good(2)) * 2
    assert (gzip.decompress if rejects.endswith("gz") else bytes)(read(rejects)) == lines(*bad) * 2


def test_a_clean_run_empties_the_rejects_of_an_earlier_one():
    batch.transform(None, put("a.json", good()), target="b.jsonl", rejects=put("bad", b"old"))
    assert read("bad") == b""


@pytest.fixture
def nothing_changes():
    """An archive, and an old target. Neither they nor their folder may change."""
    text = lines(*[sized(1000)] * 900, BAD_ROLE)
    put("in.jsonl", text)
    put("out.jsonl", b"old")
    yield
    assert (tree(), read("in.jsonl"), read("out.jsonl")) == (["in.jsonl", "out.jsonl"], text, b"old")


@pytest.mark.usefixtures("nothing_changes")
class TestAFailedRunChangesNothing:
    @pytest.mark.parametrize("target", ["out.jsonl", "new.json.zst"])
    def test_a_bad_record(self, target):
        with refused("invalid_choice", "$.messages[0].role", match=r"^in\.jsonl:901: \$\.messages"):
            batch.transform(None, "in.jsonl", target=target)

    @pytest.mark.parametrize(("function", "error"), [(lambda _: 1 / 0, ZeroDivisionError), (api.dumps, TypeError)])
    def test_a_function_that_fails(self, function, error):
        with pytest.raises(error) as caught:
            batch.transform(function, "in.jsonl", target="out.jsonl", rejects="bad")
        assert caught.value.__notes__ == ["while transforming conversation 'c' of in.jsonl"]

    def test_an_item_that_is_no_conversation(self):
        with pytest.raises(TypeError):
            batch.write([*CONVERSATIONS, {}], "out.jsonl")

    @pytest.mark.parametrize("count", [0, 2])
    def test_a_snapshot_holds_exactly_one(self, count):
        with pytest.raises(ValueError, match="single snapshot"):
            batch.write(CONVERSATIONS[:count], "out.jsonl", container="snapshot")

    @pytest.mark.parametrize(
        ("options", "words"),
        [
            ({"target": "out.txt"}, "end the name"),
            ({"container": "csv"}, "container must be"),
            ({"indent": 2}, "can be indented"),
            ({"target": "out.json", "indent": -1}, "indent"),
            ({"target": "out.parquet.gz"}, "compressed inside"),
            ({"target": "in.jsonl"}, "also an input"),
            ({"rejects": "./in.jsonl"}, "also an input"),
            ({"rejects": "./out.jsonl"}, "different files"),
        ],
    )
    def test_a_wrong_call(self, options, words):
        with pytest.raises(ValueError, match=words):
            batch.transform(lambda same: same, "in.jsonl", **{"target": "out.jsonl"} | options)

    @pytest.mark.parametrize("option", ["target", "rejects"])
    def test_a_folder_that_does_not_exist(self, option):
        with pytest.raises(FileNotFoundError) as caught:
            batch.transform(None, "in.jsonl", **{"target": "out.jsonl", option: "absent/a.jsonl"})
        assert caught.value.filename == "absent/a.jsonl"


@posix_only
@pytest.mark.parametrize("target", ["hard.jsonl", "soft.jsonl", "linked/a.jsonl", "d/../d/a.jsonl"])
@pytest.mark.parametrize("source", ["d/a.jsonl", "d", "d/*"])
def test_an_input_is_not_overwritten_under_any_name(source, target):
    put("d/a.jsonl", indented(good()))
    os.link("d/a.jsonl", "hard.jsonl")
    os.symlink("d/a.jsonl", "soft.jsonl")
    os.symlink("d", "linked")
    with pytest.raises(ValueError, match="also an input"):
        batch.transform(None, source, target=target)
    assert read("d/a.jsonl") == indented(good())


def test_the_target_appears_only_at_the_end_and_is_not_read_as_input():
    put("d/a.jsonl", lines(*RECORDS))
    seen = set()
    report = batch.transform(None, "d", target="d/b.jsonl", progress=lambda *_: seen.add(os.path.exists("d/b.jsonl")))
    assert (seen, report.written, tree()) == ({False}, 700, ["d", "d/a.jsonl", "d/b.jsonl"])
