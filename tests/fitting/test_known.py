"""Fits of the proportions for a given model."""

import numpy as np
import pytest
from pytest import approx
from scipy import optimize, stats

from mixmeter import fit
from tests.mixtures import codes, normals, recomputed, weights_of


def densities(*components):
    return {
        "type": "densities",
        "components": [{"name": n, **c} for n, c in zip("abc", components, strict=False)],
    }


def normal(mean):
    return {"family": "normal", "mean": mean, "sd": 1}


MODEL = densities(normal(2), normal(0))


def sample(n, p=0.3):
    """The values, their maximum-likelihood estimate, and r = J_cond / J_c there (2.7)."""
    x = normals(np.random.default_rng(0), n, [p, 1 - p], [2, 0], [1, 1])
    f1, f2 = stats.norm.pdf(x, 2), stats.norm.pdf(x)
    p = optimize.brentq(lambda p: ((f1 - f2) / (p * f1 + (1 - p) * f2)).sum(), 0.01, 0.99)
    return x, p, 1 - p * (1 - p) * (((f1 - f2) / (p * f1 + (1 - p) * f2)) ** 2).mean()


def test_em_reaches_the_maximum():
    x, p, r = sample(2000)
    result = fit(x, model=MODEL)
    assert result.proportions["a"].estimate == approx(p, abs=1e-7)
    assert result.proportions["a"].standard_error == approx(np.sqrt(p * (1 - p) / (1 - r) / 2000), rel=1e-4)
    assert result.log_likelihood == approx(recomputed(result, x))
    assert result.iterations == approx(np.log(1e-8 / 0.2) / np.log(r), abs=2)  # Lemma 2.1 (v)
    assert result.converged and result.chain is None


def test_one_iteration_of_em_is_the_mean_posterior():
    x = sample(200)[0]
    result = fit(x, model=MODEL, iterations=1)
    f1, f2 = stats.norm.pdf(x, 2), stats.norm.pdf(x)
    assert result.proportions["a"].estimate == approx((f1 / (f1 + f2)).mean())
    assert "not_converged" in codes(result)


def test_theorem_1():
    """SEM's stationary law has the estimate as its mean, variance v*/N, and lag-1 autocorrelation r*."""
    n, kept = 10_000, 4000
    x, p, r = sample(n)
    chain = fit(x, model=MODEL, method="sem", iterations=5000, seed=1).chain
    variance = p * (1 - p) * r / (1 - r**2) / n
    assert chain.mean["a"] == approx(p, abs=4 * np.sqrt(variance * (1 + r) / (1 - r) / kept))
    assert chain.variance["a"] == approx(variance, rel=4 * np.sqrt(2 * (1 + r**2) / (1 - r**2) / kept))
    assert chain.autocorrelation["a"] == approx(r, abs=4 * np.sqrt((1 - r**2) / kept))
    assert chain.redraws == 0


def test_data_augmentation_draws_from_the_posterior():
    x, grid = sample(40)[0], np.linspace(0, 1, 2001)
    posterior = (grid[:, None] * stats.norm.pdf(x, 2) + (1 - grid[:, None]) * stats.norm.pdf(x)).prod(axis=1)
    mean = np.average(grid, weights=posterior)
    chain = fit(x, model=MODEL, method="data_augmentation", iterations=10_000).chain
    assert chain.mean["a"] == approx(mean, abs=0.007)
    assert chain.variance["a"] == approx(np.average((grid - mean) ** 2, weights=posterior), rel=0.1)


@pytest.mark.parametrize("method", ["saem", "mcem"])
def test_annealed_methods_settle_on_the_maximum(method):
    x, p, _ = sample(1000)
    result = fit(x, model=MODEL, method=method)
    assert 0 < abs(result.proportions["a"].estimate - p) < 0.15 * result.proportions["a"].standard_error


def test_the_threshold_keeps_sem_from_being_absorbed():
    x = np.random.default_rng(0).normal(size=200) - 0.3
    kept_off = fit(x, model=MODEL, method="sem", threshold=0.05)
    assert kept_off.chain.mean["a"] >= 0.05 and "redraws" in codes(kept_off)
    absorbed = fit(x, model=MODEL, method="sem", threshold=0).chain
    assert (absorbed.mean["a"], absorbed.autocorrelation["a"], absorbed.redraws) == (0, None, 0)


def test_grouped_rows_are_drawn_as_their_observations_would_be():
    model = densities(*({"family": "poisson", "mean": mean} for mean in (1, 4, 9)))
    rng = np.random.default_rng(0)
    x = rng.poisson(rng.choice([1, 4, 9], 1000))
    values, counts = np.unique(x, return_counts=True)
    rows = fit(x, model=model, method="sem", iterations=4000)
    grouped = fit(values, counts=counts, model=model, method="sem", iterations=4000)
    assert weights_of(grouped) == approx(weights_of(rows), abs=0.003)
    assert grouped.chain.variance == approx(rows.chain.variance, rel=0.2)
    assert grouped.log_likelihood == approx(recomputed(grouped, x))


def vector(mean):
    return {"family": "multivariate_normal", "mean": mean, "covariance": [[1, 0], [0, 1]]}


def text(chance):
    return {"family": "categorical", "probabilities": {"x": chance, "y": 1 - chance}}


PHI = stats.norm.pdf


@pytest.mark.parametrize(
    ("model", "values", "likelihoods"),
    [
        (
            {"type": "log_likelihoods", "classes": ["a", "b"]},
            [[1, None], [-3, 2]],
            np.exp([[1, -np.inf], [-3, 2]]),
        ),
        (
            {"type": "probabilities", "classes": ["a", "b"], "training_shares": [0.2, 0.8]},
            [[0.9, 0.1], [0.04, 0.96]],
            [[4.5, 0.125], [0.2, 1.2]],
        ),
        (
            {"type": "binary_test", "sensitivity": 0.9, "specificity": 0.8},
            [True, False],
            [[0.9, 0.2], [0.1, 0.8]],
        ),
        (densities(text(0.9), text(0.2)), ["x", "y"], [[0.9, 0.2], [0.1, 0.8]]),
        (densities(vector([0, 0]), vector([3, 0])), [[0, 1], [2, 1]], PHI([[0, 3], [2, 1]]) * PHI(1)),
        (
            densities(
                {"family": "mixture", "weights": [0.5, 0.5], "components": [normal(-3), normal(3)]}, normal(0)
            ),
            [3, 0],
            [[(PHI(0) + PHI(6)) / 2, PHI(3)], [PHI(3), PHI(0)]],
        ),
    ],
)
def test_the_log_likelihood_of_each_kind_of_model(model, values, likelihoods):
    result = fit(values, model=model)
    assert result.log_likelihood == approx(np.log(likelihoods @ weights_of(result)).sum())


def test_values_that_fit_no_class_are_a_misfit():
    assert "misfit" in codes(fit(np.append(sample(700)[0], np.full(300, 10.0)), model=MODEL))
