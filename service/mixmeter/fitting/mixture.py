"""The default penalized mixture of weighted points: what `fit` and `learned` streams both compute.

    mixture = fit_mixture(values, weights, "normal", 2)
    mixture.parameters, mixture.log_likelihood, mixture.gain, mixture.answer(0.95, anytime=True)

The points are a sample, or what `summaries.points.condense` made of one. For the lognormal, fit the
normal to log x. The same points give the same bits on every run.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mixmeter.arrays import Floats
from mixmeter.errors import InvalidInput
from mixmeter.fitting import intervals, rules
from mixmeter.fitting.em import Parameters
from mixmeter.fitting.laws import LAWS, has_spread
from mixmeter.fitting.search import Landscape, Peak, summarise
from mixmeter.inference.answer import Answer
from mixmeter.summaries.points import distinct

MOST_POINTS = 2048


@dataclass(frozen=True)
class Mixture:
    landscape: Landscape
    peaks: list[Peak]
    """The fit, then its rivals."""
    smaller: Peak | None
    """The best with one component fewer. None if there is only one."""

    @property
    def parameters(self) -> Parameters:
        """By rising mean."""
        return self.peaks[0].parameters

    @cached_property
    def log_likelihood(self) -> float:
        return self.landscape.log_likelihood(self.parameters)

    @property
    def bic(self) -> float:
        free = self._per_component * len(self.parameters.weights) - 1
        return free * math.log(self.landscape.n) - 2 * self.log_likelihood

    @cached_property
    def gain(self) -> float:
        """The lead in log-likelihood over one component fewer, less what chance and rounding explain."""
        if self.smaller is None:
            return math.inf
        return max(self.peaks[0].merit - self.smaller.merit, 0.0)

    @property
    def all_seen(self) -> bool:
        """Whether the data show every component: BIC prefers this mixture to one with a component fewer."""
        return 2 * self.gain > self._per_component * math.log(self.landscape.n)

    @cached_property
    def covariances(self) -> Floats:
        return intervals.covariances(self.landscape, self.parameters)

    @cached_property
    def standard_errors(self) -> Parameters:
        """NaN for a parameter at a bound, and for all where the likelihood is flat."""
        return intervals.standard_errors(self.parameters, self.landscape.rules.law, self.covariances)

    def answer(self, level: float = 0.95, *, anytime: bool = False) -> Answer:
        """The weights, with intervals that include the components' uncertainty."""
        errors = self.standard_errors.weights
        return intervals.answer(self.landscape, self.peaks, errors, self.gain, level, anytime=anytime)

    def by_rising_mean(self) -> "Mixture":
        best = self.peaks[0]
        best = best._replace(
            parameters=best.parameters.take(np.argsort(best.parameters.means, kind="stable"))
        )
        return Mixture(self.landscape, [best, *self.peaks[1:]], self.smaller)

    @property
    def _per_component(self) -> int:
        return 3 if has_spread(self.landscape.rules.law) else 2


def fit_mixture(
    values: Floats,
    weights: Floats | None,
    family: str,
    components: int,
    *,
    start: Parameters | None = None,
    known: Parameters | None = None,
) -> Mixture:
    """Fit `components` of `family`. Raises `InvalidInput` if there are fewer distinct values than that.

    `start` is tried beside the search's own starts. `known` is the landscape's.
    """
    landscape = replace(default_landscape(LAWS[family], values, weights, components), known=known)
    return list(ladder(landscape, start))[-1]


def default_landscape(
    law: int, values: Floats, weights: Floats | None, components: int, most: int = MOST_POINTS
) -> Landscape:
    is_condensed = weights is not None and bool((weights % 1).any())
    values, weights = distinct(values, weights)
    if len(values) < 2:
        raise InvalidInput("the data have no spread: every value is the same")
    if len(values) < components:
        raise InvalidInput(f"{len(values)} distinct values cannot show {components} components")
    # The gaps between condensed points are far wider than the data's rounding.
    step = rules.rounding_step(law, values) / (1000 if is_condensed else 1)
    points = summarise(law, values, weights, most)
    return Landscape(points, rules.default(law, points.values, float(weights.sum()), step), components)


def ladder(landscape: Landscape, start: Parameters | None = None) -> Iterator[Mixture]:
    """The best mixtures of 1, 2, ... components."""
    smaller = None
    for peaks in landscape.survey(start):
        yield Mixture(landscape, peaks, smaller).by_rising_mean()
        smaller = peaks[0]
