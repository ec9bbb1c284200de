"""Batch fits of overlapping normal components, beside scikit-learn's GaussianMixture."""

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import optimize, special
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from benchmarks.harness import Options, Row, seconds
from mixmeter import fit
from mixmeter.arrays import Floats

MIXTURES = {
    2: ([0.35, 0.65], [0, 1.5], [1, 1]),
    5: ([0.15, 0.25, 0.2, 0.25, 0.15], [0, 2.2, 4.4, 6.6, 8.8], [1, 0.8, 1.2, 0.9, 1]),
}


def run(options: Options) -> Iterator[Row]:
    warnings.simplefilter("ignore", ConvergenceWarning)
    rng, n = np.random.default_rng(0), 20_000 if options.quick else 1_000_000
    for count, truth in MIXTURES.items():
        weights, means, sds = np.array(truth)
        labels = rng.choice(count, n, p=weights)
        x = rng.normal(means[labels], sds[labels])
        what = f"{count} components, n = {n:,}"

        peer = GaussianMixture(count, random_state=0)
        ours, theirs = seconds(partial(fit, x, count)), seconds(partial(peer.fit, x[:, None]), 1)
        yield Row(
            what, ours * 1e3, "ms", f"scikit-learn {theirs * 1e3:,.0f} ms: {theirs / ours:.0f}× (target 20×)"
        )
        yield Row(f"{what}, from a list", seconds(partial(fit, x.tolist(), count)) * 1e3, "ms")

        result = fit(x, count)
        found = np.array(
            [(result.proportions[c["name"]].estimate, c["mean"], c["sd"]) for c in result.model["components"]]
        ).T
        reached = _log_likelihood(x, found)
        top = max(_log_likelihood(x, _climbed(x, start)) for start in (np.array(truth), found))
        note = f"scikit-learn {top - peer.score(x[:, None]) * n:,.1f} (target 0.5)"
        yield Row(
            f"{what}: below SciPy's maximum by", round(max(top - reached, 0), 3), "in log-likelihood", note
        )

        samples = np.split(x[:10_000], 10)
        peer = GaussianMixture(count, n_init=10, random_state=0)
        ours = np.mean([seconds(partial(fit, sample, count), 3) for sample in samples])
        theirs = np.mean([seconds(partial(peer.fit, sample[:, None]), 3) for sample in samples])
        note = f"scikit-learn with n_init=10 {theirs * 1e3:.1f} ms: {theirs / ours:.1f}× (target 1×)"
        yield Row(f"{count} components, n = 1,000", float(ours * 1e3), "ms", note)


def _terms(x: Floats, mixture: Floats) -> tuple[Floats, Floats]:
    weights, means, sds = mixture[:, :, None]
    z = (x - means) / sds
    return z, np.log(weights / sds) - (z * z + np.log(2 * np.pi)) / 2


def _log_likelihood(x: Floats, mixture: Floats) -> float:
    return float(special.logsumexp(_terms(x, mixture)[1], axis=0).sum())


def _climbed(x: Floats, start: Floats) -> Floats:
    """The maximum above `start` by BFGS on 20,000 equal bins, sharing no code with the product."""
    counts, edges = np.histogram(x, 20_000)
    centres = np.histogram(x, edges, weights=x)[0][counts > 0] / counts[counts > 0]
    counts = counts[counts > 0]

    def unpack(flat: Floats) -> Floats:
        logits, means, log_sds = flat.reshape(3, -1)
        return np.array([special.softmax(logits), means, np.exp(log_sds)])

    def loss(flat: Floats) -> tuple[float, Floats]:
        mixture = unpack(flat)
        z, logs = _terms(centres, mixture)
        density = special.logsumexp(logs, axis=0)
        shares = counts * np.exp(logs - density)
        slopes = (
            shares.sum(1) - len(x) * mixture[0],
            (shares * z).sum(1) / mixture[2],
            (shares * (z * z - 1)).sum(1),
        )
        return -float(counts @ density), -np.concatenate(slopes)

    flat = np.concatenate([np.log(start[0]), start[1], np.log(start[2])])
    return unpack(optimize.minimize(loss, flat, jac=True, method="BFGS").x)
