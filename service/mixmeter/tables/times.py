"""A column of dates and times as Unix seconds. A time with no zone is in UTC."""

import re
from contextlib import suppress
from itertools import product

import numpy as np
import polars as pl

from mixmeter.arrays import Floats
from mixmeter.tables.cells import BadCell, Notation, numbers, refuse

_DATES = ("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d %B %Y", "%d-%b-%Y", "%B %d, %Y")
_CLOCKS = ("T%H:%M:%S%.f", " %H:%M:%S%.f", "", "T%H:%M", " %H:%M", " %I:%M:%S %p", " %I:%M %p")
_ZONES = ("", "%#z", " UTC")
_SLASHED = r"^(\d{1,2})/(\d{1,2})/\d{4}"
_FIX = "write it like 2024-01-31T09:30:00Z, or in Unix seconds"
_NOT_SECONDS = {
    "a spreadsheet's day number": (25_569, 73_050),
    "a date without hyphens": (19700101, 21000101),
}


def seconds(cells: pl.Series, notation: Notation, neighbours: pl.DataFrame) -> Floats:
    if cells.dtype == pl.String and not re.fullmatch(r"[-+]?[\d]*[.,]?\d+([eE][-+]?\d+)?", cells[0] or ""):
        moments = _parse(cells, notation)
    elif cells.dtype in (pl.Date, pl.Datetime):
        moments = cells.dt.epoch("us")
    else:
        counted = numbers(cells, notation, neighbours)
        for meaning, (low, high) in _NOT_SECONDS.items():
            if not notation.unix_seconds and low <= counted.min() and counted.max() <= high:
                raise BadCell(0, f"{cells[0]} looks like {meaning}: {_FIX}")
        notation.unix_seconds = True
        return counted
    refuse(cells, moments.is_null(), f"is not a time: {_FIX}")
    return np.asarray(moments.to_numpy() / 1e6)


def _parse(cells: pl.Series, notation: Notation) -> pl.Series:
    """Microseconds. Each spelling is found on one cell, then tried on the whole column."""
    refuse(cells, ~cells.str.contains(r"\d{4}").fill_null(False), f"has no year of four digits: {_FIX}")
    moments = pl.repeat(None, len(cells), dtype=pl.Int64, eager=True)
    while moments.has_nulls():
        cell = cells.filter(moments.is_null()).head(1)
        dates = (_slashed_format(cells, notation),) if re.match(_SLASHED, cell[0]) else _DATES
        formats = map("".join, product(dates, _CLOCKS, _ZONES))
        format = next((format for format in formats if not _in_format(cell, format).has_nulls()), None)
        if format is None:
            break
        before, moments = moments.null_count(), moments.fill_null(_in_format(cells, format))
        if moments.null_count() == before:
            break
    return moments


def _in_format(cells: pl.Series, format: str) -> pl.Series:
    with suppress(pl.exceptions.PolarsError):
        moments = cells.str.to_datetime(format, time_unit="us", strict=False, cache=False).dt.epoch("us")
        return moments.set(moments < 0, None)  # %Y also reads the 01 of 01/02/2024 as a year
    return pl.repeat(None, len(cells), dtype=pl.Int64, eager=True)


def _slashed_format(cells: pl.Series, notation: Notation) -> str:
    if notation.day_first is None:
        first, second = (cells.str.extract(_SLASHED, group).cast(pl.Int8, strict=False) for group in (1, 2))
        if not ((first > 12) | (second > 12)).any():
            refuse(cells, first.is_not_null(), f"could have the day or the month first: {_FIX}")
        notation.day_first = (first > 12).any()
    return "%d/%m/%Y" if notation.day_first else "%m/%d/%Y"
