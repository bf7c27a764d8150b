"""An agent's work towards a goal, step by step."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from .. import Conversation
from .._shared.native import unpacked
from .._shared.runs import RUN_TYPE
from . import _builtin
from ._from_json import from_json_value


@dataclass(frozen=True, kw_only=True)
class AgentStep:
    """One step of an AgentRun."""

    step_id: str
    title: str = ""
    status: Literal["pending", "running", "blocked", "completed", "failed", "skipped"] = "pending"
    detail: str | None = None
    summary: str | None = None
    error: str | Mapping[str, Any] | None = None
    started_at: datetime | None = None
    completed_at: datetime | None = None
    tool_call_ids: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        _builtin.check_fields(self)


@dataclass(frozen=True, kw_only=True)
class AgentRun:
    """The state of a run. `PartRegistry().snapshot` makes it a part, and a later part of the same run supersedes it."""

    run_id: str
    status: Literal["idle", "planning", "running", "waitingForInput", "completed", "failed", "cancelled"] = "idle"
    goal: str | None = None
    agent_name: str | None = None
    steps: tuple[AgentStep, ...] = ()
    pending_prompt: str | None = None
    """The question that a run which is waiting for input has asked."""
    pending_suggestions: tuple[str, ...] = ()
    usage: Mapping[str, Any] | None = None
    """By convention `inputTokens` and `outputTokens`, as in a message's metadata."""
    error: str | Mapping[str, Any] | None = None
    """A message, or an object that has one as `message`."""
    started_at: datetime | None = None
    completed_at: datetime | None = None

    def __post_init__(self) -> None:
        _builtin.check_fields(self)


def to_wire(run: AgentRun) -> dict[str, Any]:
    return _builtin.to_wire(run) | {"steps": list(map(_builtin.to_wire, run.steps))}


def from_wire(wire: Any) -> AgentRun:
    fields = _builtin.known_fields(AgentRun, unpacked(wire))
    steps = [_builtin.known_fields(AgentStep, step) for step in fields.get("steps", ())]
    run: AgentRun = from_json_value(AgentRun, fields | {"steps": steps})
    return run


def runs(conversation: Conversation) -> dict[str, AgentRun]:
    """Return the latest state of each run by its id, in the order in which they began."""
    return {run.run_id: run for run in _builtin.stored(conversation, RUN_TYPE, "x-agent-runs", from_wire)}
