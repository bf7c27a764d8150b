"""Checks on the suite itself: a benchmark that measures the wrong thing is worse than none."""

import json
from random import Random

import pytest

from ai_sdk_conversation import dumps, loads

from . import generate, libraries, workloads
from .agreement import obstacle
from .generate import compact, message, snapshot, text
from .operations import OPERATIONS
from .report import Report, output, tables
from .workloads import Workload

INLINE = {"kind": "bytes", "base64": "+/+/AA=="}
EVERY_KNOWN_PART = [
    {"type": "text", "text": "Hei", "metadata": {"a": None}, "providerOptions": {"b": [1.5]}},
    {"type": "reasoning", "text": "", "signature": "s"},
    {"type": "image", "uri": "file:///a.png"},
    {"type": "redacted_reasoning", "data": INLINE},
    {"type": "file", "mimeType": "text/csv", "name": "a.csv", "data": INLINE},
    {"type": "reasoning_file", "mimeType": "a/b", "data": {"kind": "provider_reference", "namespace": "n", "id": "f"}},
    {"type": "source", "uri": "file:///a.txt", "sourceId": "s", "title": "A", "providerMetadata": {"rank": 1}},
    {"type": "source-document", "mediaType": "text/plain", "title": "A", "name": "a.txt"},
    {"type": "tool_call", "callId": "c", "name": "f", "arguments": {}, "providerExecuted": True},
    {"type": "approval", "callId": "c", "status": "approved", "policyVersion": "1"},
    {"type": "tool_result", "callId": "c", "output": None, "isError": False, "preliminary": True},
]


def holding(*parts, built_in=False):
    return Workload("sample", (compact(snapshot([message(Random(0), "assistant", *parts)])),), built_in)


@pytest.mark.parametrize("name", generate.NAMES)
def test_we_read_what_the_standard_library_reads(name):
    for document in generate.documents(name, 0.02):
        written = dumps(loads(document))
        assert json.loads(written) == json.loads(document)
        assert (written != document) == (name in ("escaped", "sorted"))


@pytest.mark.parametrize("operation", OPERATIONS)
def test_every_library_models_every_known_part(operation):
    workload = holding(*EVERY_KNOWN_PART, built_in=True)
    assert not any(obstacle(operation, library, workload) for library in OPERATIONS[operation])


@pytest.mark.parametrize(
    ("part", "unable"),
    [({"type": "x-poll"}, {"msgspec", "pydantic"}), (text("Hei") | {"x-seen": True}, {"msgspec", "pydantic"})],
    ids=["unknown part", "extension field"],
)
def test_a_peer_that_refuses_or_drops_content_is_unable(part, unable):
    workload = holding(part)
    assert {library for library in libraries.NAMES if obstacle("load", library, workload)} == unable
    assert obstacle("build", libraries.OURS, workload) is None


def test_disagreement_on_a_built_in_workload_fails_the_run():
    with pytest.raises(AssertionError, match="other content"):
        obstacle("load", "msgspec", holding(text("Hei") | {"x-seen": True}, built_in=True))


def test_a_folder_gives_its_valid_snapshots_and_names_the_rest(tmp_path):
    (valid,) = holding(text("one\u2028line")).documents
    (tmp_path / "a.json").write_bytes(valid)
    (tmp_path / "b.jsonl").write_bytes(valid + b"\n\n{\n" + valid)
    (tmp_path / "notes.txt").write_bytes(b"not JSON")
    found, faults = workloads.from_folder(tmp_path)
    assert {workload.name: len(workload.documents) for workload in found} == {"a.json": 1, "b.jsonl": 2}
    assert [fault.split(": ")[0] for fault in faults] == ["b.jsonl:3"]


def test_a_ratio_takes_the_best_time_of_the_best_peer_and_shows_a_narrow_loss():
    report = Report(sizes={"chat": 1})
    for library, seconds in [("ours", 1.0), ("ours", 3.0), ("orjson", 0.999), ("json", 5.0)]:
        report.time("load", "chat", library, seconds)
    report.unable("load", "chat", "msgspec", "raises ValidationError")
    assert report.ratios() == {"load": {"chat": 0.999}}
    assert "0.99x (lost)" in tables.ratios(report)


def test_a_missing_marker_is_an_error():
    with pytest.raises(ValueError, match="exactly once"):
        output.between_markers("# Performance", "ratios", "")
