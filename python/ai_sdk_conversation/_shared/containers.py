"""Files that hold records in another shape than JSON text: zip archives, and Parquet datasets.

Each gives its JSON a piece at a time, and raises ValueError where it is damaged.
"""

import base64
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from .extras import needs_extra

_PIECE = 1 << 20
_COLUMNS = ("messages", "conversations", "conversation", "contents")
_EXPORTED = re.compile(r"(?:.*/)?conversations(?:-\d+)?\.json")
_IS_EXPORT = re.compile(rb'"mapping"|"chat_messages"|\A\s*\[\s*]')


@dataclass(frozen=True, slots=True)
class ZipMember:
    name: str

    def pieces(self, path: str) -> Iterator[bytes]:
        import zipfile
        import zlib

        try:
            with zipfile.ZipFile(path) as archive, archive.open(self.name) as member:
                while piece := member.read(_PIECE):
                    yield piece
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError) as error:
            raise ValueError(f"the zip file is unreadable from here on: {error}") from None


def zip_members(path: str) -> dict[str, int]:
    """The size of each file, by name. Of an export that is just its conversations."""
    import zipfile

    try:
        with zipfile.ZipFile(path) as archive:
            sizes = {each.filename: each.file_size for each in archive.infolist() if not each.is_dir()}
    except zipfile.BadZipFile as error:
        raise ValueError(f"{path}: {error}; if it is a download, it may not have finished") from None
    names = sorted(name for name in sizes if not name.startswith("__MACOSX/"))
    exported = list(filter(_EXPORTED.fullmatch, names))
    with suppress(ValueError):  # its reader will say what is wrong with it
        if exported and not _IS_EXPORT.search(next(ZipMember(exported[0]).pieces(path), b"")):
            exported.clear()
    return {name: sizes[name] for name in exported or names}


@dataclass(frozen=True, slots=True)
class ParquetRows:
    """A line of JSON for each row."""

    def pieces(self, path: str) -> Iterator[bytes]:
        import pyarrow

        encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=_plain).encode
        try:
            with _parquet_file(path) as file:
                for rows in file.iter_batches(batch_size=128, use_threads=False):
                    yield "".join(f"{encode(_unpadded(row))}\n" for row in _values(rows)).encode()
        except (pyarrow.ArrowException, OSError) as error:
            raise ValueError(f"the Parquet file is unreadable from here on: {error}") from None


def parquet_rows(path: str) -> ParquetRows:
    """Raises ValueError unless it is a dataset of conversations."""
    with _parquet_file(path) as file:
        if not set(_COLUMNS) & set(names := file.schema_arrow.names):
            raise ValueError(f"{path}: no column is named {' or '.join(_COLUMNS)}; it has {', '.join(names[:20])}")
    return ParquetRows()


def _parquet_file(path: str) -> Any:
    with needs_extra("parquet", "Reading Parquet"):
        import pyarrow.parquet

    try:
        return pyarrow.parquet.ParquetFile(path, buffer_size=_PIECE, pre_buffer=False)
    except pyarrow.ArrowInvalid as error:
        raise ValueError(f"{path}: {error}") from None


def _values(rows: Any) -> list[Any]:
    """Python's times have no nanoseconds."""
    import pyarrow

    def held(field: Any) -> Any:
        is_time = pyarrow.types.is_timestamp(field.type)
        return field.with_type(pyarrow.timestamp("us", field.type.tz and "UTC")) if is_time else field

    values: list[Any] = rows.cast(pyarrow.schema(map(held, rows.schema)), safe=False).to_pylist()
    return values


def _unpadded(value: Any) -> Any:
    """A struct has every field that any row has, and null for those that this one lacks."""
    if isinstance(value, dict):
        return {key: item if type(item) is str else _unpadded(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        is_map = value and isinstance(value[0], tuple)
        return {str(key): _unpadded(item) for key, item in value} if is_map else list(map(_unpadded, value))
    return value


def _plain(value: Any) -> str:
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return str(value.isoformat() if hasattr(value, "isoformat") else value)
