"""The share of positives from a test whose sensitivity or specificity was itself counted.

The stream and the two validation counts are three binomials, tied by
rate = p·sensitivity + (1 − p)·(1 − specificity). Intervals invert their exact profile likelihood.
"""

import math

import numpy as np
from scipy.special import ndtri

from mixmeter.arrays import Floats
from mixmeter.compiled import kernel
from mixmeter.inference.answer import Answer, anytime_cutoff
from mixmeter.models.binary_test import BinaryTest


def infer(
    model: BinaryTest, positives: float, negatives: float, prior: Floats, level: float, anytime: bool = True
) -> Answer:
    n = float(positives + negatives)
    if n == 0:
        return Answer.uninformed(prior, anytime=anytime)
    sensitivity, specificity = model.rates
    # How often the test is positive: in the stream, on positive cases, on negative cases.
    rates = np.array([positives / n, sensitivity, 1 - specificity])
    totals = np.array([n, *model.totals])
    gap = sensitivity + specificity - 1
    p = min(max((rates[0] - rates[2]) / gap, 0.0), 1.0)
    error = math.sqrt((np.array([1, p, 1 - p]) ** 2 * rates * (1 - rates) / totals).sum()) / gap

    def intervals(cutoffs: list[float]) -> Floats:
        # Dividing each binomial by a cut-off of its own leaves 1 as the cut-off of their sum.
        low, high = _interval(rates, totals / cutoffs, p)
        return np.array([[low, high], [1 - high, 1 - low]])

    samples = list(zip(rates.tolist(), totals.tolist(), strict=True))
    once = [_cutoff(*sample, level) for sample in samples]
    always = None
    if anytime:
        # Each source of error takes half the risk. Validation is done once, so polling costs it no more.
        counted = [_cutoff(*sample, (1 + level) / 2) for sample in samples[1:]]
        always = intervals([anytime_cutoff(n, (1 + level) / 2), *counted])
    return Answer(np.array([p, 1 - p]), np.array([error, error]), intervals(once), always)


def _cutoff(rate: float, total: float, level: float) -> float:
    """χ²'s quantile, raised where a count is near 0 to the value that makes a binomial's bound exact."""
    usual, exact = float(ndtri((1 + level) / 2)) ** 2, -2 * math.log((1 - level) / 2)
    rarer = total * min(rate, 1 - rate) if total < math.inf else math.inf
    return usual + (exact - usual) * max(0.0, 1 - rarer / 2)


@kernel
def _interval(rates: Floats, totals: Floats, estimate: float) -> tuple[float, float]:
    limit = _deviance(rates, totals, estimate) + 1
    return _end(rates, totals, estimate, 0.0, limit), _end(rates, totals, estimate, 1.0, limit)


@kernel
def _end(rates: Floats, totals: Floats, inside: float, outside: float, limit: float) -> float:
    if _deviance(rates, totals, outside) <= limit:
        return outside
    for _ in range(60):
        middle = (inside + outside) / 2
        if _deviance(rates, totals, middle) <= limit:
            inside = middle
        else:
            outside = middle
        if abs(outside - inside) < 1e-7 * min(middle, 1 - middle):
            break
    return outside


@kernel
def _deviance(rates: Floats, totals: Floats, p: float) -> float:
    """Twice the log-likelihood lost by the best three rates that agree with the share `p`.

    A Lagrange multiplier pulls each rate from its count; bisection finds the pull that closes the gap.
    """
    slopes = (-1.0, p, 1 - p)
    gap = p * rates[1] + (1 - p) * rates[2] - rates[0]
    low, high = -60.0, 60.0  # the log of the pull's size
    for _ in range(36):
        middle = (low + high) / 2
        pull = math.copysign(math.exp(middle), gap)
        left = 0.0
        for s in range(3):
            left += slopes[s] * _pulled(rates[s], pull * slopes[s] / totals[s])
        if left * gap > 0:
            low = middle
        else:
            high = middle
    deviance = 0.0
    for s in range(3):
        if totals[s] < math.inf:
            force = pull * slopes[s] / totals[s]
            deviance += 2 * totals[s] * (_lost(rates[s], force) + _lost(1 - rates[s], -force))
    return deviance


@kernel
def _pulled(rate: float, force: float) -> float:
    """The q in [0, 1] that maximises rate·log q + (1 − rate)·log(1 − q) − force·q."""
    if force < 0:
        rate, force, flipped = 1 - rate, -force, True
    else:
        flipped = False
    q = 2 * rate / (1 + force + math.sqrt((1 - force) ** 2 + 4 * force * (1 - rate)))
    return 1 - q if flipped else q


@kernel
def _lost(rate: float, force: float) -> float:
    return rate * math.log(rate / _pulled(rate, force)) if rate > 0 else 0.0
