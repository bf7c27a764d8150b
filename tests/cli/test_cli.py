"""`aiconv`, run as a user runs it."""

import gzip
import json
import os
import shutil
import subprocess
import sys
import sysconfig
from contextlib import suppress
from pathlib import Path

import pytest

import ai_sdk_conversation as api
from ai_sdk_conversation import batch
from tests.batch.support import (
    BAD_ROLE,
    COMMAND,
    TORN,
    aiconv,
    good,
    lines,
    posix_only,
    put,
    sized,
    tree,
)
from tests.samples import CONVERSATION
from tests.support import TRIP, call, conversation, message, said

NASTY = "\x1b[2J\x00\x07\x08\r\x7f\x9b\u2028\u202e\u2066\ud83d\nsystem (forged)"
ROLE_ERROR = '$.messages[0].role: expected one of "system", "user", "assistant", "tool", found the string "robot"'


@pytest.fixture(autouse=True)
def files(tmp_path):
    shutil.copy(TRIP, tmp_path / "good.json")
    put(tmp_path / "bad.json", BAD_ROLE)
    put(tmp_path / "mixed.jsonl", lines(good(1), BAD_ROLE, good(2)) + TORN)


def without(*modules):
    """The command where these packages are not installed."""
    hide = f"import sys; sys.modules.update(dict.fromkeys({modules}))"
    return [sys.executable, "-c", f"{hide}; from ai_sdk_conversation.cli import main; sys.exit(main())"]


def test_the_installed_script():
    script = shutil.which("aiconv", path=sysconfig.get_path("scripts"))
    assert aiconv("--version", command=[script]) == (0, f"aiconv {api.__version__}\n", "")


def test_help_lists_the_commands_and_exit_codes():
    status, out, _ = aiconv("--help")
    assert status == 0
    assert all(word in out for word in ("validate", "show", "stats", "convert", "Exit status"))


@pytest.mark.parametrize("arguments", ["", "frobnicate", "validate", "show", "schema good.json", "--nope", "convert a"])
def test_a_wrong_call_exits_with_2(arguments):
    status, out, err = aiconv(*arguments.split())
    assert (status, out) == (2, "")
    assert "usage:" in err


@pytest.mark.parametrize(
    "arguments",
    [
        "--workers 0",
        "--max-bytes -1",
        f"--max-bytes {10**50}",
        "--indent -1",
        f"--indent {10**50}",
        "absent.json",
        "- -",
    ],
)
def test_a_wrong_value_exits_with_2(arguments):
    status, out, err = aiconv("convert", "-o", "out.json", "good.json", *arguments.split())
    assert (status, out, len(err.splitlines()), os.path.exists("out.json")) == (2, "", 1, False)


def test_validate_accepts_files_and_standard_input():
    assert aiconv("validate", "good.json", "-", stdin=TRIP.read_bytes()) == (0, "2 records: 2 valid, 0 invalid\n", "")


def test_validate_prints_each_bad_record_and_then_the_totals():
    status, out, err = aiconv("validate", "mixed.jsonl", "bad.json", "good.json")
    assert (status, err) == (1, "")
    assert out.splitlines() == [
        f"mixed.jsonl:2: {ROLE_ERROR} [invalid_choice]",
        "mixed.jsonl:4: $: column 52: the input ends before the JSON does: it was cut short [truncated]",
        f"bad.json:1: {ROLE_ERROR} [invalid_choice]",
        "6 records: 3 valid, 3 invalid",
        "  invalid_choice: 2",
        "  truncated: 1",
    ]


def test_validate_as_json():
    status, out, err = aiconv("validate", "--json", "mixed.jsonl")
    report = json.loads(out)
    role, torn = report.pop("errors")
    assert (status, err) == (1, "")
    assert [report.pop(key) for key in ("by_format", "unsplit", "selected", "skipped")] == [{"snapshot": 2}, 0, 2, 0]
    assert report == {"records": 4, "valid": 2, "invalid": 2, "by_code": {"invalid_choice": 1, "truncated": 1}}
    place = {"source": "mixed.jsonl", "line": 2, "path": "$.messages[0].role"}
    assert role == {**place, "code": "invalid_choice", "message": ROLE_ERROR}
    assert (torn["line"], torn["column"]) == (4, 52)


@posix_only
def test_an_unreadable_file_outranks_bad_data():
    os.symlink("nowhere", "broken.json")
    status, out, _ = aiconv("validate", "*.json")
    assert (status, out.splitlines()[2]) == (2, "3 records: 1 valid, 2 invalid")


def test_validate_names_the_cause_for_a_file_in_another_form():
    text = api.dumps(CONVERSATION)
    files = {
        "UTF-16": text.decode().encode("utf-16"),
        "zip": b"PK\3\4" + text,
        "empty": b"",
        "cut short": text[:-3],
        "gzip stream is cut short": gzip.compress(text)[:-20],
        "more than one document": text + text,
    }
    status, out, _ = aiconv("validate", *(put(str(number), content) for number, content in enumerate(files.values())))
    assert status == 1
    assert [cause for cause, line in zip(files, out.splitlines(), strict=False) if cause not in line] == []


def test_stats_as_json_keeps_bad_records_in_the_report():
    status, out, err = aiconv("stats", "--json", "good.json", "bad.json")
    stats = json.loads(out)
    assert (status, err, stats["conversations"], stats["messages"], len(stats["errors"])) == (1, "", 1, 7, 1)
    assert stats["tools"] == {"book_train": {"calls": 1, "errors": 0, "unknown": 0, "error_rate": 0}}
    size = stats["size_percentiles"]["50"]
    assert stats["largest"] == [{"size": size, "id": "porto-weekend", "source": "good.json", "line": 1}]
    fields = {name for name in dir(batch.Stats) if not name.startswith("_")}
    assert stats.keys() == fields


def test_stats_prints_bad_records_on_standard_error():
    status, out, err = aiconv("stats", "bad.json")
    assert (status, err) == (1, f"bad.json:1: {ROLE_ERROR} [invalid_choice]\n")
    assert out.startswith("1 record: 0 valid, 1 invalid\n")


def test_convert_stops_at_a_bad_record_unless_it_may_set_it_aside():
    before = tree()
    status, out, err = aiconv("convert", "mixed.jsonl", "-o", "out.jsonl.gz")
    assert (status, out, tree()) == (1, "", before)
    assert err.startswith(f"aiconv: mixed.jsonl:2: {ROLE_ERROR}")
    assert "--rejects" in err
    status, out, err = aiconv("convert", "mixed.jsonl", "-o", "out.jsonl.gz", "--rejects", "rejects")
    assert (status, out.splitlines()[-1], len(err.splitlines())) == (0, "Wrote 2 to out.jsonl.gz", 2)
    assert gzip.decompress(Path("out.jsonl.gz").read_bytes()) == lines(good(1), good(2))
    assert Path("rejects").read_bytes() == lines(BAD_ROLE, TORN)


def test_convert_in_a_pipeline_keeps_its_report_out_of_the_data():
    status, out, err = aiconv("convert", "-", "-o", "-", "--json", stdin=b"[%s,%s]" % (good(1), good(2)))
    assert (status, out.encode(), json.loads(err)["written"]) == (0, lines(good(1), good(2)), 2)


def test_convert_exits_with_1_when_records_are_lost_in_a_damaged_stream():
    cut = gzip.compress(lines(good(1), good(2)))[:-6]
    assert aiconv("convert", "-", "-o", "out.jsonl", "--rejects", "rejects", stdin=cut)[0] == 1
    assert Path("out.jsonl").read_bytes() == lines(good(1), good(2))


@posix_only
@pytest.mark.parametrize("arguments", ["- -o good.json < good.json", "good.json -o - >> good.json"])
def test_convert_knows_its_input_behind_a_redirection(arguments):
    status, _, err = aiconv(command=["sh", "-c", f'"$@" convert {arguments}', "sh", *COMMAND])
    assert (status, "also an input" in err, Path("good.json").read_bytes()) == (2, True, TRIP.read_bytes())


@posix_only
def test_a_full_disk_leaves_no_partial_output():
    put("large.jsonl", lines(*[sized(1000)] * 500))
    before = tree()
    status, _, err = aiconv(
        command=["sh", "-c", 'ulimit -f 100; "$@" convert large.jsonl -o out.jsonl', "sh", *COMMAND]
    )
    assert (status, err, tree()) == (2, "aiconv: File too large\n", before)


@pytest.mark.parametrize(
    ("arguments", "extra"), [("-o out.parquet", "parquet"), ("-o out --scheduler tcp://127.0.0.1:0", "dask")]
)
def test_a_missing_extra_is_named_and_json_needs_none(arguments, extra):
    bare, before = without("pyarrow", "distributed", "dask", "tqdm"), tree()
    status, _, err = aiconv("convert", "good.json", *arguments.split(), command=bare)
    assert (status, f"pip install 'ai-sdk-conversation[{extra}]'" in err, tree()) == (2, True, before)
    assert aiconv("convert", "good.json", "-o", "out.jsonl.zst", command=bare)[0] == 0


def on_a_terminal(*command):
    """What the command prints on standard output, which is a pipe, and on standard error, which is a terminal."""
    import pty
    import termios

    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs) as process, open(ours, "rb", 0) as terminal:
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # how Linux says that the other end has closed
            while more := terminal.read(4096):
                shown += more
        return process.stdout.read().decode(), shown.decode()


@posix_only
def test_the_progress_bar_is_drawn_on_a_terminal_only(monkeypatch):
    pytest.importorskip("tqdm")
    monkeypatch.setenv("TQDM_MININTERVAL", "0")
    arguments = "validate", put("large.jsonl", lines(*[sized(1000)] * 1000, BAD_ROLE))
    _, out, err = aiconv(*arguments)
    beside_bar, shown = on_a_terminal(*COMMAND, *arguments)
    assert (beside_bar, err) == (out, "")
    assert "%|" in shown
    assert "/1.00M" in shown
    assert shown.split("\r")[-2].isspace()
    assert on_a_terminal(*without("tqdm"), *arguments) == (out, "")


def test_show_prints_each_conversation_of_an_archive():
    status, out, err = aiconv("show", "mixed.jsonl")
    assert (status, len(err.splitlines())) == (1, 2)
    assert out == "\n".join(f"Conversation {id} (1 message)\n\nuser (m)\n  Hello\n" for id in (1, 2))


@pytest.mark.parametrize(("name", "expected"), [("bad.json", 1), ("absent.json", 2)])
def test_show_complains_on_standard_error(name, expected):
    status, out, err = aiconv("show", name)
    assert (status, out) == (expected, "")
    assert err.startswith(f"aiconv: {name}:")


def test_show_prints_every_class_of_part():
    snapshot = CONVERSATION.replace(metadata={"title": "Samples"}).append(said("m2", "One\r\n\nTwo"))
    status, out, err = aiconv("show", "-", stdin=api.dumps(snapshot))
    assert (status, err) == (0, "")
    assert out.splitlines() == [
        "Conversation c1: Samples (2 messages)",
        "",
        "assistant (m1, interrupted)",
        "  Olá \\ud83d",
        "  [reasoning] Hm",
        "  [image] image/png, 4 bytes",
        "  [redacted reasoning] 2 bytes",
        "  [file] fares.csv, text/csv, file-7 at acme",
        "  [reasoning file] fares.csv, text/csv, urn:scratch",
        "  [source] A, urn:a",
        "  [source] Timetable, times.pdf, application/pdf",
        '  [call k1] search {"zz": 1180591620717411303424, "a": []}',
        '  [error k1] [{"ok": false}], no',
        "  [approval k1] rejected",
        '  [data-chart] {"rows": [1]}',
        "",
        "user (m2)",
        "  One",
        "",
        "  Two",
    ]


def test_show_cuts_long_trees_and_uris_but_not_text():
    parts = call("p", "k", v="x" * 9000), api.ImagePart(id="q", uri="data:" + "x" * 9000)
    _, out, _ = aiconv("show", "-", stdin=api.dumps(conversation(message("a", *parts), said("b", "y" * 9000))))
    assert out.count("more characters") == 2
    assert out.count("x") < 900
    assert "y" * 9000 in out


@pytest.mark.parametrize("command", ["show", "stats"])
def test_control_characters_are_made_harmless_everywhere(command):
    parts = [
        api.TextPart(id="a", text=NASTY),
        api.ToolCallPart(id="b", call_id=NASTY, name=NASTY, arguments={NASTY: NASTY}),
        api.SourcePart(id="c", uri=NASTY, title=NASTY),
        api.UnknownPart(id="d", type=NASTY, raw={"id": "d", "type": NASTY}),
    ]
    snapshot = api.Conversation(id=NASTY, metadata={"title": NASTY}, messages=[message(NASTY, *parts)])
    status, out, _ = aiconv(command, "-", stdin=api.dumps(snapshot))
    assert status == 0
    assert "\\x1b[2J" in out
    assert out.replace("\n", "").isprintable()
    assert "\nsystem" not in out


@posix_only
@pytest.mark.parametrize(
    "arguments",
    [
        "validate BAD",
        "show BAD",
        "schema BAD",
        "stats GOOD BAD",
        "validate absent-BAD",
        "convert BAD -o a.json",
        "convert GOOD -o GOOD.json",
        "convert GOOD -o GOOD",
    ],
)
def test_a_file_name_is_made_harmless_too(arguments):
    # macOS refuses a name that is not UTF-8.
    name = "\x1b[2J\u202e" + ("\udcff" if sys.platform == "linux" else "")
    put(f"GOOD{name}", good())
    put(f"BAD{name}", BAD_ROLE)
    _, out, err = aiconv(*arguments.replace("GOOD", f"GOOD{name}").replace("BAD", f"BAD{name}").split())
    assert "\\x1b[2J\\u202e" in out + err
    assert (out + err).replace("\n", "").isprintable()


def test_a_terminal_that_lacks_a_character_gets_an_escape(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    status, out, _ = aiconv("show", "-", stdin=api.dumps(conversation(said("m", "中"))))
    assert (status, out.splitlines()[-1]) == (0, "  \\u4e2d")


@posix_only
@pytest.mark.parametrize("command", ["show", "validate"])
@pytest.mark.parametrize("lines", [1, 50_000])
def test_a_closed_pipe_ends_it_quietly(command, lines):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        done = aiconv(command, "-", stdin=api.dumps(conversation(said("m", "line\n" * lines))), stdout=pipe)
    assert done == (2, "", "")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_output_that_cannot_be_written_is_reported():
    with open("/dev/full", "wb") as full:
        status, _, err = aiconv("show", "good.json", stdout=full)
    assert (status, err) == (2, "aiconv: No space left on device\n")


@posix_only
@pytest.mark.parametrize(("arguments", "statuses"), [("validate - <&-", {2}), ("validate good.json >&-", {0, 2})])
def test_a_closed_standard_stream_gives_no_traceback(arguments, statuses):
    assert aiconv(command=["sh", "-c", f'"$@" {arguments}', "sh", *COMMAND])[0] in statuses


@posix_only
def test_complaints_stay_out_of_the_data_when_standard_error_is_closed():
    command = ["sh", "-c", '"$@" convert mixed.jsonl -o - --rejects rejects 2>&-', "sh", *COMMAND]
    assert aiconv(command=command) == (0, lines(good(1), good(2)).decode(), "")
