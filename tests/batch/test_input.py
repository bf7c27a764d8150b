"""Finding the records: sources, layouts, compression, and the seams between reads."""

import gzip
import json
import os
from pathlib import Path
from random import Random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import ai_sdk_conversation as api
from ai_sdk_conversation import batch
from tests.batch.support import (
    BAD_ROLE,
    BOM,
    COMPRESSIONS,
    READ,
    TORN,
    aiconv,
    array,
    described,
    found,
    good,
    indented,
    lines,
    plain_loop,
    posix_only,
    put,
    sized,
    tree,
    varied,
    verdict,
)
from tests.strategies import strings

TRICKY = good("t", '\\"],{\n}\\é🧭\u2028\x85[\\')
THREE = [TRICKY, BAD_ROLE, good("z")]

# What comes before the first record, between two and after the last, and how a record is spelled.
LAYOUTS = {
    "lines": (b"", b"\n", b"\n", bytes),
    "lines with gaps": (b"\n \n", b" \n\n\t\n", b"\n\n", bytes),
    "compact array": (b"[", b",", b"]", bytes),
    "array of lines": (b"[\n", b",\n", b"\n]\n", bytes),
    "leading commas": (b"[ ", b"\n, ", b"\n]\n", bytes),
    "indented array": (b"\n[\n", b",\n", b"\n]\n", indented),
    "arrays in a row": (b"[\n", b"\n]\n[]\n[\n", b"\n]\n", indented),
    "documents": (b"", b"\n", b"\n", indented),
    "documents that touch": (b"", b"", b"", indented),
    "documents with no margin": (b"", b"\n\n", b"\n", lambda record: indented(record, 0)),
}
STYLES = {
    "as it is": bytes,
    "Windows": lambda text: BOM + text.replace(b"\n", b"\r\n"),
    "no last newline": bytes.rstrip,
}
each_layout = pytest.mark.parametrize("layout", LAYOUTS)
each_compression = pytest.mark.parametrize("compress", COMPRESSIONS.values(), ids=COMPRESSIONS)


def laid_out(layout, records):
    """The text, and the line and verdict of each record in it."""
    text, between, tail, spell = LAYOUTS[layout]
    expected = []
    for record in records:
        text += between if expected else b""
        expected.append((text.count(b"\n") + 1, verdict(record)))
        text += spell(record)
    return text + tail, expected


@each_layout
@each_compression
def test_the_content_decides_how_a_file_is_read(layout, compress):
    for records in THREE, THREE[1:], THREE[:1]:
        text, expected = laid_out(layout, records)
        for style, restyle in STYLES.items():
            for name in "a.json", "a.jsonl", "a.gz", "a":
                assert found(put(name, compress(restyle(text)))) == expected, (style, name)


@pytest.mark.parametrize("layout", ["lines", "compact array", "documents"])
@pytest.mark.parametrize("compression", ["plain", "gzip members", "zstd frames"])
def test_standard_input_is_read_like_a_file(layout, compression):
    text, expected = laid_out(layout, THREE)
    report = json.loads(aiconv("validate", "--json", "-", stdin=COMPRESSIONS[compression](text))[1])
    assert report["valid"] == 2
    assert [(error["source"], error["line"], error["code"]) for error in report["errors"]] == [("-", *expected[1])]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(list(LAYOUTS)),
    st.sampled_from(list(STYLES)),
    st.lists(strings.map(lambda text: good(text=text)) | st.just(BAD_ROLE), min_size=1, max_size=5),
)
def test_any_text_in_any_layout(layout, style, records):
    text, expected = laid_out(layout, records)
    assert found(put("a", STYLES[style](text))) == expected


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from([good(), TORN, b"\n", b"\n", b"\r", b" ", b"]", b"}", b",", b'"', b"\\", b"\xff"])))
def test_lines_of_any_rubbish_agree_with_a_plain_loop(pieces):
    text = b"".join(pieces)
    if text.split()[:1] != [b"{"]:
        assert found(put("a.jsonl", text)) == plain_loop(text)


@each_layout
def test_a_read_may_end_at_any_byte_of_a_record_or_a_separator(layout):
    small, _ = laid_out(layout, [sized(200), TRICKY, BAD_ROLE])
    small = STYLES["Windows"](small)
    start = small.rindex(b"xxx")
    _, (_, *rest) = laid_out(layout, [sized(200), TRICKY, BAD_ROLE])
    end = small.index(b"robot")
    for offset in range(start, end):
        text = small[:start] + b"x" * (READ - offset) + small[start:]
        first, *others = batch.scan(put("a", text), workers=1)
        assert first.error is None
        assert [(each.line, each.conversation or each.error.code) for each in others] == rest, offset


@pytest.mark.parametrize("size", [READ - 1, READ, READ + 1, 2 * READ - 1, 5 * READ])
@pytest.mark.parametrize("name", ["a", "a.jsonl"])
def test_records_as_long_as_a_read_or_longer(size, name):
    for text in sized(size), lines(sized(size)), lines(sized(size), sized(size)[:-1], sized(size), good()):
        assert found(put(name, text)) == plain_loop(text)


@pytest.mark.parametrize(
    "first",
    [
        TORN,
        b"{",
        b"[INFO] started",
        b"[]",
        b"null",
        b"# export",
        good()[40:],
        b"\xff\x00",
        b"}",
        BOM,
        TORN + b"x" * READ,
    ],
    ids=lambda first: repr(first[:12]),
)
@pytest.mark.parametrize("name", ["a", "a.jsonl"])
def test_a_bad_first_line_spoils_only_itself(first, name):
    text = lines(first, good(1), BAD_ROLE, good(2))
    assert found(put(name, text)) == plain_loop(text)


def test_lines_split_on_line_feeds_alone():
    record = good(text="a\u2028b\x85c\u2029").replace(b",", b",\r")
    assert found(put("a.jsonl", lines(record, record))) == [(1, api.loads(record)), (2, api.loads(record))]


def test_files_with_byte_order_marks_may_be_joined():
    text = lines(BOM + good(1), BOM, BOM + good(2))
    assert found(put("a.jsonl", text)) == [(1, verdict(good(1))), (3, verdict(good(2)))]


@each_compression
@pytest.mark.parametrize("content", [b"", b" \r\n\n", BOM, b"\n" * 3 * READ], ids=len)
def test_an_empty_file_is_bad_unless_it_is_json_lines(content, compress):
    assert found(put("a.json", compress(content))) == [(1, "truncated")]
    assert found(put("a.jsonl", compress(content))) == []
    assert found(put("b.json", compress(content + b"[ ]"))) == []


def test_a_compressed_file_of_no_bytes_is_bad():
    assert found(put("a.jsonl.gz", b""), put("a.jsonl.zst", b"")) == [(1, "truncated")] * 2


def test_one_bad_record_in_a_thousand_and_a_torn_last_line():
    records = [good(number) for number in range(1000)]
    records[617] = BAD_ROLE
    report = batch.validate(put("a.jsonl", lines(*records) + TORN))
    assert (report.records, report.valid, report.by_code) == (1001, 999, {"invalid_choice": 1, "truncated": 1})
    bad, torn = report.errors
    assert (bad.source, bad.line, bad.error.path, bad.conversation) == ("a.jsonl", 618, "$.messages[0].role", None)
    assert str(bad).startswith("a.jsonl:618: $.messages[0].role: expected one of")
    assert str(torn).startswith(f"a.jsonl:1001: $: column {len(TORN) + 1}: ")


@each_layout
def test_a_syntax_error_is_placed_in_the_file(layout):
    text = laid_out(layout, [TRICKY, good("é"), good("here"), good()])[0].replace(b'"here"', b"?")
    before = text[: text.index(b"?")].decode()
    (record,) = batch.validate(put("a", BOM + text)).errors
    assert (record.error.line, record.error.column) == (before.count("\n") + 1, len(before) - before.rfind("\n"))


def test_a_bad_element_is_numbered_within_its_own_array():
    report = batch.validate(put("a", b"[%s,%s]\n[%s]" % (good(), BAD_ROLE, BAD_ROLE)))
    assert [str(each.error).rpartition(" (")[2] for each in report.errors] == [
        "record 2 of the array)",
        "record 1 of the array)",
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[G,G", "G G truncated"),
        ("[G,", "G truncated"),
        ("[", "truncated"),
        ('[G,{"id":"', "G truncated"),
        ("[G,]", "G invalid_json"),
        ("[,G,,G]", "invalid_json G invalid_json G"),
        ("[G G,G]", "invalid_json G"),
        ("[G,7,[G],G]", "G wrong_type wrong_type G"),
        ("[G] junk", "G invalid_json"),
        ('[G,\n{"id":"lost\n},\nG]', "G invalid_json G"),
        ('[G,{"a":1,G,G]', "G invalid_json truncated"),
        ('[G,{"a":[1,G,G]', "G truncated"),
        ('[G,{"a":1}},G]', "G invalid_json G"),
        ('[G,{"a":1}],G,G]', "G unsupported_version invalid_json"),
    ],
)
def test_a_broken_array(text, expected):
    records = found(put("a.json", text.encode().replace(b"G", good())))
    assert " ".join(each if isinstance(each, str) else "G" for _, each in records) == expected


@pytest.mark.parametrize("layout", ["compact array", "indented array"])
def test_an_array_that_is_cut_anywhere_is_reported(layout):
    text = laid_out(layout, [TRICKY, good()])[0].rstrip()
    report = batch.validate(*(put(f"{length}.json", text[:length]) for length in range(len(text))))
    assert (report.by_code, len({each.source for each in report.errors})) == ({"truncated": len(text)}, len(text))


@pytest.mark.parametrize("compression", ["gzip", "zstd"])
def test_a_compressed_stream_that_is_cut_keeps_the_totals_honest(compression):
    records = varied(1500)
    whole = COMPRESSIONS[compression](lines(*records))
    for length in 5, len(whole) // 3, len(whole) - 40, len(whole) - 1:
        *read, last, after = found(put("a.jsonl", whole[:length]), put("b.jsonl", good()))
        assert read == plain_loop(lines(*records[: len(read)]))
        assert (last, after) == ((len(read) + 1, "damaged_stream"), (1, verdict(good())))
    assert len(read) == len(records)


def test_a_wrong_checksum_or_trailing_rubbish_is_damage():
    whole = gzip.compress(lines(good(), good()))
    for damaged in whole[:-8] + bytes(8), whole + b"not gzip at all":
        assert batch.validate(put("a.jsonl.gz", damaged)).by_code == {"damaged_stream": 1}


@pytest.mark.parametrize("encoding", ["UTF-16", "UTF-16-BE", "UTF-32"])
def test_another_encoding_is_one_error_that_names_it(encoding):
    (record,) = batch.scan(put("a.jsonl", lines(*THREE).decode().encode(encoding)))
    assert (record.error.code, encoding[:6] in str(record)) == ("invalid_encoding", True)


@pytest.mark.parametrize(
    "text", [lines(sized(3 * READ), *[b"x"] * 20_000, good()), array(*[b"1"] * 20_000, good())], ids=len
)
def test_a_flood_of_tiny_bad_records(text):
    numbers = []
    report = batch.validate(put("a", text), on_error=lambda record: numbers.append(record.line))
    assert (report.invalid, report.errors, numbers) == (20_000, [], list(range(2, 20_002)))
    assert report.valid == text.count(b"schemaVersion")


def test_any_number_of_workers_gives_the_same_records_in_order():
    random, pool, expected = Random(1), [*varied(50), BAD_ROLE, sized(READ // 4)], []
    for number in range(60):
        records = random.choices(pool, k=random.choice([1, 1, 3, 300]))
        text, verdicts = laid_out(random.choice(["lines", "compact array"]), records)
        put(f"in/{number:02}.json", random.choice(list(COMPRESSIONS.values()))(text))
        expected += verdicts
    for workers in 1, 2, 7:
        assert found("in", workers=workers) == expected
        errors = batch.validate("in", workers=workers).errors
        assert described(errors) == described(each for each in batch.scan("in", workers=1) if each.error)


def sources(*names):
    return [Path(record.source).as_posix() for record in batch.scan(*names)]


def test_folders_and_patterns():
    wanted = ["d/a.json", "d/b.JSONL", "d/c.ndjson.gz", "d/sub/e.json.zst"]
    for name in *wanted, "d/notes.txt", "d/.hidden.json", "d/.git/f.json", "odd[1].json", "odd1.json":
        put(name, good())
    assert sources("d") == sources(Path("d")) == wanted
    assert sources("d/**/*.json*") == [name for name in wanted if ".json" in os.path.normcase(name)]
    assert sorted(sources("d/**")) == sorted([*wanted, "d/notes.txt"])
    assert sources("odd[1].json", "d/notes.txt", "odd?.json") == ["odd[1].json", "d/notes.txt", "odd1.json"]


@pytest.mark.parametrize("source", ["absent.json", "*.jsonl", "empty"])
def test_a_source_that_names_no_file_raises_before_anything_is_read(source):
    put("empty/notes.txt", b"")
    with pytest.raises(FileNotFoundError) as caught:
        batch.scan(put("a.json", good()), source)
    assert caught.value.filename == source


@posix_only
def test_a_file_that_cannot_be_read_is_reported_in_its_turn():
    put("d/a.json", good())
    os.symlink("nowhere", "d/b.json")
    put("d/c.json", good())
    assert [each for _, each in found("d")] == [verdict(good()), "unreadable", verdict(good())]
    before = tree()
    for rejects in None, "bad.jsonl":
        with pytest.raises(OSError, match=r"d/b\.json:1: .*cannot be read"):
            batch.transform(None, "d", target="out.jsonl", rejects=rejects)
    assert tree() == before


@pytest.mark.parametrize("options", [{"workers": 0}, {"workers": 10**6}, {"max_bytes": -1}, {"format": "csv"}])
def test_a_wrong_option_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        batch.scan(put("a.json", good()), **options)


def test_standard_input_cannot_be_named_twice():
    with pytest.raises(ValueError, match="only once"):
        batch.validate("-", "-")


def test_progress_counts_the_stored_bytes():
    text, calls = lines(*[sized(1000)] * 1000), []
    batch.validate(put("a.jsonl", text), put("b.jsonl", gzip.compress(text)), progress=lambda *call: calls.append(call))
    total = len(text) + os.path.getsize("b.jsonl")
    assert len(calls) > 4
    assert (calls, calls[-1]) == (sorted(calls), (total, total))
