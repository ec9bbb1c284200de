"""Averages over independent runs, with their Monte Carlo errors."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from mixmeter.arrays import Floats

Track = Callable[[range, str], Iterable[int]]
"""Passes on the runs of a study with the given title, for a progress bar to count."""


def silently(runs: range, title: str) -> range:
    return runs


@dataclass(frozen=True)
class Measured:
    value: float
    error: float
    """One standard error."""

    def __format__(self, spec: str) -> str:
        return f"{self.value:{spec}} ± {self.error:{spec.lstrip('+')}}"


def mean(runs: Floats) -> Measured:
    return Measured(float(runs.mean()), float(runs.std(ddof=1)) / math.sqrt(len(runs)))


def ratio(above: Floats, below: Floats) -> Measured:
    """Of two means over the same runs, by the delta method."""
    value = float(above.mean() / below.mean())
    return Measured(value, mean((above - value * below) / below.mean()).error)
