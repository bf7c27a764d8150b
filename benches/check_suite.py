"""Checks on the suite itself: a benchmark that measures the wrong thing is worse than none."""

import dis
import json
from dataclasses import replace
from random import Random

import pytest

from ai_sdk_conversation import dumps, loads

from . import building, generate, libraries, race, reading, workloads
from .agreement import obstacle
from .generate import compact, message, snapshot, text
from .operations import Operation, pass_maker
from .report import Report, output, tables
from .rows import ROWS
from .spellings import Spelling, respell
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
        assert dumps(loads(document)) == document
        for spelling in Spelling.JSONB, Spelling.JSON_DUMPS:
            assert (respelled := respell(document, spelling)) != document
            assert json.loads(dumps(loads(respelled))) == json.loads(document)


def test_the_spellings():
    document = '{"é":1,"ccc":[{"bb":2,"a":3}],"z":"ø","ab":4}'.encode()
    assert respell(document, Spelling.JSONB).decode() == '{"z": "ø", "ab": 4, "é": 1, "ccc": [{"a": 3, "bb": 2}]}'
    assert respell(document, Spelling.JSON_DUMPS).startswith(rb'{"\u00e9": 1, "ccc"')


def test_each_pass_from_str_gets_a_new_string(monkeypatch):
    seen = []
    spy = replace(libraries.get(libraries.OURS), load=seen.append)
    monkeypatch.setattr(libraries, "get", lambda name: spy)
    next_pass = pass_maker(Operation.LOAD, libraries.OURS, [b"{ }"], Spelling.STR)
    next_pass()()
    next_pass()()
    assert seen == ["{ }", "{ }"]
    assert seen[0] is not seen[1]


def test_every_operation_has_a_row():
    assert {row.operation for row in ROWS} == set(Operation)
    assert len({row.name for row in ROWS}) == len(ROWS)


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.name)
def test_every_library_models_every_known_part(row):
    workload = holding(*EVERY_KNOWN_PART, built_in=True)
    for library in filter(libraries.installed_version, row.libraries):
        assert obstacle(row.operation, library, workload, row.spelling) is None


@pytest.mark.parametrize("name", [libraries.OURS, *libraries.EAGER_PEERS])
def test_reading_reaches_every_field(name):
    library, (document,) = libraries.get(name), holding(*EVERY_KNOWN_PART).documents
    (wire,) = json.loads(document)["messages"]
    root, head, *parts = reading.reader(library, [document])(library.load(document))
    assert (root, head) == ((1, "conversation"), (wire["id"], "assistant", "complete"))
    decoded = {"bytes": b"\xfb\xff\xbf\0", "provider_reference": ("n", "f")}
    for values, part in zip(parts, wire["parts"], strict=True):
        del part["type"]
        assert values == tuple(decoded[value["kind"]] if key == "data" else value for key, value in part.items())


def test_building_writes_its_keywords_out():
    (document,) = holding(*EVERY_KNOWN_PART).documents
    loop = building.builder(libraries.get("msgspec").model, document).func
    assert "CALL_FUNCTION_EX" not in {instruction.opname for instruction in dis.get_instructions(loop)}


@pytest.mark.parametrize("messages", [[], [message(Random(0), "user")]], ids=["no message", "no part"])
def test_we_can_run_every_row_on_an_empty_snapshot(messages):
    workload = Workload("empty", (compact(snapshot(messages)),), built_in=False)
    assert not any(obstacle(row.operation, libraries.OURS, workload, row.spelling) for row in ROWS)


@pytest.mark.parametrize(
    ("part", "unable"),
    [({"type": "x-poll"}, {"msgspec", "pydantic"}), (text("Hei") | {"x-seen": True}, {"msgspec", "pydantic"})],
    ids=["unknown part", "extension field"],
)
def test_a_peer_that_refuses_or_drops_content_is_unable(part, unable):
    workload = holding(part)
    installed = filter(libraries.installed_version, libraries.NAMES)
    assert {library for library in installed if obstacle(Operation.LOAD, library, workload)} == unable
    assert not any(obstacle(row.operation, libraries.OURS, workload, row.spelling) for row in ROWS)


def test_disagreement_on_a_built_in_workload_fails_the_run():
    with pytest.raises(AssertionError, match="other content"):
        obstacle(Operation.LOAD, "msgspec", holding(text("Hei") | {"x-seen": True}, built_in=True))


def test_a_folder_gives_its_valid_snapshots_and_names_the_rest(tmp_path):
    (valid,) = holding(text("one\u2028line")).documents
    (tmp_path / "a.json").write_bytes(valid)
    (tmp_path / "b.jsonl").write_bytes(valid + b"\n\n{\n" + valid)
    (tmp_path / "notes.txt").write_bytes(b"not JSON")
    found, faults = workloads.from_folder(tmp_path)
    assert {workload.name: len(workload.documents) for workload in found} == {"a.json": 1, "b.jsonl": 2}
    assert [fault.split(": ")[0] for fault in faults] == ["b.jsonl:3"]


def test_a_ratio_is_the_median_of_the_rounds_beside_the_best_peer_and_shows_a_narrow_loss():
    report = Report(sizes={"chat": 1})
    seconds = {"ours": [1, 2, 4], "orjson": [0.999, 8, 2], "pydantic": [5, 5, 5], "json": [1.5]}
    report.cell(ROWS[0], "chat", seconds, {"msgspec": "raises ValidationError"})
    assert report.ratios() == {ROWS[0]: [0.999]}
    assert "0.99x (lost)" in tables.ratios(report)
    assert "unable" in tables.times(report)


def test_only_a_peer_far_behind_the_best_sits_out():
    seconds = {"ours": [9, 9], "msgspec": [1, 3], "orjson": [4, 1.4], "json": [2, 2]}
    assert race.contenders(seconds) == ["ours", "msgspec", "orjson"]


def test_a_cell_runs_in_a_process_of_its_own():
    seconds = race.run_in_fresh_process(race.Race(ROWS[0], ["ours", "json"], holding(text("Hei")).documents, rounds=3))
    assert [len(own) for own in seconds.values()] == [3, 3]


def test_a_missing_peer_is_reported(monkeypatch):
    monkeypatch.setattr(libraries, "installed_version", lambda name: None)
    reason = obstacle(Operation.LOAD, "pysimdjson", holding(text("Hei"), built_in=True))
    report, row = Report(sizes={"chat": 1}), next(row for row in ROWS if "pysimdjson" in row.peers)
    report.cell(row, "chat", {"ours": [1]}, {"pysimdjson": reason})
    assert report.notes == ["Not timed on chat: pysimdjson is not installed."]
    assert "missing" in tables.times(report)
    assert "n/a" in tables.ratios(report)


def test_the_page_has_a_place_for_every_table():
    output.updated((output.DOCS / "performance.md").read_text(encoding="utf-8"), Report())


def test_a_missing_marker_is_an_error():
    with pytest.raises(ValueError, match="exactly once"):
        output.between_markers("# Performance", "ratios", "")
