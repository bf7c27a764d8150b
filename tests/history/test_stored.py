"""What version 0.1.0 stored must open in every later release. Never regenerate these files: add others."""

from datetime import UTC, datetime

import ai_sdk_conversation as api
from ai_sdk_conversation import blobs, extensions, history
from tests.history.strategies import verdict
from tests.support import DATA

STORED = DATA / "history-0.1.0"
NOON = datetime(2025, 1, 2, 12, tzinfo=UTC)


def test_a_blob_folder_gives_back_every_form_of_reference():
    light, store = api.load(STORED / "externalized.json"), blobs.FolderBlobStore(STORED / "blobs")
    assert api.dumps(light).count(b"aiconv-blob:") == 6
    assert api.dumps(blobs.inline(light, store)) == api.dumps(api.load(STORED / "inlined.json"))


def test_a_claim_a_digest_and_a_synthetic_result_keep_their_meaning():
    snapshot = api.load(STORED / "agent.json")
    verdicts = [verdict(snapshot, id) for id in ("claimed", "large", "lost")]
    assert verdicts == ["already_claimed", "ok", "already_answered"]
    assert snapshot.message("crashed").parts[-1].metadata == {"synthetic": True}
    assert verdict(history.recover(snapshot), "claimed") == "already_answered"
    assert verdict(api.loads(api.dumps(snapshot).replace(b"0001}", b"0002}")), "large") == "arguments_changed"


def test_an_artifact_and_a_run_keep_every_field():
    snapshot = api.load(STORED / "agent.json")
    assert extensions.artifacts(snapshot) == {"plan": [ARTIFACT]}
    assert extensions.runs(snapshot) == {"booking": RUN}


ARTIFACT = extensions.ArtifactVersion(
    artifact_id="plan",
    version=2,
    content="# Friday",
    title="Plan",
    kind="code",
    language="markdown",
    url="plans/2",
    summary="Moved a day",
    is_streaming=True,
    created_at=NOON,
    updated_at=NOON,
    metadata={"by_hand": False},
)
STEP = extensions.AgentStep(
    step_id="search",
    title="Search",
    status="failed",
    detail="All ports",
    summary="None found",
    error="Timeout",
    started_at=NOON,
    completed_at=NOON,
    tool_call_ids=("lost",),
)
RUN = extensions.AgentRun(
    run_id="booking",
    status="waitingForInput",
    goal="Book a ferry",
    agent_name="travel",
    steps=(STEP,),
    pending_prompt="Which day?",
    pending_suggestions=("Friday",),
    usage={"inputTokens": 12, "outputTokens": 3},
    error={"message": "Slow"},
    started_at=NOON,
    completed_at=NOON,
)
