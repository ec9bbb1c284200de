"""Summaries that are a bounded number of weighted rows: for many classes, and for learned components."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from mixmeter.arrays import Array, Floats
from mixmeter.summaries.coreset import coreset
from mixmeter.summaries.points import condense


@dataclass(frozen=True, slots=True)
class Weighted:
    rows: Array
    weights: Floats

    precision: ClassVar[Any]

    @classmethod
    def empty(cls, width: int) -> Self:
        return cls(np.empty((0, width), cls.precision), np.empty(0))

    def merged(self, others: Sequence[Self], rows: Array) -> Self:
        parts = (self, *others)
        return type(self)(
            np.concatenate([*(part.rows for part in parts), rows], dtype=self.precision),
            np.concatenate([*(part.weights for part in parts), np.ones(len(rows))]),
        )

    def weighted_rows(self) -> tuple[Floats, Floats]:
        return self.rows.astype(np.float64, copy=False), self.weights

    @property
    def nbytes(self) -> int:
        return self.rows.nbytes + self.weights.nbytes


class WeightedLikelihoods(Weighted):
    """Rows of likelihoods of three or more classes. No grid works in that many dimensions."""

    precision: ClassVar[Any] = np.float32

    def compressed(self, proportions: Floats, *, bucket: bool) -> Self:
        few = self.rows.shape[1] <= 16
        most, keep = (
            ((1300, 704) if few else (640, 384)) if bucket else ((12_288, 4096) if few else (4096, 2048))
        )
        if len(self.rows) <= most:
            return self
        return type(self)(*coreset(self.rows, self.weights, keep, proportions))


class WeightedValues(Weighted):
    """The observations themselves, as one column."""

    precision: ClassVar[Any] = np.float64

    def compressed(self, proportions: Floats, *, bucket: bool) -> Self:
        most, keep = (300, 200) if bucket else (2000, 2000)
        if len(self.rows) <= most:
            return self
        values, weights = condense(self.rows[:, 0], self.weights, keep)
        return type(self)(values.reshape(-1, 1), weights)
