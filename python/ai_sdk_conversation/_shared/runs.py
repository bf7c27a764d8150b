"""An agent run as it is stored."""

from .. import Part, UnknownPart
from .native import json_of, objects_with, patched

RUN_TYPE = "x-agent-run"


def cancelled(part: Part) -> Part:
    """A run that is planning or running as cancelled, with its open steps skipped. Any other part as it is."""
    if not isinstance(part, UnknownPart) or part.type != RUN_TYPE:
        return part
    text, changes = json_of(part), {}
    for path, members in objects_with(part, "status"):
        _, start, end = members["status"]
        match path, text[start:end]:
            case ("data",), b'"planning"' | b'"running"':
                changes[path] = (start, end, b'"cancelled"')
            case ("data", "steps", int()), b'"pending"' | b'"running"' | b'"blocked"':
                changes[path] = (start, end, b'"skipped"')
    return patched(part, list(changes.values())) if ("data",) in changes else part
