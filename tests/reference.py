"""Slow, obvious versions of the papers' algorithms, to check the fast ones against."""

import numpy as np
from scipy import optimize


def normals(*means):
    components = [{"name": f"k{k}", "family": "normal", "mean": m, "sd": 1} for k, m in enumerate(means)]
    return {"type": "densities", "components": components}


def draw(means, shares, n, seed):
    rng = np.random.default_rng(seed)
    return rng.choice(means, n, p=shares) + rng.normal(size=n)


def densities(x, means):
    logs = -0.5 * (np.asarray(x)[:, None] - np.asarray(means)) ** 2
    return np.exp(logs - logs.max(axis=1, keepdims=True))


def shares(estimate):
    return np.array([share.estimate for share in estimate.proportions.values()])


def titterington(f, prior, weight):
    p = np.array(prior, float)
    for m, row in enumerate(f):
        p += (p * row / (p @ row) - p) / (m + 1 + weight)
    return p


def one_step_sem(f, weight, runs, rng):
    """The final proportions of `runs` independent chains."""
    p = np.full((runs, f.shape[1]), 1 / f.shape[1])
    for m, row in enumerate(f):
        z = rng.multinomial(1, p * row / (p @ row)[:, None])
        p += (z - p) / (m + 1 + weight)
    return p


def global_sem(f, weight, runs, rng, steps):
    """Likewise, from only the last `steps` steps: the chain has forgotten its start by then."""
    size = f.shape[1]
    p = np.tile(maximum(f[:-steps]) * 0.999 + 0.001 / size, (runs, 1))
    for n in range(len(f) - steps + 1, len(f) + 1):
        mark, reached, below = rng.random((runs, n)) * (p @ f[:n].T), 0, [np.full(runs, n)]
        for k in range(size - 1):
            reached = reached + p[:, k, None] * f[:n, k]
            below.append((reached < mark).sum(axis=1))
        p = (-np.diff([*below, np.zeros(runs)], axis=0).T + weight / size) / (n + weight)
    return p


def maximum(f):
    """The maximum-likelihood proportions: by bisection for two classes, and by EM for more."""
    if f.shape[1] == 2:

        def score(p):
            return ((f[:, 0] - f[:, 1]) / (p * f[:, 0] + (1 - p) * f[:, 1])).sum()

        edge = 1e-13
        p = (
            0
            if score(edge) <= 0
            else 1
            if score(1 - edge) >= 0
            else optimize.brentq(score, edge, 1 - edge, xtol=1e-15)
        )
        return np.array([p, 1 - p], float)
    p = np.full(f.shape[1], 1 / f.shape[1])
    for _ in range(20_000):
        p, before = p * (f.T @ (1 / (f @ p))) / len(f), p
        if np.abs(p - before).max() < 1e-10:
            break
    return p


def standard_errors(f, p):
    scores = (f[:, :-1] - f[:, -1:]) / (f @ p)[:, None]
    covariance = np.linalg.inv(scores.T @ scores)
    return np.sqrt(np.append(covariance.diagonal(), covariance.sum()))


def profile(f, k, share):
    """The highest log-likelihood with class k at `share`, by EM over the others."""
    p = np.full(f.shape[1], (1 - share) / (f.shape[1] - 1))
    for _ in range(3000):
        p[k] = share
        p = p * (f.T @ (1 / (f @ p)))
        p[k] = 0
        p *= (1 - share) / p.sum()
    p[k] = share
    return np.log(f @ p).sum()
