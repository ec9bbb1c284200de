"""Where a table's header and data start, below any titles and notes."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mixmeter.errors import InvalidInput
from mixmeter.tables.table import Heading, plain, quote

_MISSING = frozenset(
    ("na", "n/a", "nan", "null", "none", "missing", "-", "--", "?", "#n/a", "#div/0!", "#value!")
)

_NUMERIC = re.compile(
    r"[-+−(<>~$€£\s]*([.,]?\d[\d.,'\s]*(e[-+]?\d+)?|inf|infinity)(\s?[-%)]|\s?[a-zμ°]{1,3})?"
)
_DATE = re.compile(r"\d{1,4}([-./])\w{1,3}\1\d{2,4}(\D.*)?")


class Record(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [text for cell in self.cells if (text := cell.strip())]


@dataclass(frozen=True)
class Hints:
    """What the caller knows about a table, which settles where its header is."""

    columns: Sequence[str] = ()
    classes: Sequence[str] = ()
    is_observation: Callable[[str], bool] = lambda _: False
    """Whether a word is data, where observations are words."""

    def is_value(self, cell: str) -> bool:
        text = plain(cell)
        return (
            text in _MISSING or is_numeric(text) or bool(_DATE.fullmatch(text)) or self.is_observation(cell)
        )

    def has_values(self, record: Record) -> bool:
        return any(map(self.is_value, record.filled))


def is_numeric(cell: str) -> bool:
    """Whether a cell is meant as a number, be it as badly written as `(1,234.5)` or `12 kg`."""
    text = plain(cell[:100])
    return bool(_NUMERIC.fullmatch(text)) and not _DATE.fullmatch(text)


def find_header(records: Sequence[Record], width: int, hints: Hints, unit: str) -> tuple[Heading, int]:
    """The heading, and the line that the data start on. `records` are the first that are not blank."""
    full = (i for i, r in enumerate(records) if hints.has_values(r) and 2 * len(r.filled) > width)
    first = next(full, next((i for i, r in enumerate(records) if hints.has_values(r)), 1))
    while 0 < first < len(records) and hints.has_values(records[first - 1]):
        first -= 1
    header = _named(records[: first + 1], hints)
    if header is None and first < len(records) and _is_numbered_header(records[first:], hints, unit):
        header = records[first]
    if header is None and first > 0:
        header = _above(records[:first], records[first:], unit)
    if header is None:
        return Heading.missing(width), records[first].line
    names = [cell.strip() for cell in header.cells]
    names[0] = names[0].removeprefix("# ")
    if len(names) < width and len(records[-1].filled) > len(names):
        raise InvalidInput(
            f"{unit} {header.line}: the header names {len(names)} of {width} columns: name them all"
        )
    return Heading((names + [""] * width)[:width]), header.line + 1


def _named(records: Sequence[Record], hints: Hints) -> Record | None:
    """The first record that has the columns asked for, or else one named for each class."""
    classes = () if any(map(hints.is_value, hints.classes)) else hints.classes
    for names in filter(None, (hints.columns, classes)):
        for record in records:
            if set(map(plain, names)) <= set(map(plain, record.cells)):
                return record
    return None


def _is_numbered_header(records: Sequence[Record], hints: Hints, unit: str) -> bool:
    """pandas heads unnamed columns 0, 1, ..., which could as well be the first observation."""
    top, *rest = records
    numbered = {i: cell for i, cell in enumerate(top.cells) if hints.is_value(cell)}
    if not rest or list(numbered.values()) != [str(i) for i in range(len(numbered))]:
        return False
    if any(
        i not in numbered and all(is_numeric(c) for r in rest for c in r.cells[i : i + 1])
        for i in range(len(top.cells))
    ):
        return True
    whole = any(cell.lstrip("-").isdigit() for r in rest for i in numbered for cell in r.cells[i : i + 1])
    if len(rest) >= 5 and not whole and not set(hints.columns) & set(Heading.missing(len(top.cells)).names):
        raise InvalidInput(
            f"{unit} {top.line}: {quote(','.join(top.cells))} could be a header or an observation: "
            "put a header in words on top, or choose columns: '0' if it is a header, 'column_1' if not"
        )
    return False


def _above(above: Sequence[Record], data: Sequence[Record], unit: str) -> Record | None:
    """The header among the lines of words above the data.

    It is the last, unless that is a title, or could be a bad row under the real header: of units, say.
    """
    *titles, header = above
    if data and len(header.filled) == 1 < len(data[0].filled) and header.cells[0].strip():
        return None
    if titles and titles[-1].line == header.line - 1 and len(titles[-1].filled) >= len(header.filled):
        is_title = re.search("[ =:#]", "".join(titles[-1].filled))
        if not is_title or any(map(is_numeric, " ".join(header.cells).split())):
            raise InvalidInput(
                f"{unit} {header.line}: {quote(' '.join(header.filled))} could be the header, under a title, "
                "or a bad row: remove the title or that row, or name the column with --column"
            )
    return header
