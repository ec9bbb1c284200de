"""Proportions from a classifier's scores, corrected by its calibration sample.

The map from scores to likelihoods is not trusted. For any function g of the scores,
mean over the stream of g = Σ p_k · mean over class k of g, and the sample gives the means by class. So
solving for p is right even where the map is wrong; a good map only makes g, its posterior, precise.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls
from scipy.special import ndtri

from mixmeter.arrays import Floats
from mixmeter.compiled import kernel
from mixmeter.inference.answer import Answer, anytime_cutoff
from mixmeter.models.calibrated import Calibrated, Sample
from mixmeter.summaries.evidence import Evidence

ROWS_BEHIND = 4.0


class Votes(NamedTuple):
    """Each observation's vote for a class averages 1 over that class and 0 over every other."""

    means: Floats
    """Over the stream: unbiased estimates of the proportions, which may lie outside [0, 1]."""
    variances: Floats
    """Of the vote for class j (columns) among the rows of class k (rows)."""
    lowest: Floats
    highest: Floats


def infer(model: Calibrated, evidence: Evidence, prior: Floats, level: float, anytime: bool = True) -> Answer:
    n = evidence.n
    if n == 0:
        return Answer.uninformed(prior, anytime=anytime)
    sample = model.labelled
    p = np.full(len(prior), 1 / len(prior))
    for _ in range(2):
        q = (n * p + 1) / (n + len(p))
        emphasis = q / n + q * q / sample.sizes
        emphasis = emphasis / emphasis.sum() + ROWS_BEHIND / sample.sizes
        g = Evidence(sample.likelihoods, sample.weights).posteriors(emphasis)
        starts = np.searchsorted(sample.labels, np.arange(len(p)))
        means = np.add.reduceat(g * sample.weights[:, None], starts)
        seen = evidence.weights @ evidence.posteriors(emphasis) / n
        scale = 1 / np.sqrt(p @ means + 1e-3)
        p = nnls(np.vstack([means.T * scale[:, None], np.full(len(p), 100)]), np.r_[seen * scale, 100])[0]
        p /= p.sum()
    inverse = np.linalg.pinv(means)
    h = g @ inverse
    variances = np.add.reduceat((h - (means @ inverse)[sample.labels]) ** 2 * sample.weights[:, None], starts)
    votes = Votes(seen @ inverse, variances, h.min(axis=0), h.max(axis=0))
    errors = np.sqrt((p / n + p * p / sample.sizes) @ variances + p * (1 - p) / n)
    once = float(ndtri((1 + level) / 2)) ** 2
    always = None
    if anytime:
        counted = float(ndtri((3 + level) / 4)) ** 2
        always = _intervals(votes, p, n, sample.sizes, max(anytime_cutoff(n, level), once), counted)
    return Answer(p, errors, _intervals(votes, p, n, sample.sizes, once, once), always)


@kernel
def _intervals(
    votes: Votes, p: Floats, n: float, sizes: Floats, for_stream: float, for_sample: float
) -> Floats:
    """For each class, the shares that a score test does not reject, given a χ² cut-off for each source of error."""
    intervals = np.empty((len(p), 2))
    for j in range(len(p)):
        for side in range(2):
            inside, outside = min(max(votes.means[j], 0.0), 1.0), float(side)
            if _rejects(votes, p, n, sizes, for_stream, for_sample, j, outside):
                for _ in range(36):
                    middle = (inside + outside) / 2
                    if _rejects(votes, p, n, sizes, for_stream, for_sample, j, middle):
                        outside = middle
                    else:
                        inside = middle
            intervals[j, side] = max(outside, p[j]) if side else min(outside, p[j])
    return intervals


@kernel
def _rejects(
    votes: Votes,
    p: Floats,
    n: float,
    sizes: Floats,
    for_stream: float,
    for_sample: float,
    j: int,
    share: float,
) -> bool:
    """Test that class j has this share, with the variance taken there and the other classes in proportion.

    Rare errors make counts skewed, and a sample may have missed them altogether. As in Wilson's interval,
    the variance therefore grows with the distance, by what one more extreme row would add.
    """
    mean = votes.means[j]
    extreme = votes.highest[j] if share < mean else votes.lowest[j]
    in_stream, in_sample, step = share * (1 - share) / n, 0.0, 0.0
    for k in range(len(p)):
        part = share if k == j else (1 - share) * (p[k] + 1e-9) / (1 - p[j] + 1e-9 * (len(p) - 1))
        in_stream += part * votes.variances[k, j] / n
        in_sample += part * part * votes.variances[k, j] / sizes[k]
        step = max(step, part * (extreme - (k == j)) * (1 if share < mean else -1) / sizes[k])
    nearest = min(max(mean, 0.0), 1.0)
    distance = abs(share - nearest)
    in_stream += distance * abs(extreme - share) / (4 * n)
    in_sample += distance * step
    return (mean - share) ** 2 - (mean - nearest) ** 2 > for_stream * in_stream + for_sample * in_sample
