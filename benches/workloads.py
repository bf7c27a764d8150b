"""What is measured: the built-in snapshots, or a folder of the user's."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from ai_sdk_conversation import ConversationException, loads

from . import generate
from .spellings import Spelling, respell

# Beyond this a column for each file is unreadable, and the run takes too long.
MOST_FILES = 8


@dataclass(frozen=True, eq=False)
class Workload:
    name: str
    documents: tuple[bytes, ...]
    built_in: bool

    @property
    def size(self) -> int:
        return sum(map(len, self.documents))

    def spelled(self, spelling: Spelling) -> tuple[bytes, ...]:
        return _spelled(self, spelling)


@lru_cache(maxsize=len(Spelling))
def _spelled(workload: Workload, spelling: Spelling) -> tuple[bytes, ...]:
    return tuple(respell(document, spelling) for document in workload.documents)


def built_in(scale: float) -> list[Workload]:
    return [Workload(name, generate.documents(name, scale), built_in=True) for name in generate.NAMES]


def _snapshots(path: Path) -> Iterator[tuple[str, bytes]]:
    content = path.read_bytes()
    if path.suffix == ".json":
        yield path.name, content
        return
    for number, line in enumerate(content.split(b"\n"), 1):
        if line.strip():
            yield f"{path.name}:{number}", line


def from_folder(folder: Path) -> tuple[list[Workload], list[str]]:
    """A workload for each file with valid snapshots, and the place and fault of every invalid one."""
    files: dict[str, list[bytes]] = {}
    faults = []
    for path in sorted(folder.iterdir()):
        if path.suffix not in (".json", ".jsonl") or not path.is_file():
            continue
        for place, document in _snapshots(path):
            try:
                loads(document)
            except ConversationException as error:
                faults.append(f"{place}: {error}")
            else:
                files.setdefault(path.name, []).append(document)
    if len(files) > MOST_FILES:
        files = {f"{len(files)} files": [document for documents in files.values() for document in documents]}
    return [Workload(name, tuple(documents), built_in=False) for name, documents in files.items()], faults
