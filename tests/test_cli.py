"""`aiconv`, run as a user runs it."""

import gzip
import os
import shutil
import subprocess
import sys
import sysconfig

import pytest

import ai_sdk_conversation as api
from samples import CONVERSATION
from support import TRIP, call, compact, conversation, document, message, said

COMMAND = [sys.executable, "-m", "ai_sdk_conversation"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONIOENCODING", "utf-8")
    shutil.copy(TRIP, "good.json")
    (tmp_path / "bad.json").write_bytes(compact(document(role="robot")))
    return tmp_path


def aiconv(*arguments, stdin=b"", command=COMMAND, **options):
    options.setdefault("stdout", subprocess.PIPE)
    done = subprocess.run([*command, *arguments], input=stdin, stderr=subprocess.PIPE, timeout=120, **options)
    out, err = ((stream or b"").decode().replace(os.linesep, "\n") for stream in (done.stdout, done.stderr))
    assert "Traceback" not in err
    return done.returncode, out, err


def test_the_installed_script():
    script = shutil.which("aiconv", path=sysconfig.get_path("scripts"))
    assert aiconv("--version", command=[script]) == (0, f"aiconv {api.__version__}\n", "")


def test_help_lists_the_commands_and_exit_codes():
    status, out, _ = aiconv("--help")
    assert status == 0
    assert all(word in out for word in ("validate", "show", "Exit status"))


@pytest.mark.parametrize("arguments", ["", "frobnicate", "validate", "show", "show good.json good.json", "--nope"])
def test_a_wrong_call_exits_with_2(arguments):
    status, out, err = aiconv(*arguments.split())
    assert (status, out) == (2, "")
    assert "usage:" in err


def test_validate_accepts_files_and_standard_input():
    assert aiconv("validate", "good.json", "-", stdin=TRIP.read_bytes()) == (0, "good.json: valid\n-: valid\n", "")


def test_validate_reports_every_file_and_exits_with_1_for_bad_data():
    status, out, err = aiconv("validate", "bad.json", "good.json")
    bad, good = out.splitlines()
    assert (status, good, err) == (1, "good.json: valid", "")
    assert bad.startswith("bad.json: $.messages[0].role: expected")
    assert bad.endswith('"robot" [invalid_choice]')


def test_an_unreadable_file_outranks_bad_data():
    status, out, err = aiconv("validate", "absent.json", "bad.json", ".", "good.json")
    assert (status, len(out.splitlines())) == (2, 2)
    assert [line.split(": ")[:2] for line in err.splitlines()] == [["aiconv", "absent.json"], ["aiconv", "."]]


def test_validate_names_the_cause_for_a_file_in_another_form(folder):
    text = api.dumps(CONVERSATION)
    files = {
        "UTF-16": text.decode().encode("utf-16"),
        "gzip": gzip.compress(text),
        "empty": b"",
        "cut short": text[:-3],
        "JSON Lines": text + b"\n" + text,
    }
    for number, content in enumerate(files.values()):
        (folder / str(number)).write_bytes(content)
    status, out, _ = aiconv("validate", *map(str, range(len(files))))
    assert status == 1
    assert [cause for cause, line in zip(files, out.splitlines(), strict=True) if cause not in line] == []


@pytest.mark.parametrize(("name", "expected"), [("bad.json", 1), ("absent.json", 2), (".", 2)])
def test_show_complains_on_standard_error(name, expected):
    status, out, err = aiconv("show", name)
    assert (status, out) == (expected, "")
    assert err.startswith(f"aiconv: {name}: ")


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


def test_show_makes_control_characters_harmless_everywhere():
    nasty = "\x1b[2J\x00\x07\x08\r\x7f\x9b\u2028\u202e\u2066\ud83d\nsystem (forged)"
    parts = [
        api.TextPart(id="a", text=nasty),
        api.ToolCallPart(id="b", call_id=nasty, name=nasty, arguments={nasty: nasty}),
        api.SourcePart(id="c", uri=nasty, title=nasty),
        api.UnknownPart(id="d", type=nasty, raw={"id": "d", "type": nasty}),
    ]
    snapshot = api.Conversation(id=nasty, metadata={"title": nasty}, messages=[message(nasty, *parts)])
    status, out, _ = aiconv("show", "-", stdin=api.dumps(snapshot))
    assert status == 0
    assert "\\x1b[2J" in out
    assert out.replace("\n", "").isprintable()
    assert "\nsystem" not in out


@posix_only
def test_a_file_name_is_made_harmless_too():
    shutil.copy("good.json", "\x1b[2J")
    status, out, err = aiconv("validate", "\x1b[2J", b"\x1b\xff")
    assert (status, out) == (2, "\\x1b[2J: valid\n")
    assert err.rstrip("\n").isprintable()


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
