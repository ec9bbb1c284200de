"""Samples with known fits, and a fit's likelihood by SciPy."""

import numpy as np
from scipy import special, stats

LOG_DENSITIES = {
    "normal": lambda x, mean, sd: stats.norm.logpdf(x, mean, sd),
    "lognormal": lambda x, meanlog, sdlog: stats.lognorm.logpdf(x, sdlog, scale=np.exp(meanlog)),
    "exponential": lambda x, rate: stats.expon.logpdf(x, scale=1 / rate),
    "gamma": lambda x, shape, rate: stats.gamma.logpdf(x, shape, scale=1 / rate),
    "poisson": lambda x, mean: stats.poisson.logpmf(x, mean),
}


def quantiles(*groups):
    """For each (n, mean, sd), the n evenly spaced quantiles of that normal."""
    return np.concatenate([stats.norm.ppf((np.arange(n) + 0.5) / n, mean, sd) for n, mean, sd in groups])


def normals(rng, n, weights, means, sds):
    labels = rng.choice(len(weights), n, p=weights)
    return rng.normal(np.take(means, labels), np.take(sds, labels))


def weights_of(result):
    return np.array([share.estimate for share in result.proportions.values()])


def column(result, name):
    return np.array([component[name] for component in result.model["components"]])


def parameters_of(result):
    """Components by their parameters."""
    return np.array([list(component.values())[2:] for component in result.model["components"]])


def codes(result):
    return [warning.code for warning in result.warnings]


def log_likelihood(family, x, weights, parameters):
    logs = [np.log(w) + LOG_DENSITIES[family](x, *row) for w, row in zip(weights, parameters, strict=True)]
    return special.logsumexp(logs, axis=0).sum()


def recomputed(result, x):
    family = result.model["components"][0]["family"]
    return log_likelihood(family, x, weights_of(result), parameters_of(result))
