"""`validate --check`, and the flags with which `convert` cleans each conversation."""

import json
from pathlib import Path

import pytest

import ai_sdk_conversation as api
from ai_sdk_conversation import blobs, history
from tests.batch.support import BAD_ROLE, aiconv, lines, put
from tests.support import call, conversation, message, said

SOUND = conversation(said("m"))
CRASHED = conversation(
    message("m1", api.ImagePart(id="picture", data=api.ConversationFileBytes(b"pixels"))),
    message("m2", call("p", "k"), role="assistant", status="streaming"),
)
FINDINGS = history.check(CRASHED)


def archive(*more):
    return put("a.jsonl", lines(api.dumps(SOUND), api.dumps(CRASHED), *more))


def converted(*flags):
    status, out, _ = aiconv("convert", archive(), "-o", "-", *flags)
    sound, crashed = map(api.loads, out.splitlines())
    assert (status, sound) == (0, SOUND)
    return crashed


def test_check_prints_each_finding_with_its_place_and_fails():
    assert aiconv("validate", archive())[0] == 0
    status, out, _ = aiconv("validate", "--check", "a.jsonl")
    assert status == 1
    assert out.startswith("".join(f"a.jsonl:2: {finding} [{finding.code}]\n" for finding in FINDINGS))
    assert f"2 records: 2 valid, 0 invalid\nFindings: {len(FINDINGS)}\n" in out


def test_check_passes_a_sound_history():
    expected = (0, "1 record: 1 valid, 0 invalid\nFindings: 0\n", "")
    assert aiconv("validate", "--check", "-", stdin=api.dumps(SOUND)) == expected


def test_check_as_json_keeps_findings_apart_from_errors():
    report = json.loads(aiconv("validate", "--check", "--json", archive(BAD_ROLE))[1])
    assert (report["valid"], report["by_code"]) == (2, {"invalid_choice": 1})
    assert [(each["line"], each["code"]) for each in report["findings"]] == [(2, each.code) for each in FINDINGS]


def test_check_reads_another_format():
    calls = [{"id": "k", "type": "function", "function": {"name": "f", "arguments": "{"}}]
    record = json.dumps({"messages": [{"role": "assistant", "tool_calls": calls}]}).encode()
    status, out, _ = aiconv("validate", "--check", "--from", "openai", "-", stdin=record)
    assert (status, "1 valid" in out) == (1, True)


def test_recover_and_strip_bytes_do_what_the_functions_do():
    assert converted("--recover") == history.recover(CRASHED) != CRASHED
    assert converted("--strip-bytes") == blobs.strip(CRASHED) != CRASHED
    assert converted("--recover", "--strip-bytes") == blobs.strip(history.recover(CRASHED))


def test_externalized_bytes_come_back_from_the_folder():
    outside = converted("--externalize", "blobs")
    assert outside != CRASHED
    assert blobs.inline(outside, blobs.FolderBlobStore("blobs")) == CRASHED


@pytest.mark.parametrize(
    "arguments",
    [
        "convert -o b.jsonl --strip-bytes --externalize blobs",
        "convert -o b.jsonl --externalize a.jsonl",
        "validate --check --shard-bytes 100",
    ],
)
def test_a_call_that_cannot_work_writes_nothing(arguments):
    status, _, err = aiconv(*arguments.split(), archive())
    assert (status, bool(err)) == (2, True)
    assert [path.name for path in Path().iterdir()] == ["a.jsonl"]
