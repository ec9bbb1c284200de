"""What every model offers: it names the classes and turns observations into per-class likelihoods."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, Field

from mixmeter.arrays import Array, Floats
from mixmeter.schema import Name, Strict
from mixmeter_client.results import Shape as Shape

MAX_CLASSES = 64

Values: TypeAlias = Sequence[Any] | Array
"""Observations as JSON gives them, or as an array with one row each."""


def distinct(names: list[str]) -> list[str]:
    for index, name in enumerate(names):
        if name in names[:index]:
            raise ValueError(f"two classes are named {name!r}")
    return names


Classes = Annotated[list[Name], Field(min_length=2, max_length=MAX_CLASSES), AfterValidator(distinct)]


class Reading(NamedTuple):
    """A batch of observations as a model understands it. Each row depends on its observation alone."""

    rows: Floats
    """One row of likelihoods per observation, scaled so that its largest is 1. For `learned`, the value."""
    cells: NDArray[np.uint16]
    """The cell that each observation falls in; 0 where the model has no cells."""


@dataclass(frozen=True)
class Cells:
    """A partition of all possible observations, and how each class spreads over it.

    Counts per cell are what `misfit` checks a model against.
    """

    probabilities: Floats
    """P(cell | class), cells by classes. Each column sums to 1."""
    sample_sizes: Floats | None = None
    """Per class, the number of labelled rows behind its column (inf if exact). None if all are exact."""
    edges: Floats | None = None
    """Where cells are intervals of one number: the edges between them, each in the cell above it."""
    labels: tuple[str, ...] | None = None
    """Where cells are categories: their names."""


class Model(Strict):
    @cached_property
    @abstractmethod
    def names(self) -> tuple[str, ...]:
        """The classes, in order."""

    @cached_property
    def shape(self) -> Shape:
        return Shape()

    @cached_property
    def cells(self) -> Cells | None:
        """None where the model gives nothing to check observations against."""
        return None

    @abstractmethod
    def read(self, values: Values) -> Reading:
        """Raises `InvalidObservation` for the first row that is malformed or impossible."""
