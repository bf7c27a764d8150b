"""Writing snapshots into a container, compressed or not, whole or not at all."""

import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any, BinaryIO, Self, cast

from .. import Conversation, _core, dumps
from .._atomic import Limit, atomic_write, descriptor_named
from .._shared.addresses import refuse_to_replace_store
from .._shared.names import CONTAINERS, MARKDOWN, OWN, WRITTEN_FORMATS, require_one_of
from .._shared.sources import LINES, Path, Shard, suffixes
from ._reading import Write

_SLICE = 1 << 20
_BY_SUFFIX = {".json": "json", ".parquet": "parquet", ".md": MARKDOWN, ".markdown": MARKDOWN} | dict.fromkeys(
    LINES, "lines"
)


def is_stream(path: str) -> bool:
    return path == "-" or descriptor_named(path) is not None


def limit_for(path: str, shards: Iterable[Shard]) -> Limit:
    """How open a new file may be that is made from these."""
    return Limit.of((shard.path for shard in shards), path)


@dataclass(frozen=True)
class Rejects:
    """The file for the bad records."""

    path: str
    limit: Limit


@dataclass(frozen=True)
class Target:
    path: str
    container: str
    """One of CONTAINERS, `markdown`, or `json`: a snapshot if there is exactly one, and otherwise an array."""
    indent: int | None
    format: str
    remedy: str | None
    """How a user can allow dropping content that the format cannot hold. None if that is allowed."""
    limit: Limit = field(default_factory=Limit)

    @classmethod
    def of(cls, path: Path, container: str | None, indent: int | None, format: str, remedy: str | None) -> Self:
        require_one_of(WRITTEN_FORMATS, format, "the format to write")
        name = os.fsdecode(path)
        refuse_to_replace_store(name)
        content, compression = suffixes(name)
        if container is not None:
            require_one_of(CONTAINERS, container, "container")
        container = container or _BY_SUFFIX.get(content)
        if MARKDOWN in (container, format):
            if container not in (None, MARKDOWN) or format not in (OWN, MARKDOWN):
                raise ValueError(f"{name}: Markdown goes in a .md file, with no container and no other format")
            container = format = MARKDOWN
        container = container or ("lines" if is_stream(name) else None)
        if container is None:
            raise ValueError(f"{name}: end the name in .jsonl, .json, .parquet or .md, or give a container")
        if indent is not None and container in ("lines", "parquet", MARKDOWN):
            raise ValueError("only a snapshot or an array can be indented")
        if not 0 <= (indent or 0) <= 1024:
            raise ValueError("indent must be None, or from 0 to 1024")
        if container == "parquet" and compression:
            raise ValueError(f"{name}: Parquet is compressed inside, and takes no {compression}")
        if container == "parquet" and format != OWN:
            raise ValueError(f"Parquet holds rows, and not the {format} format")
        return cls(name, container, indent, format, remedy)

    @property
    def is_sequence(self) -> bool:
        """Whether records follow each other with nothing around them."""
        return self.container in ("lines", MARKDOWN)


class _Compressing(io.RawIOBase):
    def __init__(self, file: BinaryIO, compression: str, workers: int) -> None:
        self.file = file
        self.compressor = _core._Compressor(compression == ".zst", workers)

    def write(self, data: Any) -> int:
        # In slices, so that Ctrl-C need not wait for the whole of a large snapshot.
        for start in range(0, len(data), _SLICE):
            self.file.write(self.compressor.compress(data[start : start + _SLICE]))
        return len(data)


@contextmanager
def open_file(output: Target | Rejects, workers: int) -> Iterator[BinaryIO]:
    """A file that compresses as its name says, and appears only if the block succeeds. `-` is standard output."""
    path = output.path
    with nullcontext(sys.stdout.buffer) if path == "-" else atomic_write(path, mode=output.limit) as file:
        if compression := suffixes(path)[1]:
            compressing = _Compressing(file, compression, workers)
            yield cast(BinaryIO, compressing)
            file.write(compressing.compressor.compress(None))
        else:
            yield file
        file.flush()


class Writer:
    """Lays snapshots out in a container."""

    def __init__(self, write: Write, target: Target) -> None:
        self._write = write
        self._target = target
        self._count = 0
        self._first = b""

    def add(self, conversation: Conversation) -> list[tuple[str, str, str]]:
        """Return the path, message and kind of each loss."""
        target = self._target
        losses: list[tuple[str, str, str]] = []
        if target.format == OWN:
            text = dumps(conversation, indent=target.indent)
        elif target.format == MARKDOWN:
            text = _core._markdown(conversation)
        else:
            text, losses = _core._export_text(conversation, target.format, target.remedy, target.indent)
        self._add(text)
        return losses

    def add_written(self, written: _core._Written) -> None:
        if not self._target.is_sequence:
            for snapshot in written.text.split(b"\n")[:-1]:
                self._add(snapshot)
        elif written.count:
            self._count += written.count
            self._write(written.text)

    def _add(self, snapshot: bytes) -> None:
        self._count += 1
        if self._target.is_sequence:
            self._write(snapshot + b"\n")
        elif self._count == 1:
            self._first = snapshot  # whether it stands alone is not known yet
        elif self._target.container == "snapshot":
            raise ValueError("there is more than one conversation, so the container cannot be a single snapshot")
        else:
            if self._count == 2:
                self._write_element(b"[", self._first)
                self._first = b""
            self._write_element(b",", snapshot)

    def _write_element(self, separator: bytes, snapshot: bytes) -> None:
        margin = b"\n" + b" " * (self._target.indent or 0)
        self._write(separator + margin + snapshot.replace(b"\n", margin))

    def finish(self) -> int:
        """Return how many snapshots were written."""
        match self._target.container, self._count:
            case _ if self._target.is_sequence:
                pass
            case "snapshot" | "json", 1:
                self._write(self._first)
            case "snapshot", _:
                raise ValueError("there is no conversation, so the container cannot be a single snapshot")
            case _, 0:
                self._write(b"[]\n")
            case _, count:
                if count == 1:
                    self._write_element(b"[", self._first)
                self._write(b"\n]\n")
        return self._count
