"""One step of each method that the paper reviews, against its definition."""

import numpy as np
import pytest
from scipy import integrate, stats

from mixmeter.models import parse_model
from mixmeter.simulation import reviewed
from mixmeter.simulation.theory import Population
from tests.simulation.models import densities, normal, normals


def methods(model):
    model = parse_model(model)
    return reviewed.methods(model, Population(model), np.full(len(model.names), 1 / len(model.names)))


def test_the_editor_has_the_exact_posteriors_mean_and_variance():
    def moment(order):
        return integrate.quad(lambda p: p**order * stats.beta.pdf(p, 3, 5) * (p + (1 - p) * 0.2), 0, 1)[0]

    p, weight = reviewed.probabilistic_editor((3 / 8, 8.0), np.array([[1, 0.2]]))
    mean = moment(1) / moment(0)
    matched = stats.beta(p * weight, (1 - p) * weight)
    assert matched.stats() == pytest.approx((mean, moment(2) / moment(0) - mean**2))


def test_kazakos_steps_by_the_score_over_the_observed_information():
    def squared_score(x):
        first, second = stats.norm.pdf(x, [2, 0])
        return (first - second) ** 2 / (0.3 * first + 0.7 * second)

    p, _ = methods(normals(2, 0))["kazakos"].advance((0.3, 99.0), np.array([[1, 0.2]]))
    score = 0.8 / (0.3 + 0.7 * 0.2)
    assert p - 0.3 == pytest.approx(score / integrate.quad(squared_score, -9, 11)[0] / 100, rel=2e-3)


def test_kazakos_stays_inside():
    p, _ = methods(normals(0.1, 0))["kazakos"].advance(reviewed.START, np.tile([0.0, 1.0], (100, 1)))
    assert 0 < p < 0.02


def test_decision_directed_counts_the_likelier_class():
    rows = np.array([[1, 0.9], [0.6, 1], [0.1, 1]])  # the second is won by the share so far
    assert reviewed.decision_directed(reviewed.START, rows) == pytest.approx((3 / 5, 5))


def test_moments_use_a_mixtures_mean_and_go_on_across_batches():
    both = {"family": "mixture", "weights": [1, 3], "components": [normal(2), normal(6)]}
    advance = methods(densities(both, normal(1)))["moments"].advance
    values = np.array([0.5, 4.0, 3.0, 2.5])
    p, _ = advance(advance((0.0, 0.0), values[:1]), values[1:])
    assert p == pytest.approx((values.mean() - 1) / (5 - 1))


@pytest.mark.parametrize("other", [normal(0, 3), {"family": "student_t", "df": 1, "loc": 2, "scale": 1}])
def test_moments_are_left_out_where_means_cannot_tell(other):
    assert set(methods(densities(normal(0), other))) == {
        "kazakos",
        "probabilistic_editor",
        "decision_directed",
    }


def test_none_is_for_three_classes():
    assert methods(normals(0, 2, 4)) == {}
