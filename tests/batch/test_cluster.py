"""A real Dask cluster of worker processes, on loopback, gives what one machine gives."""

import gzip
import json
import logging
import os
import signal
from dataclasses import replace
from pathlib import Path

import pytest

from ai_sdk_conversation import batch
from tests.batch.support import (
    BAD_ROLE,
    BOM,
    TORN,
    aiconv,
    array,
    described,
    found,
    good,
    indented,
    lines,
    posix_only,
    put,
    sized,
    tree,
    varied,
)
from tests.formats.support import SAMPLES
from tests.support import refused

distributed = pytest.importorskip("distributed")

MIXED = (
    BOM + lines(b"?", good(1) + b"\r", b"", b"\r", BOM + BAD_ROLE, b"\x1f\x8b", b"[", b"{", sized(400), good(2)) + TORN
)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        # With no dashboard the scheduler still serves HTTP, on a fixed port of every interface.
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=str(tmp_path_factory.mktemp("dask")),
        silence_logs=logging.CRITICAL,
    )
    with cluster, distributed.Client(cluster, set_as_default=False) as client:
        yield client


def comparable(report):
    return replace(report, errors=described(report.errors))


def contents(folder):
    return [conversation for _, conversation in found(folder)]


def test_a_shard_may_begin_at_any_byte(client):
    text = BOM + lines(b"?", b"", b"{}\r", b"\r", BOM + b"[", b"\x1f\x8b", b"{", b"1" * 12) + b'{"'
    local = comparable(batch.validate(put("a.jsonl", text), max_bytes=9))
    assert local.invalid == 7
    for size in 1, 2, 3, 5, len(text) - 1, len(text):
        assert comparable(batch.validate("a.jsonl", max_bytes=9, client=client, shard_bytes=size)) == local, size


@pytest.mark.parametrize("shard_bytes", [len(good(1)) + 7, 1000, 10**9])
def test_stats_over_files_of_every_kind(client, shard_bytes):
    records = varied(12)
    put("in/a.jsonl", MIXED)
    put("in/b.json", lines(*records, BAD_ROLE))
    put("in/c.json", array(*records, BAD_ROLE))
    put("in/d.jsonl", lines(*map(indented, [BAD_ROLE, *records])))
    put("in/e.jsonl.gz", gzip.compress(lines(*records, BAD_ROLE))[:-4])
    put("in/f.json", b"")
    put("in/g.jsonl", b"\n" * 300 + lines(*[sized(2000)] * 2, TORN))
    calls = []
    stats = batch.stats("in", client=client, shard_bytes=shard_bytes, progress=lambda *call: calls.append(call))
    assert comparable(stats) == comparable(batch.stats("in"))
    assert calls[-1] == (sum(path.stat().st_size for path in Path("in").iterdir()),) * 2
    assert (len(calls) == 7) == (shard_bytes == 10**9)


@pytest.mark.parametrize(
    ("target", "suffix"), [("out", ".jsonl"), ("out.jsonl.gz", ".jsonl.gz"), ("out.json.zst/", ".json.zst")]
)
def test_transform_writes_a_file_for_each_shard(client, target, suffix):
    def clean(conversation):
        return None if conversation.id == "1" else conversation.replace(id="clean")

    options = {"max_bytes": 300, "shard_bytes": 200}
    local = batch.transform(clean, put("a.jsonl", MIXED), target="local.jsonl", rejects="local.bad", **options)
    report = batch.transform(clean, "a.jsonl", target=target, rejects="bad", client=client, **options)
    assert comparable(report) == comparable(local)
    assert sorted(os.listdir(target)) == [f"part-{number:05}{suffix}" for number in range(-(-len(MIXED) // 200))]
    assert contents(target) == contents("local.jsonl") != []
    assert Path("bad").read_bytes() == Path("local.bad").read_bytes()
    assert not list(Path().glob(".*"))


def test_parquet_from_a_cluster(client):
    parquet = pytest.importorskip("pyarrow.parquet")
    put("a.jsonl", b"\n" + lines(*varied(40)))
    batch.transform(None, "a.jsonl", "a.jsonl", target="local.parquet")
    batch.transform(None, "a.jsonl", "a.jsonl", target="out.parquet", client=client, shard_bytes=4000)
    assert len(os.listdir("out.parquet")) > 2
    assert parquet.read_table("out.parquet").to_pylist() == parquet.read_table("local.parquet").to_pylist()


def test_a_failed_run_leaves_nothing(client):
    put("a.jsonl", lines(*[good()] * 9, TORN, *[good()] * 9))
    with refused("truncated", match=r"^a\.jsonl:10: ") as caught:
        batch.transform(None, "a.jsonl", target="out", client=client, shard_bytes=300)
    assert caught.value.line == 10
    with pytest.raises(ZeroDivisionError):
        batch.transform(lambda _: 1 / 0, "a.jsonl", target="out", rejects="bad", client=client, shard_bytes=300)
    assert tree() == ["a.jsonl"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"target": "full"}, "new or empty"),
        ({"target": "-"}, "is a folder"),
        ({"rejects": "out/bad"}, "outside the target"),
        ({"shard_bytes": 0}, "shard_bytes"),
    ],
)
def test_a_wrong_call(client, options, words):
    os.mkdir("out")
    with pytest.raises(ValueError, match=words):
        batch.transform(None, put("full/a.json", good()), client=client, **{"target": "out"} | options)
    assert tree() == ["full", "full/a.json", "out"]


def test_the_command_runs_on_a_cluster(client):
    on_cluster = "--scheduler", client.scheduler.address, "--shard-bytes", "200"
    put("a.jsonl", MIXED)
    assert aiconv("stats", "a.jsonl", *on_cluster) == aiconv("stats", "a.jsonl")
    status, out, _ = aiconv("convert", "a.jsonl", "-o", "out", "--rejects", "bad", "--json", *on_cluster)
    assert (status, json.loads(out)["written"], len(contents("out"))) == (0, 3, 3)
    assert aiconv("validate", "-", *on_cluster) == (
        2,
        "",
        "aiconv: -: a cluster reads files, not standard input or pipes\n",
    )


@posix_only
def test_a_worker_that_is_killed_midway_changes_nothing(client):
    marker = os.path.abspath("killed")

    def kill_once(conversation):
        if conversation.id == "c25" and not os.path.exists(marker):
            os.mkdir(marker)
            os.kill(os.getpid(), signal.SIGKILL)
        return conversation

    put("a.jsonl", lines(*(line for record in varied(50) for line in (record, TORN))))
    local = batch.transform(None, "a.jsonl", target="local.jsonl", rejects="local.bad")
    report = batch.transform(kill_once, "a.jsonl", target="out", rejects="bad", client=client, shard_bytes=3000)
    assert os.path.exists(marker)
    assert comparable(report) == comparable(local)
    assert b"".join(path.read_bytes() for path in sorted(Path("out").iterdir())) == Path("local.jsonl").read_bytes()
    assert Path("bad").read_bytes() == Path("local.bad").read_bytes()
    assert not list(Path().rglob(".*"))

    def kill_a_worker(done, total):
        if victims:
            os.kill(victims.pop(), signal.SIGKILL)

    client.wait_for_workers(2)
    victims = list(client.run(os.getpid).values())[:1]
    stats = batch.stats("a.jsonl", client=client, shard_bytes=500, progress=kill_a_worker)
    assert (comparable(stats), victims) == (comparable(batch.stats("a.jsonl")), [])
    client.wait_for_workers(2)


@posix_only
def test_the_folder_and_its_parts_are_no_more_open_than_the_input(client):
    os.chmod(put("a.jsonl", lines(good(1), TORN, good(2))), 0o600)
    batch.transform(None, "a.jsonl", target="out", rejects="bad.txt", client=client, shard_bytes=100)
    assert len(os.listdir("out")) > 1
    assert {os.stat(name).st_mode & 0o777 for name in tree()} == {0o600, 0o700}


def test_on_error_gets_more_bad_records_than_a_shards_tally_lists(client):
    source, seen = put("a.jsonl", lines(*[b"?", good()] * 2500)), []
    options = {"client": client, "shard_bytes": 300_000}
    report = batch.validate(source, on_error=seen.append, **options)
    batch.transform(None, source, target="out", rejects="bad.txt", on_error=seen.append, **options)
    assert (report.invalid, [each.line for each in seen]) == (2500, [*range(1, 5000, 2)] * 2)
    assert comparable(batch.validate(source, **options)) == comparable(batch.validate(source))


def test_other_formats_give_the_same_as_on_one_machine(client):
    source = put("a.jsonl", lines(*(json.dumps(record).encode() for _, record in [*SAMPLES.values()] * 5)))
    options = {"client": client, "shard_bytes": 20_000}
    assert batch.stats(source, format="auto", **options) == batch.stats(source, format="auto")
    convert = {"format": "auto", "to": "anthropic", "allow_loss": True}
    report = batch.transform(None, source, target="out", **convert, **options)
    assert report == batch.transform(None, source, target="one.jsonl", **convert)
    assert b"".join(path.read_bytes() for path in sorted(Path("out").iterdir())) == Path("one.jsonl").read_bytes()


@pytest.mark.parametrize(
    "where",
    [{"dedupe": True}, {"limit": 25}, {"limit": 0}, {"sample": 0.7, "dedupe": True, "limit": 12}, {"grep": "1"}],
)
def test_a_filter_selects_the_same_as_on_one_machine(client, where):
    records = [good(n, f"{n * n % 37} ana@example.org") if n % 9 else TORN for n in range(60)]
    sources = put("a.jsonl", lines(*records[:40])), put("b.jsonl.gz", gzip.compress(lines(*records[40:])))
    here, there = {"where": batch.Filter(**where)}, {"client": client, "shard_bytes": 900}
    assert comparable(batch.stats(*sources, **here, **there)) == comparable(batch.stats(*sources, **here))
    local = batch.transform(None, *sources, target="one.jsonl", rejects="one.bad", redact=["email"], **here)
    report = batch.transform(None, *sources, target="out", rejects="bad", redact=["email"], **here, **there)
    assert (comparable(report), contents("out")) == (comparable(local), contents("one.jsonl"))
    assert report.redactions.get("email", 0) == report.written
    assert Path("bad").read_bytes() == Path("one.bad").read_bytes()


def test_parquet_through_a_function_and_markdown(client):
    parquet = pytest.importorskip("pyarrow.parquet")
    put("a.jsonl", lines(*varied(40)))
    options = {"where": batch.Filter(dedupe=True), "shard_bytes": 4000}
    batch.transform(None, "a.jsonl", target="one.parquet", **options)
    batch.transform(lambda same: same, "a.jsonl", target="out.parquet", client=client, **options)
    assert parquet.read_table("out.parquet").to_pylist() == parquet.read_table("one.parquet").to_pylist()
    batch.transform(None, "a.jsonl", target="one.md", **options)
    batch.transform(None, "a.jsonl", target="pages", to="markdown", client=client, **options)
    assert b"".join(path.read_bytes() for path in sorted(Path("pages").glob("*.md"))) == Path("one.md").read_bytes()


def test_one_file_has_shards_for_every_worker(client):
    client.wait_for_workers(2)
    batch.transform(None, put("a.jsonl", lines(*[sized(10_000)] * 1000)), target="out", client=client)
    assert len(os.listdir("out")) == 8
