"""Other formats in the batch functions and the commands."""

import json
from pathlib import Path

import pytest

import ai_sdk_conversation as api
from ai_sdk_conversation import batch, formats
from tests.batch.support import aiconv, array, found, indented, lines, put
from tests.formats.support import ANTHROPIC, BIT, FORMATS, OPENAI, turn
from tests.support import TRIP, compact, nested, refused

RECORDS = {"bit": list(BIT.values()), "openai": list(OPENAI.values()), "anthropic": list(ANTHROPIC.values())}
HELLO = [turn("user", "Hello"), turn("assistant", "Olá")]
each_format = pytest.mark.parametrize("format", FORMATS)


def archive(format):
    return put("in.jsonl", lines(*map(compact, RECORDS[format])))


def parsed_lines(text):
    return [json.loads(line) for line in text.split("\n") if line]


@each_format
def test_an_archive_goes_in_and_comes_back(format):
    expected = list(map(FORMATS[format].read, RECORDS[format]))
    assert found(archive(format), format=format) == list(enumerate(expected, 1))
    assert aiconv("convert", "in.jsonl", "--from", format, "-o", "ours.jsonl.zst")[::2] == (0, "")
    status, out, _ = aiconv("convert", "ours.jsonl.zst", "--to", format, "-o", "-")
    assert (status, parsed_lines(out)) == (0, RECORDS[format])
    batch.write(expected, "back.json", format=format, indent=1)
    assert json.loads(Path("back.json").read_bytes()) == RECORDS[format]


def test_the_commands_read_another_format():
    source = archive("openai"), "--from", "openai"
    assert aiconv("validate", *source) == (0, "4 records: 4 valid, 0 invalid\n", "")
    assert json.loads(aiconv("stats", "--json", *source)[1])["parts_by_type"]["tool_call"] == 9
    assert "Take a coat." in aiconv("show", *source)[1]


def test_rows_come_from_another_format():
    pyarrow = pytest.importorskip("pyarrow")
    table = pyarrow.table(batch.to_arrow(put("a.json", compact({"messages": HELLO})), format="openai"))
    assert table["text"].to_pylist() == ["Hello", "Olá"]


@pytest.mark.parametrize("format", ["openai", "anthropic"])
@pytest.mark.parametrize(
    ("name", "content", "count"),
    [
        ("a.json", compact(HELLO), 1),
        ("a.json", indented(compact(HELLO)), 1),
        ("a.jsonl", lines(compact(HELLO)), 1),
        ("a.jsonl", lines(compact(HELLO), compact(HELLO)), 2),
        ("a.json", array(compact(HELLO), compact(HELLO)), 2),
        ("a.json", array(*[compact({"messages": HELLO})] * 2), 2),
    ],
    ids=["list", "indented list", "one line", "lines", "array of lists", "array of records"],
)
def test_a_bare_list_of_messages_is_one_conversation(format, name, content, count):
    assert [each for _, each in found(put(name, content), format=format)] == [FORMATS[format].read(HELLO)] * count


@each_format
def test_without_the_flag_the_error_names_it(format):
    status, out, _ = aiconv("validate", put("a.json", compact(RECORDS[format][0])))
    assert status == 1
    assert "--from" in out
    assert format in out


def test_bad_records_are_placed_in_the_source_and_kept_verbatim():
    bad = [b'{"messages": [{"role": 7}]}', b'{"messages":', compact(json.loads(TRIP.read_bytes()))]
    bad.append(b'{"messages":[],"a":%s}' % (b"[" * 1020 + b"]" * 1020))
    source = put("a.jsonl", lines(compact({"messages": HELLO}), *bad))
    report = batch.transform(None, source, format="openai", target="b.jsonl", rejects="bad.txt")
    errors = [(each.line, each.error.code, each.error.path) for each in report.errors]
    assert errors[:3] == [(2, "wrong_type", "$.messages[0].role"), (3, "truncated", "$"), (4, "wrong_format", "$")]
    assert (report.written, Path("bad.txt").read_bytes()) == (1, lines(*bad))
    with refused("wrong_type", "$.messages[0].role"):
        batch.transform(None, source, format="openai", target="c.jsonl")
    assert not Path("c.jsonl").exists()


def test_what_python_spells_differently_is_written_as_json():
    record = b'{"messages":[],"a":[1e999,-1e999,"\\"Infinity NaN\\ud83d",%s]}\n' % compact(nested(80))
    batch.transform(None, put("a.jsonl", record), format="openai", to="openai", target="b.jsonl")
    assert Path("b.jsonl").read_bytes() == record


def test_losses_are_counted_by_kind():
    report = batch.transform(None, put("a.json", array(*[TRIP.read_bytes()] * 2)), to="openai", target="a.jsonl")
    (loss,) = (loss for loss in report.losses if "approval" in loss)
    assert (loss.partition(": ")[0], report.losses[loss]) == ("$.messages[*].parts[*]", 2)
    status, _, err = aiconv("convert", "a.json", "--to", "openai", "-o", "b.jsonl")
    assert (status, f"lost 2: {loss}" in err) == (0, True)
    with pytest.warns(formats.LossWarning):
        batch.write([api.load(TRIP)], "c.jsonl", format="openai")


@pytest.mark.parametrize("options", [{"format": "morse"}, {"to": "morse"}, {"to": "bit", "container": "parquet"}])
def test_a_format_that_cannot_be_used_is_refused(options):
    with pytest.raises(ValueError, match=r"must be one of|Parquet holds rows"):
        batch.transform(None, TRIP, target="a.jsonl", **options)
