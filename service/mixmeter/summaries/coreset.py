"""Fewer weighted rows of likelihoods with nearly the same log-likelihood function.

The estimate is fixed by the sums of the posteriors. So rows are sampled, sparing those of high
leverage, and their weights are then tilted until those sums match at a spread of anchor proportions,
and the posteriors' cross-products at one. Sums are smooth in the proportions, so they nearly match
between the anchors too.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular

from mixmeter.arrays import Array, Floats
from mixmeter.compiled import one_thread

ROWS_PER_SUM = 4
MOST_SUMS = 440
PROBES = 12
"""Leverage is estimated from this many random directions."""


def coreset(rows: Array, weights: Floats, keep: int, proportions: Floats) -> tuple[Array, Floats]:
    """At most `keep` of the rows, reweighted. The same input always gives the same output."""
    with one_thread():
        rows, weights = _without_repeats(rows, weights)
        if len(rows) <= keep:
            return rows, weights
        rng = np.random.default_rng(round(weights.sum()))
        features = _Features.of(rows, weights, proportions, min(MOST_SUMS, keep // ROWS_PER_SUM))
        order = features.order()

        # A small pilot sample shows which rows the others cannot stand in for.
        pilot, pilot_weights = _sample(order, weights, weights, min(keep, 3 * features.count), rng)
        factor = _gram_factor(features.of_rows(pilot), pilot_weights, 1e-5)
        probes = solve_triangular(factor, rng.normal(size=(features.count, PROBES)), check_finite=False)
        leverage = weights * (features.times(probes) ** 2).mean(axis=1)

        claims = np.sqrt(weights * (leverage / np.median(leverage / weights) + weights))
        chosen, start = _sample(order, weights, claims, keep, rng)
        tilted = _tilt(features.of_rows(chosen), start, features.sums(weights))
        return rows[chosen], tilted * (weights.sum() / tilted.sum())


@dataclass(frozen=True)
class _Features:
    """What must be matched: every product of a row's `left` and `right`, too many to write out."""

    left: Floats
    """The posteriors at the first anchor."""
    right: Floats
    """What turns those into the posteriors at each anchor, and into their cross-products."""

    @classmethod
    def of(cls, rows: Array, weights: Floats, proportions: Floats, most: int) -> "_Features":
        likelihoods = np.where(rows < 1e-20, 0, rows).astype(np.float64)  # denormal products are slow
        size = len(proportions)
        room = max(3, most // size)
        crossed = size if room >= size + 4 else 0
        anchors = _anchors(likelihoods, weights, proportions, room - crossed)
        mixtures = likelihoods @ anchors.T
        left = likelihoods * anchors[0] / mixtures[:, :1]
        return cls(left, np.hstack((mixtures[:, :1] / mixtures, left[:, : max(0, crossed - 1)])))

    @property
    def count(self) -> int:
        return len(self.left.T) * len(self.right.T)

    def of_rows(self, index: Array) -> Floats:
        return (self.right[index, :, None] * self.left[index, None, :]).reshape(len(index), -1)

    def sums(self, weights: Floats) -> Floats:
        return ((self.right * weights[:, None]).T @ self.left).ravel()

    def times(self, matrix: Floats) -> Any:
        partial = self.right @ matrix.reshape(self.right.shape[1], -1)
        return np.einsum("ik,ikj->ij", self.left, partial.reshape(*self.left.shape, -1))

    def order(self) -> Array:
        """By the two likeliest classes and the odds between them, so that like rows are neighbours."""
        every, posteriors = np.arange(len(self.left)), self.left.copy()
        first = posteriors.argmax(axis=1)
        top = posteriors[every, first]
        posteriors[every, first] = 0
        second = posteriors.argmax(axis=1)
        return np.argsort(
            first * posteriors.shape[1] + second + posteriors[every, second] / top, kind="stable"
        )


def _without_repeats(rows: Array, weights: Floats) -> tuple[Array, Floats]:
    """Counts, categories and certain classes repeat a few rows, which can then be kept exactly."""
    keys = rows @ np.sqrt(np.arange(rows.shape[1]) + np.pi)
    _, first, index = np.unique(keys, return_index=True, return_inverse=True)
    return rows[first], np.bincount(index, weights).astype(np.float64)


def _anchors(likelihoods: Floats, weights: Floats, proportions: Floats, count: int) -> Floats:
    """These rows' own estimate, the stream's, equal shares, and points around the first and the last."""
    size = len(proportions)
    floor = 1 / (weights.sum() + size)
    own = stream = proportions + floor
    for _ in range(6):
        own = own * ((weights / (likelihoods @ own)) @ likelihoods) / weights.sum() + floor
    noise = np.random.default_rng(0).normal(size=(count, size))
    near = own * np.exp(0.4 * noise[: count // 4])
    anchors = np.vstack((own, stream, np.ones(size), near, np.exp(0.7 * noise[count // 4 :])))[:count]
    normalised: Floats = anchors / anchors.sum(axis=1, keepdims=True)
    return normalised


def _sample(
    order: Array, weights: Floats, claims: Floats, keep: int, rng: np.random.Generator
) -> tuple[Array, Floats]:
    """Rows taken evenly along `order`, with chances in proportion to `claims`, and unbiased weights."""
    # The largest claims are met for certain, and the others share the places that are left.
    thresholds = np.cumsum(np.sort(claims))[::-1][: keep - 1] / np.arange(keep - 1, 0, -1)
    chances = np.minimum(1, claims / thresholds.min())
    chosen = order[np.diff(np.floor(rng.random() + np.cumsum(chances[order])), prepend=0) > 0]
    return chosen, weights[chosen] / chances[chosen]


def _gram_factor(features: Floats, weights: Floats, ridge: float) -> Floats:
    scaled = features * np.sqrt(weights)[:, None]
    gram = scaled.T @ scaled
    gram[np.diag_indices_from(gram)] += ridge * gram.diagonal() + 1e-12
    return np.asarray(cholesky(gram, check_finite=False), np.float64)


def _tilt(features: Floats, weights: Floats, sums: Floats) -> Floats:
    """The weights nearest to these, and positive, under which the features have the given sums."""
    factor = _gram_factor(features, weights, 1e-7), False
    gap = sums - weights @ features
    step = cho_solve(factor, gap, check_finite=False)
    error, length = gap @ step, 1.0
    for _ in range(12):
        trial = weights * np.clip(1 + length * (features @ step), 0.25, 4)
        gap = sums - trial @ features
        next_step = cho_solve(factor, gap, check_finite=False)
        if gap @ next_step < error:
            weights, step, error = trial, next_step, gap @ next_step
            length = 1.0
        else:
            length /= 3
        if error < 1e-4:  # the squared error in standard errors, summed over all directions
            break
    return weights
