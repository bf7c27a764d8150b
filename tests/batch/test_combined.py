"""Filters, redaction and cleaning go with every target, and compression with any number of workers."""

import json
import zlib
from pathlib import Path
from random import Random

import pytest

import ai_sdk_conversation as api
from ai_sdk_conversation import batch, stores
from tests.batch.support import TORN, aiconv, found, good, lines, put
from tests.support import call, conversation, message, said

MAIL = "ana@example.org"


def dirty(id, text):
    image = api.ImagePart(id="i", mime_type="image/png", data=api.ConversationFileBytes(bytes(3000)))
    reply = message("n", call("a", "k", to=MAIL), role="assistant", status="streaming")
    return conversation(said("m", f"{text} {MAIL} 555-0100"), message("f", image), reply).replace(id=id)


@pytest.mark.parametrize("target", ["o.jsonl.zst", "o.json.gz", "o.parquet", "o.md", "o.db", "o.jsonl --to bit"])
@pytest.mark.parametrize("bytes_go", ["--strip-bytes", "--externalize blobs"])
def test_all_options_at_once(target, bytes_go):
    batch.write([dirty("a", "Porto"), dirty("b", "Faro"), dirty("c", "Porto")], "a.jsonl")
    options = (
        rf"--grep Porto --dedupe --redact secret,email --redact-pattern \d+-0100 --recover {bytes_go} --allow-loss"
    )
    status, out, err = aiconv("convert", "a.jsonl", *options.split(), "--json", "-o", *target.split())
    report, name = json.loads(out), target.split()[0]
    assert (status, report["written"], report["redactions"]) == (0, 1, {"email": 2, "pattern": 1}), err
    if name == "o.parquet":
        text = str(pytest.importorskip("pyarrow.parquet").read_table(name).to_pylist())
    elif name == "o.db":
        with stores.open_store(name) as store:
            text = api.dumps(store.load("a")).decode()
    else:
        text = Path(name).read_text() if name == "o.md" else api.dumps(found(name, format="auto")[0][1]).decode()
    assert "Porto [email] [redacted]" in text
    assert ("interrupted" in text, MAIL in text, "AAAAAAAA" in text, "3000 bytes" in text) == (
        True,
        False,
        False,
        False,
    )


def test_parquet_is_the_same_through_a_function():
    parquet = pytest.importorskip("pyarrow.parquet")
    put("a.jsonl", lines(*(good(n, "x" * 999) if n % 7 else TORN for n in range(999))))
    reports = [
        batch.transform(f, "a.jsonl", target=f"{n}.parquet", rejects="bad") for n, f in enumerate([None, lambda c: c])
    ]
    assert parquet.read_table("0.parquet") == parquet.read_table("1.parquet")
    assert reports[0].written == reports[1].written == 856


def test_a_backup_keeps_its_scopes_and_says_that_they_match():
    crowded = conversation(said("m"), extra={"x-aiconv-backup": MAIL})
    with stores.open_store("chats.db") as store:
        store.scoped(MAIL).save(crowded)
    status, out, err = aiconv("convert", "chats.db", "--redact", "email", "-o", "clean.db")
    assert (status, "Redacted: 1 email" in out, "never redacted, and 1 of them match" in err) == (0, True, True)
    with stores.open_store("clean.db") as store:
        assert store.scoped(MAIL).load("c").extra == {"x-aiconv-backup": "[email]"}


@pytest.mark.parametrize("size", [0, 2**20, 2**20 + 1, 9 * 2**20])
@pytest.mark.parametrize("suffix", [".gz", ".zst"])
def test_compressed_bytes_are_one_stream_whatever_the_workers(size, suffix):
    record = good(text=Random(0).randbytes(2**14).hex())
    whole = lines(*[record] * (size // len(record) - 1))
    whole += lines(good(text="x" * (size - len(whole) - len(good(text="")) - 1))) if size else b""
    for workers in 1, 3:
        batch.transform(None, put("a.jsonl", whole), target=f"{workers}.jsonl{suffix}", workers=workers)
    assert (packed := Path(f"1.jsonl{suffix}").read_bytes()) == Path(f"3.jsonl{suffix}").read_bytes()
    unpacker = (
        zlib.decompressobj(31)
        if suffix == ".gz"
        else pytest.importorskip("zstandard").ZstdDecompressor().decompressobj()
    )
    assert (unpacker.decompress(packed) == whole, len(whole), unpacker.eof, unpacker.unused_data) == (
        True,
        size,
        True,
        b"",
    )
