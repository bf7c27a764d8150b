"""Work on a history must grow in step with it, and stripping bytes must cost little more than loading them."""

import hashlib
from functools import cache, partial

import pytest

import ai_sdk_conversation as api
from ai_sdk_conversation import approvals, blobs, extensions, history

from .agreement import obstacle
from .measure import fastest
from .operations import Operation, one_pass

POLICY = "v1"


class MemoryBlobs(dict):
    """Leaves the disk out of the timings."""

    def put(self, data):
        self[digest := hashlib.sha256(data).hexdigest()] = data
        return digest


def turn(number):
    """Four messages, with something in them for every function to do."""
    registry = extensions.PartRegistry()
    image = api.ImagePart(id=f"image{number}", data=number.to_bytes(4) * 64)
    done, lost, waiting, ready = (
        api.ToolCallPart(id=f"{name}{number}", call_id=f"{name}{number}", name="search", arguments={"page": number})
        for name in ("done", "lost", "waiting", "ready")
    )
    request = partial(approvals.request, policy_version=POLICY)
    asks = [request(waiting, id=f"ask{number}"), request(ready, id=f"yes{number}").replace(status="approved")]
    result = api.ToolResultPart(id=f"result{number}", call_id=done.call_id, output={"hits": [1, 2, 3]})
    version = extensions.ArtifactVersion(artifact_id="plan", version=number, content="# Plan")
    run = extensions.AgentRun(run_id=f"run{number}", status="running", steps=[extensions.AgentStep(step_id="s")])
    made = [registry.snapshot(version, id=f"version{number}"), registry.snapshot(run, id=f"run{number}")]
    rows = [
        ("user", "complete", [api.TextPart(id=f"text{number}", text="What is this?"), image]),
        ("assistant", "pending_approval", [done, waiting, ready, *asks]),
        ("tool", "complete", [result]),
        ("assistant", "streaming", [*made, lost]),
    ]
    return [
        api.ConversationMessage(id=f"m{number}.{index}", role=role, status=status, parts=parts)
        for index, (role, status, parts) in enumerate(rows)
    ]


@cache
def agent_history(turns):
    return api.Conversation(id="c", messages=[message for number in range(turns) for message in turn(number)])


def inlining(conversation):
    store = MemoryBlobs()
    return partial(blobs.inline, blobs.externalize(conversation, store), store)


# From a conversation to the call that is timed.
FUNCTIONS = {
    "history.check": lambda c: partial(history.check, c),
    "history.recover": lambda c: partial(history.recover, c),
    "history.trim": lambda c: partial(history.trim, c, budget=len(c.messages) // 2),
    "history.fork": lambda c: partial(history.fork, c, at=c.messages[-2].id, id="fork"),
    "approvals.pending": lambda c: partial(approvals.pending, c),
    "approvals.decide": lambda c: partial(approvals.decide, c, "ask0", approved=True),
    "approvals.verify": lambda c: partial(approvals.verify, c, "ready0", policy_version=POLICY),
    "approvals.claim": lambda c: partial(approvals.claim, c, "ready0", policy_version=POLICY),
    "blobs.strip": lambda c: partial(blobs.strip, c),
    "blobs.externalize": lambda c: partial(blobs.externalize, c, MemoryBlobs()),
    "blobs.inline": inlining,
    "extensions.artifacts": lambda c: partial(extensions.artifacts, c),
    "extensions.runs": lambda c: partial(extensions.runs, c),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_growth(report, scale, rounds, name):
    few, many = (agent_history(round(250 * scale) * factor) for factor in (1, 10))
    short, long = fastest(FUNCTIONS[name](few), FUNCTIONS[name](many), rounds=rounds)
    report.target(
        f"{name} of {len(many.messages):,} messages over {len(few.messages):,}", long / short, "x", at_most=15
    )


def approve(conversation, turns):
    for number in turns:
        decided = approvals.decide(conversation, f"ask{number}", approved=True)
        conversation = approvals.claim(decided, f"waiting{number}", policy_version=POLICY)
    return conversation


def test_approving_a_call(report, scale, rounds):
    def approving(turns):
        # The first approval is untimed, since it pays for any index that is made on first use.
        first, *rest = range(turns)[-11:]
        return partial(approve, approve(agent_history(turns), [first]), rest)

    turns = round(250 * scale)
    short, long = fastest(approving(turns), approving(turns * 10), rounds=rounds)
    few, many = (len(agent_history(count).messages) for count in (turns, turns * 10))
    name = f"approvals.decide and claim of one more call, at {many:,} messages over {few:,}"
    report.target(name, long / short, "x", at_most=2)


def test_strip(report, rounds, workload):
    if workload.built_in and workload.name != "media":
        pytest.skip("not the media workload")
    conversations = list(map(api.loads, workload.documents))
    if all(blobs.strip(conversation) == conversation for conversation in conversations):
        pytest.skip("holds no inline bytes")
    if reason := obstacle(Operation.LOAD, "msgspec", workload):
        pytest.skip(f"msgspec {reason}")
    strip, load = fastest(
        lambda: list(map(blobs.strip, conversations)),
        one_pass(Operation.LOAD, "msgspec", workload.documents),
        rounds=rounds,
    )
    report.target(f"blobs.strip of {workload.name} over msgspec's load", strip / load, "x", at_most=2)
