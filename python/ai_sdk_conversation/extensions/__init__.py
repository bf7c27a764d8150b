"""An app's own data inside a conversation: any value as JSON, its own part types, artifacts and agent runs.

All of it stays inside schema version 1, so every reader of the format keeps it.
"""

from .._public import publish
from ._artifacts import ArtifactVersion, artifacts
from ._registry import PartRegistry
from ._runs import AgentRun, AgentStep, runs
from ._to_json import to_json_value
from ._tool_results import tool_output, tool_result

__all__ = [
    "AgentRun",
    "AgentStep",
    "ArtifactVersion",
    "PartRegistry",
    "artifacts",
    "runs",
    "to_json_value",
    "tool_output",
    "tool_result",
]
publish(globals())
