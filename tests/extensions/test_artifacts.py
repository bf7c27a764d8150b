"""Artifacts and agent runs."""

from dataclasses import replace
from datetime import UTC, datetime
from uuid import UUID

import pytest
from hypothesis import given

import ai_sdk_conversation as api
from ai_sdk_conversation.extensions import AgentRun, AgentStep, ArtifactVersion, PartRegistry, artifacts, runs
from tests import strategies
from tests.history.strategies import load
from tests.support import conversation, document, message

NOON = datetime(2025, 1, 2, 12, tzinfo=UTC)
RUN = AgentRun(
    run_id="r",
    status="waitingForInput",
    goal="Book a ferry",
    agent_name="travel",
    steps=[AgentStep(step_id="s", title="Search", status="failed", error="Timeout", tool_call_ids=["k"])],
    pending_prompt="Which day?",
    pending_suggestions=["Friday"],
    usage={"inputTokens": 12, "cache_hits": None},
    error={"message": "Slow", "isRetryable": True},
    started_at=NOON,
)


def holding(values):
    """A saved and loaded conversation with a message for each value."""
    registry = PartRegistry()
    messages = (message(f"m{n}", registry.snapshot(value, id=f"p{n}")) for n, value in enumerate(values))
    return api.loads(api.dumps(conversation(*messages)))


def version(number, content="", **fields):
    return ArtifactVersion(artifact_id="a", version=number, content=content, **fields)


def test_two_thousand_versions_and_runs_fit_and_come_back_in_order():
    versions = [version(n, f"Draft {n}", created_at=NOON, metadata={"n": n}) for n in range(1, 2001)]
    many = [replace(RUN, run_id=f"r{-n}") for n in range(2000)]
    snapshot = holding(versions + many)
    assert artifacts(snapshot) == {"a": versions}
    assert list(runs(snapshot).items()) == [(run.run_id, run) for run in many]


def test_versions_are_sorted_and_only_a_streaming_one_gives_way():
    draft, other = version(2, "Hal", is_streaming=True), ArtifactVersion(artifact_id="b")
    snapshot = holding([version(10), draft, other, version(2, "Half"), version(2, "Rival")])
    assert artifacts(snapshot) == {"a": [version(2, "Half"), version(2, "Rival"), version(10)], "b": [other]}
    assert artifacts(holding([draft])) == {"a": [draft]}


def test_the_last_state_of_a_run_counts_and_it_keeps_its_place():
    done, other = replace(RUN, status="completed"), AgentRun(run_id="other")
    assert list(runs(holding([RUN, other, done])).values()) == [done, other]


def test_imported_ones_come_from_the_conversation_and_before_those_of_messages():
    imported = {"x-artifacts": [{"artifactId": "a"}], "x-agent-runs": [{"runId": "old"}, {"runId": "r"}]}
    snapshot = holding([version(2), RUN]).replace(extra=imported)
    assert artifacts(snapshot) == {"a": [version(1), version(2)]}
    assert list(runs(snapshot).values()) == [AgentRun(run_id="old"), RUN]


def test_fields_of_a_later_release_do_not_hide_a_run():
    data = {"runId": "r", "goal": None, "new": 1, "steps": [{"stepId": "s", "new": 1}]}
    snapshot = load(document({"id": "p", "type": "x-agent-run", "data": data}))
    assert runs(snapshot) == {"r": AgentRun(run_id="r", steps=[AgentStep(step_id="s")])}


@given(strategies.trees)
def test_a_value_of_another_shape_is_passed_over(tree):
    misfits = [
        ("x-artifact", tree),
        ("x-artifact", {"artifactId": "a", "createdAt": tree, "version": [tree]}),
        ("x-agent-run", tree),
        ("x-agent-run", {"runId": "r", "steps": tree, "status": [tree]}),
    ]
    parts = ({"id": f"p{n}", "type": type, "data": data} for n, (type, data) in enumerate(misfits))
    snapshot = load(document(*parts) | {"x-artifacts": tree, "x-agent-runs": tree})
    assert (artifacts(snapshot), runs(snapshot)) == ({}, {})


@pytest.mark.parametrize(
    "fields",
    [
        {"status": "paused"},
        {"goal": UUID(int=1)},
        {"started_at": datetime(2025, 1, 2)},
        {"started_at": "2025-01-02T12:00:00"},
        {"steps": [{"step_id": "s"}]},
        {"pending_suggestions": "Friday"},
        {"usage": {"at": NOON}},
    ],
    ids=str,
)
def test_what_would_not_be_read_back_cannot_be_built(fields):
    with pytest.raises(ValueError, match=f"^{next(iter(fields))} must"):
        AgentRun(run_id="r", **fields)
