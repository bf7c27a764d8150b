"""Memory, signals, forks and threads."""

import gzip
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from ai_sdk_conversation import batch
from tests.batch.support import (
    BOM,
    COMMAND,
    READ,
    array,
    found,
    good,
    indented,
    lines,
    posix_only,
    put,
    sized,
    tree,
    verdict,
)
from tests.support import run_python

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
PEAK = 'int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) // 1024'


@pytest.mark.parametrize("limit", [500, READ, 5 * READ])
@pytest.mark.parametrize("join", [lines, array])
def test_the_limit_is_exact_and_leaves_out_white_space(limit, join):
    text = BOM + join(sized(limit) + b"  ", sized(limit + 1), sized(limit)).replace(b"\n", b"\r\n")
    fits = verdict(sized(limit))
    assert [each for _, each in found(put("a", text), max_bytes=limit)] == [fits, "too_large", fits]


@pytest.mark.parametrize("size", [2000, 2 * READ - 1, 2 * READ, 7 * READ])
@pytest.mark.parametrize(("join", "spell"), [(lines, bytes), (array, bytes), (lines, indented)])
@pytest.mark.parametrize("place", [0, 1, 2])
def test_a_record_over_the_limit_is_one_error_and_is_rejected_verbatim(size, join, spell, place):
    records = [spell(good(1)), spell(good(2))]
    records.insert(place, large := spell(sized(size)))
    text = join(*records).rstrip()
    report = batch.transform(None, put("a", text), target="out.jsonl", rejects="bad", max_bytes=1000)
    line = text[: text.index(large)].count(b"\n") + 1
    assert [(each.line, each.error.code) for each in report.errors] == [(line, "too_large")]
    assert Path("out.jsonl").read_bytes() == lines(good(1), good(2))
    assert Path("bad").read_bytes() == lines(large)


@linux_only
@pytest.mark.parametrize(
    ("head", "filling", "tail", "valid", "invalid"),
    [
        (b'{"id":"', b"x", b'"}\n' + good(), 1, 1),
        (b'[{"id":"', b"x", b'"},' + good() + b"]", 1, 1),
        (b'{\n"a": [\n1,\n', b"1,\n", b"1]\n}\n" + indented(good()), 1, 1),
        (good(), b" " * 1023 + b"\n", good(), 2, 0),
    ],
    ids=["line", "element", "document", "white space"],
)
def test_a_decompression_bomb_is_never_held(head, filling, tail, valid, invalid):
    member = gzip.compress(filling * (2**20 // len(filling)))
    put("bomb.gz", gzip.compress(head) + member * 300 + gzip.compress(tail))
    script = f"""
        from ai_sdk_conversation import batch
        report = batch.transform(None, "bomb.gz", target="a.jsonl", rejects="bad.zst", max_bytes=2**20, workers=2)
        print(report.valid, report.by_code.get("too_large", 0), report.invalid, {PEAK} < 120)
    """
    assert run_python(script) == f"{valid} {invalid} {invalid} True"


@linux_only
def test_workers_wait_for_a_slow_reader():
    member = gzip.compress(lines(*[sized(2**14)] * 64))
    for number in range(3):
        put(f"in/{number}.jsonl.gz", member * 150)
    script = f"""
        import time
        from ai_sdk_conversation import batch
        records = batch.scan("in", workers=4)
        next(records)
        time.sleep(0.7)
        print(1 + sum(1 for _ in records), {PEAK} < 120)
    """
    assert run_python(script) == f"{3 * 150 * 64} True"


@linux_only
def test_lack_of_memory_is_a_memory_error():
    put("a.jsonl.gz", gzip.compress(b"x" * 2**20) * 1000)
    limited = ["sh", "-c", 'ulimit -v 500000; "$@"', "sh", *COMMAND]
    done = subprocess.run([*limited, "validate", "--workers=2", "a.jsonl.gz"], capture_output=True, timeout=120)
    assert (done.returncode, done.stderr) == (2, b"aiconv: out of memory\n")


def until(condition):
    """Wait for something that must happen. The deadline only catches a hang."""
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@linux_only
def test_no_thread_outlives_a_run_that_ends_fails_or_is_dropped():
    def workers():
        try:
            return any(name.read_text() == "aiconv batch\n" for name in Path("/proc/self/task").glob("*/comm"))
        except OSError:
            return True  # a thread ended as we looked

    put("a.jsonl.gz", gzip.compress(lines(*[sized(2**14)] * 64)) * 100)
    records = batch.scan("a.jsonl.gz", workers=3)
    next(records)
    assert workers()
    del records
    with pytest.raises(ZeroDivisionError):
        batch.validate("a.jsonl.gz", progress=lambda done, total: 1 / 0)
    assert batch.validate("a.jsonl.gz").valid == 6400
    until(lambda: not workers())


def test_runs_in_several_threads_do_not_mix():
    names = [put(f"{count}.jsonl", lines(*[sized(1000)] * count)) for count in range(500, 508)]
    with ThreadPoolExecutor(4) as pool:
        assert [stats.valid for stats in pool.map(batch.stats, names)] == list(range(500, 508))


@posix_only
def test_a_forked_child_runs_its_own_batch_but_not_its_parents():
    put("a.jsonl.gz", gzip.compress(lines(*[sized(2**14)] * 64)) * 50)
    script = """
        import os, warnings
        from ai_sdk_conversation import batch
        warnings.simplefilter("ignore", DeprecationWarning)  # about forking with threads
        assert batch.validate("a.jsonl.gz").valid == 3200
        running = batch.scan("a.jsonl.gz")
        next(running)
        if os.fork() == 0:
            try:
                list(running)
            except OSError as error:
                print("forked process" in str(error), batch.validate("a.jsonl.gz").valid)
        else:
            print(os.wait()[1], 1 + len(list(running)))
    """
    assert run_python(script).split() == ["True", "3200", "0", "3200"]


@contextmanager
def started(*command, **options):
    def as_in_a_terminal():
        for number in signal.SIGINT, signal.SIGHUP:
            signal.signal(number, signal.SIG_DFL)

    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, preexec_fn=as_in_a_terminal, bufsize=0, **pipes | options) as process:
        try:
            yield process
        finally:
            process.kill()


def unfinished():
    return list(Path().glob(".aiconv-*.tmp"))


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
@pytest.mark.parametrize("source", ["endless.jsonl.gz", "-", "fifo"], ids=["busy", "silent pipe", "unopened pipe"])
def test_a_signal_stops_the_command_and_leaves_no_partial_output(name, source):
    put("endless.jsonl.gz", gzip.compress(lines(*[sized(2**14)] * 256)) * 1000)
    put("out.jsonl.gz", b"old")
    os.mkfifo("fifo")
    before = tree()
    with started(*COMMAND, "convert", source, "-o", "out.jsonl.gz", "--rejects", "bad") as process:
        until(lambda: len(unfinished()) == 2)
        if source == "-":
            process.stdin.write(lines(*[sized(1000)] * 600))
        process.send_signal(number := getattr(signal, name))
        assert (process.wait(60), process.stderr.read()) == (128 + number, b"")
    assert (tree(), Path("out.jsonl.gz").read_bytes()) == (before, b"old")


@linux_only
@pytest.mark.parametrize("command", [["show"], ["convert", "-o", "-", "--container", "array"]], ids=["show", "convert"])
def test_ctrl_c_stops_a_command_whose_output_nobody_reads(command):
    put("a.jsonl", lines(*[good()] * 20_000))
    with started(*COMMAND, *command, "a.jsonl") as process:
        process.stdout.read(1)
        until(lambda: Path(f"/proc/{process.pid}/stat").read_text().rpartition(") ")[2].startswith("S"))
        process.send_signal(signal.SIGINT)
        assert (process.wait(60), process.stderr.read()) == (130, b"")


@posix_only
def test_nohup_is_respected():
    with started("nohup", *COMMAND, "convert", "-", "-o", "out.jsonl") as process:
        until(unfinished)
        process.send_signal(signal.SIGHUP)
        process.communicate(good(), timeout=60)
    assert (process.returncode, Path("out.jsonl").read_bytes()) == (0, lines(good()))


@posix_only
@pytest.mark.parametrize("target", ["out.jsonl", "out.parquet"])
def test_ctrl_c_is_a_keyboard_interrupt_in_python(target):
    if target.endswith("parquet"):
        pytest.importorskip("pyarrow")
    script = f"""if True:
        from ai_sdk_conversation import batch
        try:
            batch.transform(None, "-", target={target!r}, progress=lambda *_: print(end=".", flush=True))
        except KeyboardInterrupt:
            raise SystemExit(7)
    """
    with started(sys.executable, "-c", script) as process:
        process.stdin.write(lines(*[sized(1000)] * 300))
        process.stdout.read(1)
        process.send_signal(signal.SIGINT)
        assert (process.wait(60), process.stderr.read(), tree()) == (7, b"", [])
