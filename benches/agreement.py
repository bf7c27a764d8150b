"""A library is timed only on work that it is seen to do correctly."""

from functools import cache, lru_cache
from typing import Any

from . import libraries
from .operations import Operation, steps
from .spellings import Spelling
from .workloads import Workload

NOT_INSTALLED = "is not installed"
# The operation of ours that gives the expected content. The others leave a snapshot as it loads.
_REFERENCES = {
    Operation.LOAD_READ: Operation.LOAD_READ,
    Operation.READ_AGAIN: Operation.LOAD_READ,
    Operation.TURN: Operation.TURN,
}


def _contents(operation: Operation, library: str, workload: Workload, spelling: Spelling) -> list[Any]:
    documents = workload.spelled(spelling)
    chosen = steps(operation, libraries.get(library), documents)
    return [chosen.content(chosen.run(argument)) for argument in chosen.arguments(documents, spelling)]


@lru_cache(maxsize=1)
def _expected(operation: Operation, workload: Workload, spelling: Spelling) -> list[Any]:
    return _contents(_REFERENCES.get(operation, Operation.LOAD), libraries.OURS, workload, spelling)


@cache
def obstacle(operation: Operation, library: str, workload: Workload, spelling: Spelling = Spelling.AS_IS) -> str | None:
    """Why a peer cannot be timed, or None. A disagreement is a bug, and raises, unless the snapshots are a user's."""
    if library != libraries.OURS and not libraries.installed_version(library):
        return NOT_INSTALLED
    expected = _expected(operation, workload, spelling)
    excusable = library != libraries.OURS and not workload.built_in
    try:
        same = _contents(operation, library, workload, spelling) == expected
    except Exception as error:
        if not excusable:
            raise
        return f"raises {type(error).__name__}"
    if not same and not excusable:
        raise AssertionError(f"{library} yields other content for '{operation}' on {workload.name}, {spelling}")
    return None if same else "loses or changes content"
