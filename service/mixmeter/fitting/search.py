"""Finding the best of a mixture likelihood's many maxima, the same way on every run.

Components are added one at a time. Each start carves a stretch of the sample out of a good smaller
mixture: a side, a tail or the middle of a component, or a run of values that it explains badly. Starts
are tried on a coarse summary, and only the best are finished on the points themselves.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mixmeter.arrays import Floats
from mixmeter.compiled import kernel
from mixmeter.fitting.em import Parameters, Rules, expect, log_penalty, maximize
from mixmeter.fitting.laws import EXPONENTIAL, GAMMA, POISSON, base, deviation, distance, has_spread, height
from mixmeter.fitting.newton import CONVERGED, UNRESOLVED, Points, climb
from mixmeter.summaries.points import condense_distinct, distinct, lumpiness

STEPS = 1000
TOLERANCE = 1e-7
THIN = 2.95
"""A component with fewer observations than this rests on one or two."""

_ROUGH = 1e-3
_SEMIFINALISTS = 8
_FINALISTS = 4
_CARVINGS = ((0.0, 0.5), (0.0, 0.12), (0.88, 1.0), (0.3, 0.7))  # stretches of a component, by its mass
_EVERYONE = -1


class Peak(NamedTuple):
    """A local maximum."""

    parameters: Parameters
    value: float
    """The penalized log-likelihood, less `base`."""
    doubt: float
    """How much of `value` may be owed to chance or to rounding. See `_doubt`."""
    steps: int
    converged: bool

    @property
    def merit(self) -> float:
        return self.value - self.doubt


def summarise(law: int, values: Floats, weights: Floats, most: int) -> Points:
    """At most `most` points for distinct values. A gamma's likelihood is smooth in log x, not in x."""
    if law == GAMMA and len(values) > most:
        logs, weights = condense_distinct(*distinct(np.log(values), weights), most)
        values = np.exp(logs)
    values, weights = condense_distinct(values, weights, most)
    gaps = np.diff(values, prepend=-np.inf, append=np.inf)
    # Only real observations have whole weights.
    return Points(values, weights, np.where(weights % 1 == 0, 0, 0.5 * np.minimum(gaps[:-1], gaps[1:])))


@dataclass(frozen=True)
class Landscape:
    """The objective that `rules` set on `points`, for mixtures of up to `components`."""

    points: Points
    rules: Rules
    components: int
    steps: int = STEPS
    wary: bool = True
    """Whether peaks are ranked with their doubt, or by the objective alone."""

    @cached_property
    def n(self) -> float:
        return float(self.points.weights.sum())

    @cached_property
    def coarse(self) -> Points:
        most = 64 + 24 * self.components
        if len(self.points.values) <= most:
            return self.points
        return summarise(self.rules.law, self.points.values, self.points.weights, most)

    def log_likelihood(self, at: Parameters) -> float:
        return self.shares(self.points, at)[1] + self._base

    def shares(self, points: Points, at: Parameters) -> tuple[Floats, float]:
        shares = np.empty((len(points.values), len(at.weights)))
        return shares, expect(points.values, points.weights, at, self.rules.law, shares)

    def is_blurred(self, at: Parameters) -> bool:
        """Whether some component is so narrow, beside the points' grain, that their likelihood may be off."""
        values, weights, grain = self.points
        blur = 0.0
        for mean, spread in zip(at.means, at.spreads, strict=True):
            sd = deviation(self.rules.law, mean, spread)
            near = np.abs(values - mean) < 5 * sd + 2 * grain
            blur += (weights[near] * np.minimum(grain[near] / sd, 1) ** 6).sum()
        return blur > 1e-3

    def survey(self, extra: Parameters | None = None) -> Iterator[list[Peak]]:
        """The best peaks with 1, 2, ... `components` components, best first. `extra` is one more start."""
        peaks = [self.single]
        yield peaks
        for count in range(2, self.components + 1):
            parents = [peak.parameters for peak in peaks[: 2 if count <= 8 else 1]]
            starts = [self._blocks(count)]
            fine_starts: list[Parameters] = []
            for parent in parents:
                starts += self._splits(parent)
                # A bump that chance could explain may be the last component, but is nothing to build on.
                last = count == self.components and parent is parents[0]
                for start in self._additions(parent, least_gain=-1.0 if last else 3.0):
                    (starts if self.points_for(start, 3) is self.coarse else fine_starts).append(start)
            if extra is not None and len(extra.weights) == count:
                fine_starts.append(extra)
            peaks = self.best_of(starts, fine_starts) or [self.stand(_with_twin(peaks[0].parameters))]
            yield peaks

    @cached_property
    def single(self) -> Peak:
        return self.stand(self._blocks(1))._replace(steps=1, converged=True)

    def best_of(self, starts: list[Parameters], fine_starts: Sequence[Parameters] = ()) -> list[Peak]:
        """A race: all starts take a few steps, the better ones go on, and those near the lead finish.

        `fine_starts` have a component that the coarse summary is blind to, and run on the points.
        """
        law, coarse = self.rules.law, self.coarse
        heats = _ranked([self._ascend(coarse, start, 0, 5, _ROUGH) for start in starts], law, _SEMIFINALISTS)
        scouts = [
            p if p.converged else self._ascend(coarse, p.parameters, p.steps, 30, _ROUGH) for p in heats
        ]
        scouts += [self._ascend(self.points, start, 0, 7, _ROUGH) for start in fine_starts]
        peaks: list[Peak | None] = []
        lead = -math.inf
        for peak in _ranked(scouts, law, _FINALISTS):
            if peak.merit > lead - (1 if peak.converged else 1 + 1e-4 * self.n):
                finished = self.finish(peak.parameters, peak.steps)
                lead = max(lead, finished.merit) if finished else lead
                peaks.append(finished)
            else:
                peaks.append(self.stand(peak.parameters)._replace(steps=peak.steps))
        ranked = _ranked(peaks, law, _FINALISTS)
        if ranked and ranked[0].merit > lead:  # the coarse summary had underrated it
            ranked[0] = self.finish(ranked[0].parameters, ranked[0].steps) or ranked[0]
        return ranked

    def finish(self, start: Parameters, taken: int = 0) -> Peak | None:
        """The peak above `start`. None if a component narrows to less than the points resolve."""
        if self.coarse is not self.points and self.points_for(start) is self.coarse:
            rough = self._ascend(self.coarse, start, taken, STEPS, _ROUGH / 100)
            if rough is None:
                return None
            if self.points_for(rough.parameters, 2) is self.coarse:
                start, taken = rough.parameters, rough.steps
        return self._ascend(self.points, start, taken, STEPS, TOLERANCE)

    def points_for(self, at: Parameters, error: float = 0.5) -> Points:
        """The coarse summary if its log-likelihood at `at` is within `error`; otherwise the points."""
        if self.coarse is self.points:
            return self.points
        gap = self.shares(self.coarse, at)[1] - self.shares(self.points, at)[1]
        return self.coarse if abs(gap) < error else self.points

    def stand(self, at: Parameters) -> Peak:
        """`at` as it is, without climbing."""
        value = self.shares(self.points, at)[1] + log_penalty(at, self.rules)
        return Peak(at, value, self._doubt(at), 0, converged=False)

    def _ascend(
        self, points: Points, at: Parameters, taken: int, steps: int, tolerance: float
    ) -> Peak | None:
        if taken >= self.steps:
            return self.stand(at)._replace(steps=taken)
        at, value, more, ending = climb(points, at, self.rules, min(steps, self.steps - taken), tolerance)
        if ending == UNRESOLVED and points is not self.points:
            return self._ascend(self.points, at, taken + more, steps, tolerance)
        if ending == UNRESOLVED or not math.isfinite(value):
            return None
        return Peak(at, value, self._doubt(at), taken + more, ending == CONVERGED)

    def _doubt(self, at: Parameters) -> float:
        return _doubt(self.points, at, self.rules.law, self.n) if self.wary else 0.0

    @cached_property
    def _base(self) -> float:
        return float((self.points.weights * base(self.rules.law, self.points.values)).sum())

    def _blocks(self, count: int) -> Parameters:
        """The sample cut into blocks of equal mass."""
        points = self.points
        edges = np.concatenate(([0], np.cumsum(points.weights)))[:, None]
        cuts = np.linspace(0, self.n, count + 1)
        shares = np.maximum(np.minimum(edges[1:], cuts[1:]) - np.maximum(edges[:-1], cuts[:-1]), 0)
        return maximize(points.values, shares, Parameters(*np.ones((3, count))), self.rules)

    def _splits(self, parent: Parameters) -> Iterator[Parameters]:
        """Starts in which one of the components has become two."""
        blank, shares = _with_twin(parent), self.shares(self.coarse, parent)[0]
        for k, below in enumerate(np.cumsum(shares, axis=0).T):
            if below[-1] > THIN:
                for first, last in np.searchsorted(below, np.multiply(_CARVINGS, below[-1])):
                    yield maximize(
                        self.coarse.values, _carve(shares, k, first, last + 1, 1.0), blank, self.rules
                    )

    def _additions(self, parent: Parameters, least_gain: float) -> Iterator[Parameters]:
        """Starts with a new component beyond the widest gap, or on values that `parent` explains badly."""
        values, weights, _ = self.points
        law, blank, shares = self.rules.law, _with_twin(parent), self.shares(self.points, parent)[0]
        logs = _log_densities(self.points, shares, parent, law) + base(law, values)
        below_gap = (0, int(np.diff(values).argmax()) + 1, 1.0)
        for first, end, part in (below_gap, *_surprises(values, weights, logs, self.n, least_gain)):
            yield maximize(values, _carve(shares, _EVERYONE, first, end, part), blank, self.rules)


def _with_twin(at: Parameters) -> Parameters:
    """The same mixture, with its heaviest component written as two."""
    heaviest = int(at.weights.argmax())
    at = at.take(np.append(np.arange(len(at.weights)), heaviest))
    at.weights[[heaviest, -1]] /= 2
    return at


def _ranked(peaks: list[Peak | None], law: int, most: int) -> list[Peak]:
    """The `most` best, best first, each once."""
    kept: list[Peak] = []
    for peak in sorted(filter(None, peaks), key=lambda peak: -peak.merit):
        if not any(_alike(peak.parameters, other.parameters, law) for other in kept):
            kept.append(peak)
            if len(kept) == most:
                break
    return kept


@kernel
def _alike(one: Parameters, other: Parameters, law: int) -> bool:
    for k in range(len(one.weights)):
        sd, nearest = deviation(law, one.means[k], one.spreads[k]), math.inf
        for j in range(len(one.weights)):
            apart = abs(other.means[j] - one.means[k]) / sd + abs(other.spreads[j] / one.spreads[k] - 1)
            nearest = min(nearest, apart + abs(other.weights[j] / one.weights[k] - 1))
        if nearest > 0.1:
            return False
    return True


@kernel
def _carve(shares: Floats, donor: int, first: int, end: int, part: float) -> Floats:
    """`shares` with one more column, which takes `part` of the rows from `first` up to `end` from `donor`."""
    rows, count = shares.shape
    carved = np.zeros((rows, count + 1))
    for i in range(rows):
        for k in range(count):
            taken = part * shares[i, k] if first <= i < end and donor in (k, _EVERYONE) else 0.0
            carved[i, k] = shares[i, k] - taken
            carved[i, count] += taken
    return carved


@kernel
def _log_densities(points: Points, shares: Floats, at: Parameters, law: int) -> Floats:
    """log h less `base` at each point, from its likeliest component: h = p·f / posterior."""
    tops, logs = np.empty(len(at.weights)), np.empty(len(shares))
    for k in range(len(tops)):
        tops[k] = math.log(at.weights[k]) + height(law, at.spreads[k])[0]
    for i in range(len(logs)):
        k = 0
        for other in range(len(tops)):
            k = other if shares[i, other] > shares[i, k] else k
        own = tops[k] - distance(law, points.values[i], at.means[k], at.spreads[k])
        logs[i] = own - math.log(shares[i, k] / points.weights[i])
    return logs


@kernel
def _surprises(
    values: Floats, weights: Floats, logs: Floats, n: float, least_gain: float
) -> list[tuple[int, int, float]]:
    """Up to three separate runs of points with far more mass than the densities `logs` give them.

    Each is its first point, its end, and the part of its mass that is in excess.

    A run's likelihood ratio is charged log(n / mass) for the number of places where it might have been.
    """
    size = len(values)
    masses, sums = np.zeros(size + 1), np.zeros(size + 1)
    lumps, edges = np.zeros(size + 1), np.empty(size + 1)
    edges[0], edges[size] = 1.5 * values[0] - 0.5 * values[1], 1.5 * values[-1] - 0.5 * values[-2]
    for i in range(size):
        masses[i + 1], sums[i + 1] = masses[i] + weights[i], sums[i] + weights[i] * max(logs[i], -1e4)
        lumps[i + 1] = lumps[i] + lumpiness(weights[i])
        if i:
            edges[i] = 0.5 * (values[i - 1] + values[i])
    runs = [(0, 0, 0.0)]
    for _ in range(3):
        best, found, length = least_gain, (0, 0, 0.0), 1
        while length < size:
            for first in range(0, size - length + 1, max(length // 4, 1)):
                end = first + length
                mass = masses[end] - masses[first]
                # A few condensed points say nothing of how their mass lies.
                usable = mass * mass > 5 * (lumps[end] - lumps[first])
                for taken in runs:
                    usable = usable and (end <= taken[0] or first >= taken[1])
                if usable:
                    excess = math.log(mass / (n * (edges[end] - edges[first])))
                    excess -= (sums[end] - sums[first]) / mass
                    if mass * excess > max(best, 0):
                        gain = mass * (excess - 1 + math.exp(-excess)) - math.log(n / mass)
                        if gain > best:
                            best, found = gain, (first, end, 1 - math.exp(-excess))
            length += (length + 1) // 2
        if found[1] == 0:
            break
        runs.append(found)
    return runs[1:]


@kernel
def _doubt(points: Points, at: Parameters, law: int, n: float) -> float:
    """What a peak must lead by, in log-likelihood, to be preferred to one with only ordinary components.

    A narrow component gains by chance about the log of the number of places where it could have been.
    On rounded data it gains more: its density, summed over the grid, is above 1.
    """
    doubt = typical = 0.0
    for k in range(len(at.weights)):
        typical += at.weights[k] * math.log(at.spreads[k])
    for k in range(len(at.weights)):
        size, sd = n * at.weights[k], deviation(law, at.means[k], at.spreads[k])
        if size < THIN and law != POISSON:
            doubt += 10
        if law == EXPONENTIAL and points.values[0] == 0:
            doubt += size * max(0.0, math.log(points.values[1] / sd))
        if has_spread(law):
            doubt += max(0.0, typical - math.log(10 * at.spreads[k]))
            step = _local_step(points.values, at.means[k])
            if sd < step:
                on_grid = 1 + 2 * (math.exp(-0.5 * (step / sd) ** 2) + math.exp(-2 * (step / sd) ** 2))
                doubt += size * max(0.0, math.log(on_grid * step / (sd * math.sqrt(2 * math.pi))))
    return doubt


@kernel
def _local_step(values: Floats, x: float) -> float:
    """The second least of the six gaps nearest x."""
    above = int(np.searchsorted(values, x))
    least = second = math.inf
    for i in range(max(above - 3, 1), min(above + 4, len(values))):
        gap = values[i] - values[i - 1]
        least, second = min(least, gap), min(second, max(least, gap))
    return second if second < math.inf else least
