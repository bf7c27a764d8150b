"""From what a user names to the files, and the shards of files, that the engine reads."""

import errno
import glob
import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TypeAlias

from .. import Conversation, _core
from .._atomic import descriptor_named
from .addresses import SCOPES, is_snapshot_name, is_sqlite, is_store, scheme_of, shown
from .containers import ParquetRows, ZipMember, parquet_rows, zip_members

Path: TypeAlias = str | os.PathLike[str]

COMPRESSIONS = (".gz", ".zst")
LINES = (".jsonl", ".ndjson")
READABLE = (".json", *LINES)
_ABOUT_A_DATASET = ("dataset_info.json", "dataset_infos.json", "dataset_dict.json", "state.json")


def suffixes(path: Path) -> tuple[str, str]:
    """The suffix that names a file's content, and the one that names its compression. Either may be empty."""
    stem, last = os.path.splitext(os.path.normpath(path).lower())
    return (os.path.splitext(stem)[1], last) if last in COMPRESSIONS else (last, "")


def is_readable_name(name: str) -> bool:
    """Whether a folder that is a source gives a file of this name."""
    return not name.startswith(".") and suffixes(name)[0] in READABLE


@dataclass(frozen=True, slots=True)
class WithSource:
    """In the place of a transform's function, one that is also told the name of each record's file."""

    function: Callable[[Conversation, str], Conversation | None]


@dataclass(frozen=True, slots=True)
class Shard:
    """The unit of work: a file, or the lines that begin in a byte range of plain JSON Lines."""

    name: str
    path: str | None
    """Absolute, so that it means the same to every worker. None is standard input."""
    size: int | None
    """None for a pipe."""
    span: tuple[int, int] | None = None
    inside: ZipMember | ParquetRows | None = None
    """What gives its JSON, where the file is no JSON itself."""

    @property
    def pieces(self) -> Iterator[bytes] | None:
        return self.inside.pieces(self.path) if self.inside and self.path else None

    @property
    def is_named_lines(self) -> bool:
        content, compression = suffixes(self.name)
        # JSON Lines may be empty, but a compressed file of no bytes is an export that failed.
        return content in (*LINES, ".parquet") and not (compression and self.size == 0)

    @property
    def is_first(self) -> bool:
        return self.span is None or self.span[0] == 0

    def split(self, shard_bytes: int, max_bytes: int) -> Iterator["Shard"]:
        size = self.size
        if size is None or size <= shard_bytes or self.inside or not _core._is_plain_lines(self, max_bytes):
            yield self
            return
        for start in range(0, size, shard_bytes):
            end = min(start + shard_bytes, size)
            yield replace(self, size=end - start, span=(start, end))


def expand(sources: Iterable[Path]) -> list[Shard]:
    """A shard for each file. Raises OSError for a source that names none."""
    shards = [shard for source in sources for shard in _expand(source)]
    if sum(shard.path is None for shard in shards) > 1:
        raise ValueError("standard input can be read only once")
    return shards


def _expand(source: Path | Shard) -> list[Shard]:
    if isinstance(source, Shard):
        return [source]
    if source == "-":
        if sys.stdin is None:
            raise OSError("standard input is closed")
        return [Shard("-", None, None)]
    name = os.fsdecode(source)
    if scheme_of(name) or (os.path.isfile(name) and is_sqlite(name)):
        raise ValueError(
            f"{shown(name)} names a store, and not a file: list it with `aiconv list STORE`, "
            "or read its threads from `aiconv convert STORE -o -`"
        )
    # A file whose name has brackets in it is that file, and not a pattern.
    is_pattern = not os.path.lexists(name) and glob.escape(name) != name
    names = sorted(glob.glob(name, recursive=True)) if is_pattern else [name]
    # `**` matches a folder and also the files in it.
    files = dict.fromkeys(file for name in names for file in (_files_in(name) if os.path.isdir(name) else [name]))
    if not files:
        reason = "No file matches this pattern" if is_pattern else f"No {', '.join(READABLE)} file is in this folder"
        raise FileNotFoundError(errno.ENOENT, reason, name)
    return [shard for file in files for shard in _contents(_shard(file, must_exist=file == name))]


def _contents(file: Shard) -> list[Shard]:
    match suffixes(file.name):
        case ".parquet", "":
            return [replace(file, inside=parquet_rows(file.name))]
        case ".zip", "":
            sizes = {
                name: size for name, size in zip_members(file.name).items() if is_readable_name(name.rpartition("/")[2])
            }
            if not sizes:
                raise FileNotFoundError(errno.ENOENT, f"No {', '.join(READABLE)} file is in this zip file", file.name)
            return [
                Shard(f"{file.name}/{name}", file.path, size, inside=ZipMember(name)) for name, size in sizes.items()
            ]
    return [file]


def _files_in(folder: str) -> list[str]:
    """A dataset's folder gives its Parquet files. Beside records in JSON, one is more likely an output of ours."""
    files = list(_walk(folder, is_readable_name))
    if any(os.path.basename(file) not in _ABOUT_A_DATASET for file in files):
        return files
    return list(_walk(folder, lambda name: name.endswith(".parquet"))) or files


def _walk(folder: str, is_wanted: Callable[[str], bool]) -> Iterator[str]:
    def fail(error: OSError) -> None:
        raise error

    for parent, folders, files in os.walk(folder, onerror=fail):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (os.path.join(parent, name) for name in sorted(filter(is_wanted, files)))


def _shard(name: str, *, must_exist: bool) -> Shard:
    try:
        status = os.stat(name)
        size = status.st_size if stat.S_ISREG(status.st_mode) else None
    except OSError:
        if must_exist:
            raise
        size = 0  # a broken link in a folder is reported in its turn, and the run goes on
    return Shard(name, os.path.join(os.getcwd(), name), size)


def total_size(shards: Iterable[Shard]) -> int | None:
    sizes = [shard.size for shard in shards]
    return None if None in sizes else sum(filter(None, sizes))


def refuse_to_flatten(sources: Iterable[Path]) -> None:
    """Raises ValueError if a folder store's threads would lose their scopes. Naming one scope's own files is fine."""
    named: set[str] = set()
    for source in map(os.fsdecode, sources):
        if is_store(source):
            folders = [os.path.abspath(source)]
        else:
            files = (os.path.abspath(shard.name) for shard in _expand(source) if is_snapshot_name(shard.name))
            folders = list(dict.fromkeys(map(os.path.dirname, files)))
        for folder in folders:
            store, holder = os.path.split(os.path.dirname(folder))
            if holder == SCOPES:
                named.add(folder)
                if len(named) > 1 or not (os.path.abspath(source) + os.sep).startswith(folder + os.sep):
                    raise ValueError(
                        f"{source}: the threads in {folder} would lose their scope: "
                        f"name the store itself, {store} (if it has lost its hidden files, save in it once first)"
                    )


def refuse_to_overwrite(shards: Iterable[Shard], *outputs: Path | None) -> None:
    """Raises ValueError if two outputs are one file, or one is an input under any name."""
    paths = [os.fspath(output) for output in outputs if output is not None]
    if len(set(map(_destination, paths))) < len(paths):
        raise ValueError("the target and the rejects must be different files")
    taken = {identity: path for path in paths if (identity := _identity(1 if path == "-" else path))}
    for shard in shards if taken else ():
        if path := taken.get(_identity(0 if shard.path is None else shard.path) or ()):
            raise ValueError(f"{path} is also an input ({shard.name}): write to another file")


def _destination(output: str) -> object:
    """What tells one output from another. Raises OSError for a descriptor that is closed."""
    if output == "-":
        return _identity(1) or 1
    if descriptor := descriptor_named(output):
        os.stat(output)  # the next file that we open would take its number
        return _identity(output) or (descriptor.number if descriptor.is_own else output)
    return _identity(output) or os.path.realpath(output)


def _identity(file: str | int) -> tuple[int, ...] | None:
    try:
        status = os.stat(file)
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
