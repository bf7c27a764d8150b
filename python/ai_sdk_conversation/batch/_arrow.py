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

    def __init__(self, steps: Callable[[], Iterator[_core._ChunkResult]]) -> None:
        self._steps = steps

    def __arrow_c_schema__(self) -> object:
        return _core._arrow_schema()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return _core._arrow_stream(self._steps())


def write_parquet(steps: Iterator[_core._ChunkResult], file: BinaryIO, lines_before: int) -> None:
    with needs_extra("parquet", "Writing Parquet"):
        import pyarrow
        import pyarrow.compute
        import pyarrow.parquet

    failures: list[BaseException] = []

    def watched() -> Iterator[_core._ChunkResult]:
        # An exception would cross the C interface as mere text.
        try:
            yield from steps
        except BaseException as error:
            failures.append(error)

    reader = pyarrow.RecordBatchReader.from_stream(ArrowParts(watched))
    with pyarrow.parquet.ParquetWriter(file, reader.schema, compression="zstd") as writer:
        group, line = [], reader.schema.get_field_index("line")
        for rows in reader:
            lines = pyarrow.compute.add(rows.column(line), lines_before)
            group.append(rows.set_column(line, reader.schema.field(line), lines))
            if sum(rows.nbytes for rows in group) >= _ROW_GROUP_BYTES:
                writer.write_table(pyarrow.Table.from_batches(group))
                group.clear()
        if failures:
            raise failures[0]
        if group:
            writer.write_table(pyarrow.Table.from_batches(group))
