"""A table held by Polars: text cells from CSV and Excel, or typed columns from Parquet."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from mixmeter.tables import cells, times
from mixmeter.tables.table import SAMPLE_ROWS, Kind, Table, Values, plain, quote

_TOTALS = frozenset(("total", "totals", "grand total", "subtotal", "sum", "mean", "average"))


@dataclass(frozen=True)
class Grid(Table):
    frame: pl.DataFrame
    notation: cells.Notation
    """Shared by all the grids of one file."""

    def sample(self, column: int) -> list[str]:
        first = self.frame.to_series(column).head(SAMPLE_ROWS)
        return [text for cell in first if cell is not None and (text := str(cell).strip())]

    def is_nested(self, column: int) -> bool:
        return self.frame.dtypes[column].is_nested()

    def read(self, columns: Sequence[int], kind: Kind) -> Values:
        parts = [self._read(column, kind) for column in columns]
        return parts[0] if len(parts) == 1 else np.column_stack(parts)

    def slice(self, start: int, stop: int | None = None) -> Self:
        return replace(self, lines=self.lines[start:stop], frame=self.frame[start:stop])

    def content(self) -> bytes:
        return self.frame.select(pl.exclude(pl.Binary)).write_ndjson().encode()

    def tidied(self) -> Self:
        """Without blank rows. A closing row of totals would pass for an observation, so it is refused."""
        grid = self
        blank = pl.all().str.strip_chars().fill_null("") == ""
        if self.frame[:, :1].select(blank).to_series().any():
            filled = self.frame.select(~pl.all_horizontal(blank)).to_series()
            grid = replace(self, lines=self.lines[filled.to_numpy()], frame=self.frame.filter(filled))
        if len(grid) > 2:
            for index, column in enumerate(grid.frame):
                if plain(column[-1] or "").rstrip(":") in _TOTALS and (column == column[-1]).sum() == 1:
                    raise grid.fault(-1, index, f"{quote(column[-1])} marks a row of totals: remove the row")
        return grid

    def _read(self, index: int, kind: Kind) -> Values:
        column = self.frame.to_series(index)
        if column.dtype.is_nested():
            return column.to_list()
        if column.dtype == pl.String:
            column = column.str.strip_chars()
        try:
            if kind == "text":
                return cells.texts(column)
            if kind == "boolean":
                return cells.booleans(column)
            parse = times.seconds if kind == "time" else cells.numbers
            return parse(column, self.notation, self.frame.head(SAMPLE_ROWS))
        except cells.BadCell as bad:
            raise self.fault(bad.row, index, bad.cause) from None
