"""A name for an open descriptor is written to, and the file behind it is neither replaced nor truncated."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import ai_sdk_conversation as api
from ai_sdk_conversation import batch
from tests.batch.support import TORN, aiconv, good, lines, put

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")

CHAT = api.loads(good())
WRITTEN = api.dumps(CHAT)


@pytest.fixture(params=["ab", "r+b"])
def log(request):
    with open(put("log", b"before\n"), request.param, buffering=0) as file:
        file.seek(0, os.SEEK_END)
        yield file


@pytest.mark.parametrize("name", ["/dev/fd/{}", "/proc/self/fd/{}", "/proc/thread-self/fd/{}", "link", "fds/{}"])
def test_every_writer_goes_on_where_the_descriptor_stands(log, name):
    os.symlink("/dev/fd", "fds")
    os.symlink(f"fds/{log.fileno()}", "link")
    name = name.format(log.fileno())
    api.dump(CHAT, name)
    batch.write([CHAT], name)
    batch.transform(None, put("a.jsonl", lines(good())), target=name)
    batch.transform(None, put("b.jsonl", lines(TORN)), target="out.jsonl", rejects=name)
    log.write(b"after")
    assert Path("log").read_bytes() == b"before\n" + WRITTEN + lines(WRITTEN, WRITTEN, TORN) + b"after"


def test_another_processs_descriptor_is_appended_to(log):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=log) as other:
        api.dump(CHAT, f"/proc/{other.pid}/fd/1")
    assert Path("log").read_bytes() == b"before\n" + WRITTEN


def test_what_was_printed_before_comes_first(log):
    script = "import sys, ai_sdk_conversation as a; print('printed'); a.dump(a.loads(sys.argv[1]), '/dev/stdout')"
    subprocess.run([sys.executable, "-c", script, WRITTEN], stdout=log, check=True)
    assert Path("log").read_bytes() == b"before\nprinted\n" + WRITTEN


def test_a_descriptor_that_is_closed_or_only_for_reading_is_refused_by_name():
    with open(put("a.jsonl", lines(good())), "rb") as file:
        name = f"/dev/fd/{file.fileno()}"
        with pytest.raises(OSError, match=name):
            api.dump(CHAT, name)
    with pytest.raises(OSError, match=name):
        batch.transform(None, "a.jsonl", target="out.jsonl", rejects=name)
    assert (os.listdir(), Path("a.jsonl").read_bytes()) == (["a.jsonl"], lines(good()))


def test_a_descriptor_may_not_be_an_input_or_the_other_output(log):
    name = f"/dev/fd/{log.fileno()}"
    with pytest.raises(ValueError, match="also an input"):
        batch.transform(None, "log", target=name)
    with pytest.raises(ValueError, match="different files"):
        batch.transform(None, put("a.jsonl", lines(good())), target=name, rejects="log")
    assert aiconv("convert", "a.jsonl", "-o", "-", "--rejects", "/dev/stdout")[:2] == (2, "")
