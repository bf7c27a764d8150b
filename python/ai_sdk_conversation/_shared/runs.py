"""An agent run as it is stored."""

from .. import Part, UnknownPart
from .content import object_or_empty
from .edits import Set, edited

RUN_TYPE = "x-agent-run"


def cancelled(part: Part) -> Part:
    """A run that is planning or running as cancelled, with its open steps skipped. Any other part as it is."""
    if not isinstance(part, UnknownPart) or part.type != RUN_TYPE:
        return part
    run = object_or_empty(part.raw.get("data"))
    if run.get("status") not in ("planning", "running"):
        return part
    steps = run["steps"] if isinstance(run.get("steps"), list | tuple) else ()
    skips = (
        Set(("data", "steps", number, "status"), "skipped")
        for number, step in enumerate(steps)
        if object_or_empty(step).get("status") in ("pending", "running", "blocked")
    )
    return edited(part, [Set(("data", "status"), "cancelled"), *skips])
