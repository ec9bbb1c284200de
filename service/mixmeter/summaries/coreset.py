"""Fewer weighted rows of likelihoods with nearly the same log-likelihood function.

The estimate is fixed by the sums of the posteriors. So rows are sampled, sparing those that many sums
rest on, and their weights are then tilted until the sums match at a spread of anchor proportions.
Sums are smooth in the proportions, so they nearly match between the anchors too.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from mixmeter.arrays import Array, Floats
from mixmeter.compiled import one_thread

ROWS_PER_SUM = 5
MOST_SUMS = 400


def coreset(rows: Array, weights: Floats, keep: int, proportions: Floats) -> tuple[Array, Floats]:
    """At most `keep` of the rows, reweighted. The same input always gives the same output."""
    with one_thread():
        rows, weights = _without_repeats(rows, weights)
        if len(rows) <= keep:
            return rows, weights
        likelihoods = rows.astype(np.float64)
        likelihoods[likelihoods < 1e-20] = 0  # products of these would be denormal, and slow
        count = max(3, min(MOST_SUMS, keep // ROWS_PER_SUM) // rows.shape[1])
        anchors = _anchors(likelihoods, weights, proportions, count)
        inverse = 1 / (likelihoods @ anchors.T)  # a posterior is anchor × likelihood × this
        sums = (inverse * weights[:, None]).T @ likelihoods

        chances = _chances(likelihoods, weights, anchors, inverse, sums, keep)
        chosen = _systematic_sample(likelihoods * anchors[0], chances, weights.sum())
        features = (inverse[chosen, :, None] * likelihoods[chosen, None, :]).reshape(len(chosen), -1)
        tilted = _tilt(features, weights[chosen] / chances[chosen], sums.ravel())
        return rows[chosen], tilted * (weights.sum() / tilted.sum())


def _without_repeats(rows: Array, weights: Floats) -> tuple[Array, Floats]:
    """Counts, categories and certain classes repeat a few rows, which can then be kept exactly."""
    keys = rows @ np.sqrt(np.arange(rows.shape[1]) + np.pi)
    _, first, index = np.unique(keys, return_index=True, return_inverse=True)
    return rows[first], np.bincount(index, weights)


def _anchors(likelihoods: Floats, weights: Floats, proportions: Floats, count: int) -> Floats:
    """These rows' own estimate, the stream's, points near the first, and points all over the simplex."""
    size = len(proportions)
    floor = 1 / (weights.sum() + size)
    own = stream = proportions + floor
    for _ in range(6):
        own = own * ((weights / (likelihoods @ own)) @ likelihoods) / weights.sum() + floor
    noise = np.random.default_rng(0).normal(size=(count, size))
    near = own * np.exp(0.4 * noise[: count // 3])
    anchors = np.vstack((own, stream, np.ones(size), near, np.exp(0.8 * noise[count // 3 :])))[:count]
    normalised: Floats = anchors / anchors.sum(axis=1, keepdims=True)
    return normalised


def _chances(
    likelihoods: Floats, weights: Floats, anchors: Floats, inverse: Floats, sums: Floats, keep: int
) -> Floats:
    """Each row's chance of being kept: by its weight, and by its part in the sum of any one class."""
    parts = np.einsum("ia,ia->i", likelihoods @ (1 / (sums + 1 / anchors)).T, inverse)
    size = weights * np.sqrt(parts / (parts @ weights) + 1 / weights.sum())
    falling = np.sort(size)[::-1]
    # The largest are kept for certain, and the others share the places that are left.
    thresholds = np.cumsum(falling[::-1])[::-1][: keep - 1] / np.arange(keep - 1, 0, -1)
    chances: Floats = np.minimum(1, size / thresholds.min())
    return chances


def _systematic_sample(joint: Floats, chances: Floats, seed: float) -> Array:
    """Evenly along rows sorted by their two likeliest classes, so that like rows stand in for each other."""
    every = np.arange(len(joint))
    first = joint.argmax(axis=1)
    top = joint[every, first]
    joint[every, first] = 0
    second = joint.argmax(axis=1)
    order = np.argsort(first * joint.shape[1] + second + joint[every, second] / top, kind="stable")
    start = np.random.default_rng(round(seed)).random()
    return order[np.diff(np.floor(start + np.cumsum(chances[order])), prepend=0) > 0]


def _tilt(features: Floats, weights: Floats, sums: Floats) -> Floats:
    """The weights nearest to these, and positive, under which the features have the given sums."""
    scaled = features * np.sqrt(weights)[:, None]
    gram = scaled.T @ scaled
    gram[np.diag_indices_from(gram)] += 1e-7 * gram.diagonal() + 1e-9 * weights.sum()
    factor = cho_factor(gram, check_finite=False)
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
