"""A row for each part, for Arrow readers and for Parquet."""

from collections.abc import Callable, Iterator
from typing import BinaryIO

from .. import _core
from .._shared.extras import needs_extra

_ROW_GROUP_BYTES = 32 << 20


class ArrowParts:
    """A table with a row for each part, for any library that reads the Arrow C stream interface.

    Nothing is read until such a library asks, and each reading starts from the beginning.
    """

    def __init__(self, steps: Callable[[], Iterator[_core._Rows]]) -> None:
        self._steps = steps

    def __arrow_c_schema__(self) -> object:
        return _core._arrow_schema()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return _core._arrow_stream(self._steps())


def write_parquet(steps: Iterator[_core._Rows], file: BinaryIO) -> None:
    with needs_extra("parquet", "Writing Parquet"):
        import pyarrow
        import pyarrow.parquet

    failures: list[BaseException] = []

    def watched() -> Iterator[_core._Rows]:
        # An exception would cross the C interface as mere text.
        try:
            yield from steps
        except BaseException as error:
            failures.append(error)

    reader = pyarrow.RecordBatchReader.from_stream(ArrowParts(watched))
    with pyarrow.parquet.ParquetWriter(file, reader.schema, compression="zstd") as writer:
        group = []
        for rows in reader:
            group.append(rows)
            if sum(rows.nbytes for rows in group) >= _ROW_GROUP_BYTES:
                writer.write_table(pyarrow.Table.from_batches(group))
                group.clear()
        if failures:
            raise failures[0]
        if group:
            writer.write_table(pyarrow.Table.from_batches(group))
