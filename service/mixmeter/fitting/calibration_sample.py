"""What a calibrated model keeps of its sample: a bounded number of weighted rows, and cell counts."""

from typing import Any

import numpy as np
from scipy.optimize import nnls

from mixmeter.arrays import Floats, Ints
from mixmeter.models.calibrated import MAX_LOG_RATIO, most_rows

ANCHORS = 24
"""How many sets of class weights the kept rows must agree with the whole sample at."""


def keep_rows(log_likelihoods: Floats, rng: np.random.Generator) -> dict[str, Any]:
    """One class's rows as the model stores them, with what they are worth as a sample."""
    n, classes = log_likelihoods.shape
    logs = np.maximum(log_likelihoods - log_likelihoods.max(axis=1, keepdims=True), -MAX_LOG_RATIO)
    logs = logs.round(3 if n < 10_000 else 5)  # far finer than the sample's own error
    weights: Floats = np.ones(n)
    size = float(n)
    if n > most_rows(classes):
        kept, weights, error = _thin(np.exp(logs), rng)
        logs, size = logs[kept], 1 / (1 / n + error)
    logs, repeats = np.unique(logs, axis=0, return_inverse=True)
    return {
        "size": round(max(size, 1.0), 1),
        "log_likelihoods": logs.tolist(),
        "weights": [float(f"{weight:.6g}") for weight in np.bincount(repeats, weights)],
    }


def _thin(rows: Floats, rng: np.random.Generator) -> tuple[Ints, Floats, float]:
    """Rows to keep, their weights, and the squared error that this adds to a mean, over the variance.

    Unusual rows are the likelier to be kept. Weights are then tilted until the posteriors' means and
    squares match the whole sample's at the anchors. Anchors that took no part measure what is left.
    """
    n, classes = rows.shape
    spreads = np.tile(np.linspace(0, 3, ANCHORS), 2)[:, None]
    anchors = np.exp(spreads * rng.standard_normal((2 * ANCHORS, classes)))
    inverse = 1 / (rows @ anchors.T)
    means, squares = anchors * (inverse.T @ rows) / n, anchors**2 * ((inverse**2).T @ rows**2) / n
    variances = np.maximum(squares - means**2, 0) + 1 / n

    distances = (inverse**2 * (rows**2 @ (anchors**2).T) - 2 * inverse * (rows @ (anchors * means).T)).mean(
        axis=1
    )
    oddness = np.sqrt(np.maximum(distances + (means**2).sum(axis=1).mean(), 1e-12))
    chances = oddness / oddness.sum() * 0.8 + 0.2 / n
    order = np.lexsort((oddness, (rows - means[0]).argmax(axis=1)))
    count = most_rows(classes)
    drawn = order[np.searchsorted(np.cumsum(chances[order]), (np.arange(count) + 0.5) / count)]
    kept, times = np.unique(drawn, return_counts=True)
    start = times / (count * chances[kept])

    posteriors = rows[kept, None, :] * anchors * inverse[kept, :, None]
    scales = np.sqrt(variances[:ANCHORS] + variances[:ANCHORS].mean(axis=1, keepdims=True))
    gaps = np.hstack(
        [(posteriors - means)[:, :ANCHORS] / scales, 0.1 * (posteriors**2 - squares)[:, :ANCHORS] / scales]
    )
    ridge = 0.02 / np.sqrt(start * n)
    system = np.vstack([gaps.reshape(len(kept), -1).T, np.full(len(kept), 100 / n)])
    system[:-1] /= n
    target = np.concatenate([np.zeros(len(system) - 1), [100], ridge * start])
    weights = nnls(np.vstack([system, np.diag(ridge)]), target, maxiter=30 * len(kept))[0]

    errors = np.tensordot(weights / weights.sum(), posteriors, 1) - means
    error = ((errors**2).sum(axis=1) / variances.sum(axis=1))[ANCHORS:].mean()
    used = weights > 1e-6
    return kept[used], weights[used], float(error)


def choose_edges(shown: Floats, labels: Ints, classes: int) -> list[list[float]]:
    """Cells for `misfit`, finest where a class is thin: that is where an unknown class shows."""
    if shown.shape[1] > 1:
        best, top = shown.argmax(axis=1), shown.max(axis=1)
        return [_cuts(top[best == k], [0.02, 0.08, 0.25, 0.6]).tolist() for k in range(classes)]
    score = shown[:, 0]
    steps = [0.01, 0.04, 0.15, 0.5, 0.85, 0.96, 0.99]
    cuts = [_cuts(score[labels == k], steps) for k in range(classes)]
    ends = [score.min(), np.nextafter(score.max(), np.inf)]
    return [np.unique(np.concatenate([*cuts, ends])).tolist()]


def _cuts(scores: Floats, steps: list[float]) -> Floats:
    return np.unique(np.quantile(scores, steps, method="nearest")) if len(scores) else scores
