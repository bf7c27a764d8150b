"""Runs on input that is mostly bad, oddly packed, or whose records cannot be told apart."""

import gzip
import json

import pytest

from ai_sdk_conversation import batch
from tests.batch.support import TORN, aiconv, array, found, good, indented, lines, put, zstd_frame


@pytest.mark.parametrize(
    ("name", "content", "unsplit"),
    [
        ("a.json", array(good(1), good(2)[:-1], good(3), good(4)), 1),
        ("a.json", lines(indented(good(1)), indented(good(2))[:-2], indented(good(3))), 1),
        ("a.jsonl", lines(good(1), good(2) + good(3)), 1),
        ("a.jsonl", lines(good(1), good(2) + b"\r" + good(3)), 1),
        ("a.jsonl", lines(good(1), good(2)[:30] + good(3)), 1),
        ("a.jsonl", lines(good(1), good(2) + b"," + good(3)), 1),
        ("a.jsonl", lines(good(1), good(2)).decode().encode("utf-16"), 1),
        ("a.jsonl", lines(good(1), TORN, good(3)), 0),
        ("a.json", array(good(1), b"{}", good(3)), 0),
    ],
    ids=[
        "lost brace",
        "lost end",
        "lost line break",
        "carriage return",
        "appended",
        "comma",
        "utf-16",
        "torn line",
        "invalid element",
    ],
)
def test_a_run_that_could_not_tell_where_records_end_does_not_exit_with_0(name, content, unsplit):
    assert batch.validate(put(name, content)).unsplit == unsplit
    status, out, _ = aiconv("convert", name, "-o", "out.jsonl", "--rejects", "bad.txt")
    assert (status, "could not be told" in out) == (unsplit, bool(unsplit))


def test_a_report_lists_a_thousand_errors_and_counts_them_all():
    report = batch.validate(put("a.jsonl", b"x\n" * 3000))
    assert (report.invalid, [each.line for each in report.errors]) == (3000, list(range(1, 1001)))
    for options in (), ("--check",):
        assert len(json.loads(aiconv("validate", "--json", *options, "a.jsonl")[1])["errors"]) == 1000


def test_so_with_kinds_of_loss():
    records = (good(n).replace(b"{", b'{"x-%d":1,' % n, 1) for n in range(3000))
    report = batch.transform(None, put("a.jsonl", lines(*records)), to="bit", target="b.jsonl")
    assert (len(report.losses), sum(report.losses.values())) == (1001, 3000)


@pytest.mark.parametrize("content", [lines(good() + b"\f"), b"[%s\f]" % good(), b"[\f%s]" % good(), good() + b"\f"])
def test_a_form_feed_is_no_white_space(content):
    assert found(put("a.json", content)) == [(1, "invalid_json")]


def test_gzip_may_be_padded_with_zeros():
    members = (gzip.compress(lines(good(n))) + bytes(100_000 * n) for n in range(3))
    assert batch.validate(put("a.jsonl.gz", b"".join(members))).by_format == {"snapshot": 3}
    assert batch.validate(put("b.jsonl.gz", gzip.compress(lines(good())) + b"\0\0junk")).by_code == {
        "damaged_stream": 1
    }


def test_zstd_may_have_the_longest_window():
    frame = bytearray(zstd_frame(lines(good())))
    frame[5] = (31 - 10) << 3
    report = batch.validate(put("a.jsonl.zst", frame))
    assert (report.valid, report.invalid) == (1, 0)
