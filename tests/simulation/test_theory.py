"""The information and sample sizes, against quadrature and closed forms."""

import numpy as np
import pytest
from scipy import integrate, stats

from mixmeter import Stream
from mixmeter.estimators import global_sem, one_step_sem
from mixmeter.models import parse_model
from mixmeter.simulation.theory import Population
from tests.simulation.models import densities, normal, normals

APART = densities({"family": "uniform", "low": 0, "high": 1}, {"family": "uniform", "low": 2, "high": 3})


def population(model):
    return Population(parse_model(model))


def test_three_classes_agree_with_the_inverse_of_the_information_by_quadrature():
    means, truth = np.array([0, 1.5, 4]), np.array([0.2, 0.5, 0.3])

    def outer_score(x):
        f = stats.norm.pdf(x, means)
        return np.outer(f[:2] - f[2], f[:2] - f[2]) / (f @ truth)

    covariance = np.linalg.inv(integrate.quad_vec(outer_score, -10, 14)[0])
    limits = population(normals(*means)).limits(truth)
    assert limits.bound == pytest.approx([*covariance.diagonal(), covariance.sum()], rel=1e-3)
    complete = np.diag(truth[:2]) - np.outer(truth[:2], truth[:2])
    ratios = np.linalg.eigvals(complete @ np.linalg.inv(covariance))
    assert limits.ratios == pytest.approx(np.sort(ratios.real), rel=1e-3)


def categorical(chance):
    return {"family": "categorical", "probabilities": {"yes": chance, "no": 1 - chance}}


@pytest.mark.parametrize(
    "family", [categorical, lambda chance: {"family": "binomial", "trials": 1, "p": chance}]
)
def test_a_binary_test_has_rogan_and_gladens_variance(family):
    positive = 0.2 * 0.9 + 0.8 * 0.04
    limits = population(densities(family(0.9), family(0.04))).limits(np.array([0.2, 0.8]))
    assert limits.bound == pytest.approx(positive * (1 - positive) / 0.86**2, rel=0.02)


@pytest.mark.parametrize(
    "pair",
    [
        [{"family": "multivariate_normal", "mean": [m, 0], "covariance": [[1, 0], [0, 1]]} for m in (2, 0)],
        [{"family": "poisson", "mean": mean} for mean in (1e12, 1e12 - 2e6)],
        [{"family": "mixture", "weights": [1, 3], "components": [normal(m), normal(m)]} for m in (2, 0)],
    ],
)
def test_sampled_families_two_sds_apart_are_as_normals_are(pair):
    assert population(densities(*pair)).limits(np.array([0.3, 0.7])).ratios == pytest.approx(0.527, rel=0.02)


def test_only_the_classes_that_overlap_are_slowed():
    limits = population(normals(0, 1, 12)).limits(np.array([0.3, 0.3, 0.4]))
    assert limits.efficiency(one_step_sem.efficiency) == pytest.approx([0, 0, 1], abs=1e-3)
    assert 2 / 3 < limits.efficiency(global_sem.efficiency)[0] < 0.8


def test_there_is_no_theory_for_an_absent_class_or_one_that_mixes_others():
    assert population(normals(2, 0)).limits(np.array([0.0, 1.0])) is None
    blend, truth = population(densities(*map(categorical, (0.1, 0.5, 0.8)))), np.array([0.2, 0.5, 0.3])
    assert blend.limits(truth) is None
    assert blend.needed(truth, 0.02, 0.95, anytime=False) is None


def test_classes_apart_need_the_binomials_sample_size():
    needed = population(APART).needed(np.array([0.3, 0.7]), 0.02, 0.95, anytime=False)
    assert needed == pytest.approx(0.21 * (1.96 / 0.01) ** 2, rel=0.01)


def test_an_absent_class_needs_as_many_as_an_exact_test_of_a_zero_count():
    needed = population(APART).needed(np.array([0.0, 1.0]), 0.02, 0.95, anytime=False)
    assert needed == pytest.approx(np.log(0.025) / np.log(0.98), rel=0.02)


@pytest.mark.parametrize("anytime", [False, True])
def test_a_stream_of_the_needed_length_has_intervals_of_that_width(anytime):
    model, truth = parse_model(normals(0, 2, 5)), np.array([0.2, 0.5, 0.3])
    stream = Stream(model, seed=1)
    n = Population(model).needed(truth, 0.02, 0.9, anytime=anytime)
    stream.observe_many(model.sample(truth, n, np.random.default_rng(1)))
    shares = stream.estimate(0.9).proportions.values()
    widest = max(np.ptp(share.anytime_interval if anytime else share.interval) for share in shares)
    assert widest == pytest.approx(0.02, rel=0.03)
