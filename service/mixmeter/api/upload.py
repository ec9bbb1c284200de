"""A request's body in the place of a file, for the readers of samples."""

from collections.abc import Iterator

from mixmeter.tables.files import BLOCK_BYTES, File, Format, read_text
from mixmeter.tables.header import Hints
from mixmeter.tables.table import Table


class Upload(File):
    """Text only: a workbook or a Parquet file can unpack to far more than a body's limit."""

    def __init__(self, data: bytes, format: Format) -> None:
        self._data, self._format = data, format

    def tables(self, hints: Hints) -> Iterator[Table]:
        chunks = (self._data[start : start + BLOCK_BYTES] for start in range(0, len(self._data), BLOCK_BYTES))
        return read_text(chunks, self._format, hints)
