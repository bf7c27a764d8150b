"""A sweep takes the blobs that nothing names, and none that is about to be."""

import os
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest

import ai_sdk_conversation as api
from ai_sdk_conversation import blobs, history
from tests.support import conversation, message, said

NOW, HOUR = timedelta(), timedelta(hours=1)


def photo(data):
    return conversation(message("m", api.ImagePart(id="i", data=data)))


def files(folder):
    return [path for path in Path(folder).rglob("*") if path.is_file()]


def age(folder):
    for path in files(folder):
        os.utime(path, (0, 0))


def test_what_goes_and_what_stays(tmp_path):
    store = blobs.FolderBlobStore(tmp_path)
    assert blobs.sweep(store, keep=[], older_than=NOW) == 0
    kept, displaced, _ = (blobs.externalize(photo(data), store) for data in (b"a", b"b", b"c"))
    keep = [kept, history.branch(displaced, "m", said("n"))]
    (files(tmp_path)[0].parent / ".aiconv-0123.tmp").write_bytes(b"left by a writer that was killed")
    assert blobs.sweep(store, keep=keep, older_than=HOUR) == 0
    assert blobs.sweep(store, keep=iter(keep), older_than=NOW) == 1
    assert (len(files(tmp_path)), blobs.inline(displaced, store)) == (4, photo(b"b"))
    assert (blobs.sweep(store, keep=[], older_than=NOW), files(tmp_path)) == (2, [])


def test_an_old_blob_that_is_used_again_during_a_sweep_stays_with_its_seal(tmp_path):
    store, made = blobs.FolderBlobStore(tmp_path), []
    blobs.externalize(photo(b"a"), store)
    age(tmp_path)

    def keep():
        yield conversation()
        made.append(blobs.externalize(photo(b"a"), store))

    assert (blobs.sweep(store, keep=keep(), older_than=NOW), len(files(tmp_path))) == (0, 2)
    assert blobs.inline(made[0], store) == photo(b"a")


def test_beside_another_process(tmp_path):
    store = blobs.FolderBlobStore(tmp_path)
    program = """
import sys, datetime
from ai_sdk_conversation import blobs
while True:
    print(blobs.sweep(blobs.FolderBlobStore(sys.argv[1]), keep=[], older_than=datetime.timedelta(hours=1)), flush=True)
"""
    with subprocess.Popen([sys.executable, "-c", program, tmp_path], stdout=subprocess.PIPE) as sweeper:
        try:
            swept = 0
            while swept < 40:
                for data in (bytes([number]) for number in range(8)):
                    assert blobs.inline(blobs.externalize(photo(data), store), store) == photo(data)
                for digest in (store.put(bytes([number])) for number in range(8)):
                    os.utime(tmp_path / "v1" / digest[:2] / digest, (0, 0))
                swept += int(sweeper.stdout.readline())
        finally:
            sweeper.kill()


@pytest.mark.parametrize("options", [{"keep": [None]}, {"keep": conversation()}, {"older_than": 60}])
def test_a_wrong_call_removes_nothing(tmp_path, options):
    blobs.externalize(photo(b"a"), store := blobs.FolderBlobStore(tmp_path))
    with pytest.raises(TypeError):
        blobs.sweep(store, **{"keep": [], "older_than": NOW} | options)
    assert len(files(tmp_path)) == 2
