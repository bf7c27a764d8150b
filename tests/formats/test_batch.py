"""Other formats in the batch functions and the commands."""

import json
from pathlib import Path

import pytest

import ai_sdk_conversation as api
from ai_sdk_conversation import batch, formats
from tests.batch.support import aiconv, array, found, good, indented, lines, put
from tests.formats import support
from tests.formats.shapes import turn
from tests.formats.support import ANTHROPIC, FORMATS, OPENAI
from tests.support import TRIP, compact, conversation, message, nested, refused

RECORDS = {name: list(records.values()) for name, records in support.RECORDS.items()}
HELLO = [turn("user", "Hello"), turn("assistant", "Olá")]
each_format = pytest.mark.parametrize("format", RECORDS)


def archive(format):
    return put("in.jsonl", lines(*map(compact, RECORDS[format])))


def parsed_lines(text):
    return [json.loads(line) for line in text.split("\n") if line]


@each_format
def test_an_archive_goes_in_and_comes_back(format):
    expected = list(map(getattr(formats, format).read, RECORDS[format]))
    assert found(archive(format), format=format) == list(enumerate(expected, 1))
    assert aiconv("convert", "in.jsonl", "--from", format, "-o", "ours.jsonl.zst")[::2] == (0, "")
    status, out, _ = aiconv("convert", "ours.jsonl.zst", "--to", format, "-o", "-")
    assert (status, parsed_lines(out)) == (0, RECORDS[format])
    batch.write(expected, "back.json", format=format, indent=1, container="array")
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


@each_format
def test_the_commands_recognise_the_format_and_say_so(format):
    source, count = archive(format), len(RECORDS[format])
    for command in ("stats",), ("show",), ("convert", "-o", "-"):
        (status, out, err), named = aiconv(*command, source), aiconv(*command, source, "--from", format)
        assert (status, out) == named[:2]
        assert f"aiconv: read {count} as {format}" in err
    assert aiconv("convert", source, "-o", "chats.db")[0] == 0
    assert aiconv("convert", "chats.db", "-o", "-")[1].count("\n") == count


def test_each_record_of_a_mixed_file_says_for_itself():
    records = [
        good(),
        compact(ANTHROPIC["agent"]),
        good(),
        b'{"schemaVersion":1,"messages":[]}',
        compact({"messages": HELLO}),
    ]
    found = [
        each.error.path if each.error else each.format
        for each in batch.scan(put("a.jsonl", lines(*records)), format="auto")
    ]
    assert found == ["snapshot", "anthropic", "snapshot", "$.id", "openai"]


def test_another_format_is_named_once_and_not_once_a_line():
    status, out, _ = aiconv("validate", put("a.jsonl", lines(*[compact(ANTHROPIC["agent"])] * 9)))
    assert (status, out.count("--from"), out.count("--from anthropic"), "9 invalid" in out) == (1, 1, 1, True)


@pytest.mark.parametrize(
    "beside", [{"role": "support"}, {"tools": [{"properties": {"role": {}}}]}, {"note": "x" * 600_000}]
)
def test_an_array_of_records_is_told_by_the_first_ones_own_keys(beside):
    assert batch.stats(put("a.json", compact([beside | {"messages": HELLO}] * 3)), format="openai").valid == 3


@pytest.mark.parametrize(
    "first",
    [{"content": "messages"}, {"content": "x" * 600_000}, {"content": "", "x": {"schemaVersion": 1, "messages": []}}],
)
def test_so_is_a_list_of_messages(first):
    messages = [first | {"role": "user"}, *HELLO]
    for name, content in ("a.json", compact(messages)), ("a.jsonl", lines(*map(compact, messages))):
        assert found(put(name, content), format="auto") == [(1, formats.openai.read(messages))]


SONG = conversation(message("m", api.FilePart(id="p", mime_type="audio/wav", data=b"RIFF")))


@pytest.mark.parametrize("function", [None, lambda each: each], ids=["copy", "function"])
def test_a_record_that_would_lose_content_is_a_bad_one(function):
    source = put("a.jsonl", lines(good(1), b" " + api.dumps(SONG), b"?", good(2)))
    with refused("would_lose", "$.messages[0].parts[0]", match="a.jsonl:2.*allow_loss"):
        batch.transform(function, source, to="anthropic", target="b.jsonl")
    report = batch.transform(function, source, to="anthropic", target="b.jsonl", rejects="bad.txt")
    assert (report.valid, report.written, [each.error.code for each in report.errors]) == (
        2,
        2,
        ["would_lose", "invalid_json"],
    )
    assert Path("bad.txt").read_bytes() == lines(b" " + api.dumps(SONG), b"?")
    assert report.losses == {"$.id: the anthropic format has no place for the id of a conversation": 2}
    report = batch.transform(function, source, to="anthropic", target="b.jsonl", rejects="bad.txt", allow_loss=True)
    assert (report.written, Path("bad.txt").read_bytes()) == (3, b"?\n")


def test_the_command_and_write_refuse_to_drop_content_too():
    command = "convert", put("a.json", api.dumps(SONG)), "--to", "anthropic", "-o", "b.jsonl"
    assert (aiconv(*command)[0], Path("b.jsonl").exists(), aiconv(*command, "--allow-loss")[0]) == (1, False, 0)
    with refused("would_lose"):
        batch.write([SONG], "c.jsonl", format="anthropic")
    assert batch.write([SONG], "c.jsonl", format="anthropic", on_loss=repr) == 1


def test_numbers_keep_their_literals():
    record = b'{"messages":[],"a":[12345678901234567.89,1E2,%s]}\n' % (b"9" * 5000)
    assert aiconv("convert", put("a.jsonl", record), "--to", "openai", "-o", "-")[1].encode() == record


def test_failures_are_unknown_where_the_format_has_no_flag():
    batch.transform(None, put("a.jsonl", lines(compact(OPENAI["agent"]))), format="openai", target="stored.jsonl")
    for source in "a.jsonl", "stored.jsonl":
        assert batch.stats(source, format="auto").tools["weather"].error_rate is None
    assert "weather (failures unknown)" in aiconv("stats", "a.jsonl")[1]
    assert (
        batch.stats("a.jsonl", put("b.json", compact(ANTHROPIC["agent"])), format="auto").tools["weather"].error_rate
        == 1 / 3
    )


def test_the_largest_have_their_real_ids():
    records = [{"messages": [turn("user", "x" * (n * 7919 % 5000))]} for n in range(600)]
    stats = batch.stats(put("a.jsonl", lines(*map(compact, records))), format="openai")
    assert [each.id for each in stats.largest] == [
        formats.openai.read(records[each.line - 1]).id for each in stats.largest
    ]
