"""Fits of the proportions alone, for a given model (Diebolt and Celeux, section 2)."""

import math
from typing import Any

import numpy as np
from scipy import special, stats

from mixmeter.arrays import Array, Floats
from mixmeter.compiled import kernel
from mixmeter.errors import InvalidInput
from mixmeter.fitting import report, stochastic
from mixmeter.fitting.request import STOCHASTIC, FitRequest
from mixmeter.inference import binary_test, corrected
from mixmeter.inference.likelihood import infer
from mixmeter.inference.misfit import misfit
from mixmeter.models import AnyModel, families
from mixmeter.models.base import Shape, Values
from mixmeter.models.observations import numbers, per_class
from mixmeter.summaries.evidence import Evidence
from mixmeter_client.results import Fit

MAX_CELLS = 40_000_000
"""Rows × classes."""


def fit_proportions(request: FitRequest, model: AnyModel) -> Fit:
    if model.type == "learned":
        raise InvalidInput(
            "model: a learned model gives no components; send its family and components instead"
        )
    if model.type == "calibrated" and request.chosen_method != "em":
        raise InvalidInput(
            "method: a calibrated model's shares are corrected by its sample, and have no chain"
        )
    values, counts = request.sample()
    names, classes = model.names, len(model.names)
    if len(values) * classes > MAX_CELLS:
        raise InvalidInput(
            f"values: with {classes} classes a fit takes at most {MAX_CELLS // classes:,} rows"
        )
    rows, cells = model.read(values)
    counts = np.ones(len(rows)) if counts is None else counts
    seen = counts > 0
    evidence = Evidence(rows, counts) if seen.all() else Evidence(rows[seen], counts[seen])
    equal = np.full(classes, 1 / classes)

    if model.type == "binary_test" and not model.is_exact:
        positives, negatives = np.bincount(cells, counts, 2)
        answer = binary_test.infer(model, positives, negatives, equal, request.level, anytime=False)
    elif model.type == "calibrated":
        answer = corrected.infer(model, evidence, equal, request.level, anytime=False)
    else:
        answer = infer(evidence, equal, request.level, anytime=False)
    warnings = list(answer.warnings)
    if model.cells is not None:
        observed = np.bincount(cells, counts, len(model.cells.probabilities))
        warnings += filter(None, [misfit(model.cells, observed[:, None].astype(float), answer.proportions)])

    walk = None
    if request.chosen_method in STOCHASTIC:
        walk = stochastic.walk(
            request,
            evidence.weights,
            answer.proportions[None],
            e_step=lambda state: expect(evidence, state[0]),
            m_step=lambda shares, _: maximize(shares)[None],
        )
        estimates, iterations = walk.estimate[0], walk.iterations
        converged = report.agrees(estimates, answer)
    elif model.type == "calibrated":  # its shares solve an equation: they maximise nothing
        estimates, iterations, converged = answer.proportions, 0, True
    else:
        estimates, iterations, converged = _em(evidence, equal, answer.proportions, request.iterations)

    with np.errstate(all="ignore"):
        terms = np.log((rows * estimates).sum(axis=1)) + _log_scales(model, values, rows)
        log_likelihood = float((counts[seen] * terms[seen]).sum())
    return Fit(
        model=model.model_dump(mode="json", exclude_none=True),
        proportions=report.proportions(names, estimates, answer),
        log_likelihood=report.finite(log_likelihood),
        bic=report.finite((classes - 1) * math.log(evidence.n) - 2 * log_likelihood),
        iterations=iterations,
        converged=converged,
        warnings=warnings + report.progress_warnings(iterations, converged, walk),
        n=round(evidence.n),
        method=request.chosen_method,
        level=request.level,
        chain=report.chain(names, walk) if walk else None,
    )


@kernel
def expect(evidence: Evidence, proportions: Floats) -> Floats:
    """The E-step: each row's count, shared among the classes by (2.3)."""
    shares = np.empty(evidence.likelihoods.shape)
    for i in range(len(shares)):
        total = 0.0
        for k in range(len(proportions)):
            shares[i, k] = max(proportions[k], 1e-200) * evidence.likelihoods[i, k]
            total += shares[i, k]
        scale = evidence.weights[i] / total
        for k in range(len(proportions)):
            shares[i, k] *= scale
    return shares


@kernel
def maximize(shares: Floats) -> Floats:
    """The M-step, (2.4) or (2.9)."""
    sizes = np.zeros(shares.shape[1])
    for i in range(len(shares)):
        for k in range(len(sizes)):
            sizes[k] += shares[i, k]
    sizes /= sizes.sum()
    return sizes


def _em(evidence: Evidence, start: Floats, maximum: Floats, asked: int | None) -> tuple[Floats, int, bool]:
    """EM until it reaches the maximum. Unless its iterations were asked for, a crawl is cut short there."""
    cells = evidence.likelihoods.size
    most = stochastic.affordable(asked, asked, cells) if asked else min(1000, MAX_CELLS // cells)
    at = start
    for iteration in range(1, most + 1):
        at = maximize(expect(evidence, at))
        if np.abs(at - maximum).max() < 1e-8:
            return maximum, iteration, True
    return (at, most, False) if asked else (maximum, most, True)


def _log_scales(model: AnyModel, values: Values, rows: Floats) -> Floats:
    """The log of each row's largest likelihood, by which the model divided it. NaN if it has none."""
    match model.type:
        case "log_likelihoods":
            return np.asarray(per_class(values, model.names, null=-np.inf).max(axis=1))
        case "probabilities":  # likelihoods are known only relative to the training mixture
            return np.asarray(-np.log((rows * model.training_shares).sum(axis=1)))
        case "binary_test":
            return np.asarray(np.log(model.cells.probabilities.max(axis=1))[model.read(values).cells])
    if model.type != "densities":
        return np.full(len(rows), np.nan)
    x = numbers(values) if model.shape == Shape() else np.asarray(values)
    scales, likeliest = np.empty(len(rows)), rows.argmax(axis=1)
    for k in np.unique(likeliest):
        scales[likeliest == k] = _log_density(model.components[k], x[likeliest == k])
    return scales


def _log_density(component: families.Family, x: Array) -> Any:
    match component:
        case families.Mixture(weights=weights, components=parts):
            logs = np.stack([_log_density(part, x) for part in parts], axis=1)
            return special.logsumexp(logs, axis=1, b=np.divide(weights, sum(weights)))
        case families.Categorical(probabilities=chances):
            return np.log(np.divide([chances.get(label, 0) for label in x], sum(chances.values())))
        case families.MultivariateNormal(mean=mean, covariance=covariance):
            factor = stats.Covariance.from_cholesky(np.linalg.cholesky(covariance))
            return stats.multivariate_normal(mean, factor).logpdf(x.reshape(len(x), -1)).reshape(-1)
    law, arguments = component.law()
    return (law.logpmf if isinstance(component, families.Counts) else law.logpdf)(x, *arguments)
