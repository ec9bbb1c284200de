"""Intervals by inverting the likelihood ratio, class by class, with the other shares profiled out."""

import math
from typing import NamedTuple

import numpy as np

from mixmeter.arrays import Floats
from mixmeter.compiled import kernel
from mixmeter.inference.simplex import best_of_quadratic, climb, log_likelihood, mixture

FRESH_CURVATURE = 200_000
"""Up to this many rows × classes², a profile recomputes the information as it goes."""


class Peak(NamedTuple):
    """The log-likelihood at its maximum, and what it was computed from."""

    columns: Floats
    weights: Floats
    proportions: Floats
    value: float
    slopes: Floats
    information: Floats


@kernel
def intervals(peak: Peak, drops: Floats, guesses: Floats) -> Floats:
    """Per class and side, where the profile has fallen by `drops`. `guesses` are distances to try first."""
    ends = np.empty(drops.shape)
    for k in range(len(drops)):
        for side in range(2):
            ends[k, side] = _end(peak, k, float(side), drops[k, side], guesses[k, side])
    return ends


@kernel
def _end(peak: Peak, k: int, limit: float, wanted: float, guess: float) -> float:
    """Walk from the estimate toward `limit`, 0 or 1. The drop is nearly a power of the distance."""
    start = peak.proportions[k]
    room, direction = abs(limit - start), 2 * limit - 1
    if room < 1e-15:
        return limit
    inside, outside = 0.0, math.inf
    distance = guess if 0 < guess < room else room
    power, last_distance, last_drop = 2.0 if 0 < start < 1 else 1.0, 0.0, 0.0
    for _ in range(50):
        drop = peak.value - _profile(peak, k, limit if distance == room else start + direction * distance)
        if drop <= wanted and distance == room:
            return limit
        inside, outside = (distance, outside) if drop <= wanted else (inside, distance)
        if 0 < last_drop < math.inf and 0 < drop < math.inf:
            power = min(max(math.log(drop / last_drop) / math.log(distance / last_distance), 1.0), 50.0)
        last_distance, last_drop = distance, drop
        distance = min(room, distance * (wanted / max(drop, 1e-12)) ** (1 / power))
        if abs(drop / wanted - 1) < 0.02:
            break
        if not inside < distance < outside:
            distance = (inside + min(outside, room)) / 2
        if outside - inside < 1e-4 * inside:
            break
    return min(1.0, max(0.0, start + direction * distance))


@kernel
def _profile(peak: Peak, k: int, share: float) -> float:
    """The highest log-likelihood with class k at `share`."""
    columns, weights, estimate = peak.columns, peak.weights, peak.proportions
    size = len(estimate)
    scaled, rest = np.empty(size), 0.0
    for j in range(size):
        rest += estimate[j] if j != k else 0.0
    for j in range(size):
        scaled[j] = (1 - share) * (estimate[j] / rest if rest > 0 else 1 / (size - 1))
    scaled[k] = share
    if size == 2 or share == 1:
        return log_likelihood(mixture(columns, scaled), weights)

    p = scaled.copy()
    foreseen = best_of_quadratic(estimate, peak.slopes, peak.information, k, p)
    value = log_likelihood(mixture(columns, p), weights)
    fresh = columns.size * size <= FRESH_CURVATURE
    if abs(value - peak.value - foreseen) < (0.02 if fresh else 0.1) * abs(foreseen):
        return value
    if not value > peak.value + 2 * foreseen:  # it starved a class that some row needs
        for j in range(size):
            p[j] = 0.8 * p[j] + 0.2 * scaled[j] + 1e-12 * (j != k)
        if log_likelihood(mixture(columns, p), weights) == -math.inf:
            return -math.inf
    curvature = np.empty((0, 0)) if fresh else peak.information
    return max(value, climb(columns, weights, p, k, curvature, 20 if fresh else 3, 0.05))
