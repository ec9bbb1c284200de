"""Which columns hold the observations. Where two readings are possible, neither is taken."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice, pairwise

import numpy as np

from mixmeter.errors import InvalidInput
from mixmeter.tables.cells import FALSE, TRUE
from mixmeter.tables.form import Form
from mixmeter.tables.header import Hints, is_numeric
from mixmeter.tables.table import SAMPLE_ROWS, Table, plain, quote, quote_all

_NOT_OBSERVATIONS = frozenset(("label", "", "unnamed: 0", "__index_level_0__"))
"""True classes kept beside the scores, and the row numbers that pandas and R write."""
_LONGEST_PREFIX = 60
_COUNTS = frozenset(("count", "counts", "frequency", "freq"))
_GROUPS = frozenset(("midpoint", "midpoints", "mid", "mids", "value", "values", "x"))


def named(table: Table, name: str) -> int:
    names = table.heading.names
    found = [i for i, each in enumerate(names) if each == name]
    found = found or [i for i, each in enumerate(names) if plain(each) == plain(name)]
    if len(found) > 1:
        raise InvalidInput(f"{len(found)} columns are named {quote(name)}: rename all but one")
    if not found:
        have = "the columns are" if table.heading.given else "there is no header, so the columns are"
        raise InvalidInput(f"there is no column {quote(name)}: {have} {quote_all(names)}")
    return found[0]


def all_named(table: Table, names: Sequence[str]) -> list[int]:
    columns = [named(table, name) for name in names]
    if len(set(columns)) < len(columns):
        raise InvalidInput(f"a column is given twice in {quote_all(names)}")
    return columns


def for_model(table: Table, form: Form, asked: Sequence[str], hints: Hints, time: int | None) -> list[int]:
    others = [index for index in range(len(table.heading.names)) if index != time]
    if asked:
        columns = all_named(table, asked)
        if len(columns) in form.shape.widths or (len(columns) == 1 and table.is_nested(columns[0])):
            return columns
        raise InvalidInput(f"the model takes {_wanted(form)}, not {len(columns)}")
    if form.shape.by_class and (columns := by_class(table, form.classes, others)):
        return columns
    if form.shape.kind == "number":
        columns = numeric(table, others)
    else:
        is_wanted = (
            hints.is_observation if form.shape.kind == "text" else lambda cell: plain(cell) in TRUE + FALSE
        )
        columns = [
            i for i in others if 2 * sum(map(is_wanted, table.sample(i))) > len(table.sample(i))
        ] or others
    if len(columns) == 1 and (1 in form.shape.widths or table.is_nested(columns[0])):
        _check_score_class(table.heading.names[columns[0]], form)
        return columns
    if len(columns) in form.shape.widths and not (form.shape.by_class and table.heading.given):
        return columns
    raise _unclear(table, columns, _wanted(form))


def for_calibration(table: Table, classes: Sequence[str], asked: Sequence[str], label: int) -> list[int]:
    """One score, or one per class."""
    others = [index for index in range(len(table.heading.names)) if index != label]
    if asked:
        return all_named(table, asked)
    if columns := by_class(table, classes, others):
        _check_no_class_is_left(table, columns, numeric(table, others))
        return columns
    columns = numeric(table, others)
    if len(columns) == 1 or (len(columns) == len(classes) and not table.heading.given):
        return columns
    raise _unclear(table, columns, f"one score, or one column per class in the order {quote_all(classes)}")


def for_fit(table: Table, asked: Sequence[str], count_column: str | None) -> tuple[list[int], int | None]:
    """The values, and the counts if the data are grouped."""
    names = table.heading.names
    count = None if count_column is None else named(table, count_column)
    chosen = all_named(table, asked)
    columns = numeric(table, [index for index in range(len(names)) if index != count])
    if count is None and len(columns) == 2:
        for value, other in (columns, reversed(columns)):
            is_groups = (
                _ascends(table, value) if chosen == [value] else not chosen and plain(names[value]) in _GROUPS
            )
            if plain(names[other]) in _COUNTS and is_groups:
                return [value], other
    if not chosen and len(columns) != 1:
        raise _unclear(table, columns, "one column, and for grouped data --count-column")
    return chosen or columns, count


def by_class(table: Table, classes: Sequence[str], among: Sequence[int]) -> list[int]:
    """The columns named for the classes, bare or all in one pattern: `p0`, `prob_ham`, `P(spam)`."""
    names = [table.heading.names[index] for index in among]
    if not table.heading.given:
        return []
    have, words = set(map(plain, names)), [plain(name) for name in classes]
    if set(words) <= have:
        return all_named(table, classes)
    patterns = (
        (name[:at], name[at + len(words[0]) :])
        for name in sorted(have)
        for at in range(min(len(name), _LONGEST_PREFIX))
        if name.startswith(words[0], at)
    )
    whole = (pattern for pattern in patterns if all(word.join(pattern) in have for word in words))
    sets = [[word.join(pattern) for word in words] for pattern in islice(whole, 2)]
    if len(sets) > 1:
        raise InvalidInput(
            f"both {quote_all(sets[0])} and {quote_all(sets[1])} name the classes: choose with --column"
        )
    return all_named(table, sets[0]) if sets else []


def numeric(table: Table, among: Sequence[int]) -> list[int]:
    """The columns that could be meant to hold numbers. A spoilt one counts, lest another is taken for it."""

    def could_be(index: int) -> bool:
        sample = table.sample(index)
        if not sample:
            return table.heading.given and bool(table.heading.names[index])
        return table.is_nested(index) or 2 * sum(map(is_numeric, sample)) >= len(sample)

    columns = [index for index in among if could_be(index)]
    meant = [index for index in columns if plain(table.heading.names[index]) not in _NOT_OBSERVATIONS]
    return meant or (list(among) if len(among) == 1 else [])


def _ascends(table: Table, column: int) -> bool:
    return all(a < b for a, b in pairwise(table.read([column], "number")))


def _check_no_class_is_left(table: Table, columns: Sequence[int], numbers: Sequence[int]) -> None:
    """Probabilities that need another column to sum to 1 belong to a class with no labelled rows."""

    def sum_to_one(chosen: Sequence[int]) -> bool:
        with suppress(InvalidInput, ValueError, TypeError):
            return np.allclose(
                np.sum(table.slice(0, SAMPLE_ROWS).read(chosen, "number"), axis=1), 1, atol=0.02
            )
        return False

    left = [index for index in numbers if index not in columns]
    if left and not sum_to_one(columns):
        for extra in (left, *([index] for index in left)):
            if sum_to_one([*columns, *extra]):
                names = quote_all([table.heading.names[index] for index in extra])
                raise InvalidInput(
                    f"no row is labelled as the class of {names}: every class needs labelled rows"
                )


def _check_score_class(name: str, form: Form) -> None:
    """A lone column named for one class must not be read as the probability of the other."""
    if (scored := form.score_class) is not None:
        mentioned = [each for each in form.classes if _mentions(plain(name), plain(each))]
        if mentioned and scored not in mentioned:
            raise InvalidInput(
                f"the column {quote(name)} seems to be about {quote(mentioned[0])}, but one number is the "
                f"probability of {quote(scored)}: if it is that, choose it with --column"
            )


def _mentions(name: str, word: str) -> bool:
    """A letter or two inside a longer word is chance: `value` is not about a class `a`."""
    return word in (re.findall(r"[^\W\d_]+|\d+", name) if len(word) < 3 else name)


def _wanted(form: Form) -> str:
    per_class = f"one column per class, in the order {quote_all(form.classes)}"
    return " or ".join(
        "one column" if width == 1 else per_class if form.shape.by_class else f"{width} columns"
        for width in form.shape.widths
    )


def _unclear(table: Table, columns: Sequence[int], wanted: str) -> InvalidInput:
    names = [table.heading.names[index] for index in columns] or table.heading.names
    message = f"cannot tell which of the columns {quote_all(names)} to read: with --column, choose {wanted}"
    if not table.heading.given:
        message += ". There is no header: add one if numbers have a decimal comma"
    return InvalidInput(message)
