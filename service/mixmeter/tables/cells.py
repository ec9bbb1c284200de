"""Columns of text as numbers, test results and labels. A cell that could mean two things is refused."""

from dataclasses import dataclass

import polars as pl

from mixmeter.arrays import Array, Floats
from mixmeter.tables.table import quote

TRUE = ("true", "t", "yes", "y", "positive", "pos", "1", "1.0", "1,0")
FALSE = ("false", "f", "no", "n", "negative", "neg", "0", "0.0", "0,0")

EMPTY = "the cell is empty: fill it in, or remove the row"

_MARKED = r"^[-+]?\d*[.,]\d+([eE][-+]?\d+)?$"
_COULD_BE_THOUSANDS = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"


class BadCell(Exception):
    def __init__(self, row: int, cause: str) -> None:
        self.row = row
        self.cause = cause


def refuse(cells: pl.Series, bad: pl.Series, cause: str) -> None:
    """Raise for the first cell that is `bad`, if any."""
    if bad.any():
        row = bad.arg_true()[0]
        raise BadCell(row, EMPTY if cells[row] in (None, "") else f"{quote(str(cells[row]))} {cause}")


@dataclass
class Notation:
    """How one file writes its numbers and dates, as far as its cells have shown so far."""

    semicolons: bool = False
    decimal_mark: str | None = None
    day_first: bool | None = None
    unix_seconds: bool = False


def numbers(cells: pl.Series, notation: Notation, neighbours: pl.DataFrame) -> Floats:
    """−inf passes, as it is the log-likelihood of the impossible. NaN and +inf do not."""
    text, fix = cells, ""
    if cells.dtype == pl.String:
        notation.decimal_mark = notation.decimal_mark or _decimal_mark(cells, notation, neighbours)
        if notation.decimal_mark == ",":
            refuse(
                cells,
                cells.str.contains(".", literal=True),
                "has a point, but others have a decimal comma: use one mark, and no thousands separators",
            )
            text = cells.str.replace(",", ".", literal=True)
        fix = ": write it like -1234.5, with no unit and no thousands separators"
    elif not (cells.dtype.is_numeric() or cells.dtype == pl.Null):
        raise BadCell(0, f"the column holds {cells.dtype}, not numbers")
    parsed = text.cast(pl.Float64, strict=False)
    if parsed.has_nulls() and cells.dtype == pl.String:
        parsed = text.str.replace("−", "-", literal=True).cast(pl.Float64, strict=False)
    refuse(cells, parsed.is_null(), f"is not a number{fix}")
    refuse(
        cells,
        parsed.is_nan() | (parsed == float("inf")),
        "is not a finite number: correct it, or remove the row",
    )
    return parsed.to_numpy()


def booleans(cells: pl.Series) -> Array:
    words = cells.cast(pl.String).str.to_lowercase().fill_null("")
    refuse(cells, ~words.is_in(TRUE + FALSE), "is not a test result: write true or false, or 1 or 0")
    return words.is_in(TRUE).to_numpy()


def texts(cells: pl.Series) -> list[str]:
    words = cells.cast(pl.String).fill_null("")
    refuse(
        cells,
        (words == "") | words.str.contains("\ufffd", literal=True),
        "is not UTF-8: save the file as UTF-8",
    )
    return words.to_list()


def _decimal_mark(cells: pl.Series, notation: Notation, neighbours: pl.DataFrame) -> str | None:
    """1,5 and 0.125 show the mark. 1,234 and 1.234 alone do not: they could be in the thousands."""
    if mark := _shown(cells.head(len(neighbours))) or _shown(cells):
        return mark
    marked = cells.str.contains(_MARKED).fill_null(False)
    if not marked.any():
        return None
    first = "," if "," in cells.filter(marked)[0] else "."
    if first == "." and not notation.semicolons:
        return first
    for column in neighbours.select(pl.col(pl.String)):
        if mark := _shown(column.str.strip_chars()):
            return mark
    if not (notation.semicolons and marked.all()):  # else three decimals throughout
        fix = "remove the thousands separators or, if it is a decimal, add a 0 to its end"
        refuse(cells, marked, f"could be a decimal or be in the thousands: {fix}")
    return first


def _shown(cells: pl.Series) -> str | None:
    clear = cells.filter(cells.str.contains(_MARKED) & ~cells.str.contains(_COULD_BE_THOUSANDS))
    return None if clear.is_empty() else "," if "," in clear[0] else "."
