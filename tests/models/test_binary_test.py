import numpy as np
import pytest

from mixmeter.errors import InvalidInput, InvalidObservation
from mixmeter.models import parse_model


def make(sensitivity=0.9, specificity=0.96):
    return parse_model({"type": "binary_test", "sensitivity": sensitivity, "specificity": specificity})


@pytest.mark.parametrize(
    "values",
    [
        [True, False],
        [1, 0],
        [1.0, 0.0],
        np.array([True, False]),
        np.array([[1.0], [0.0]]),
        [np.True_, np.int8(0)],
    ],
)
def test_results_are_read_as_likelihoods_and_cells(values):
    rows, cells = make().read(values)
    np.testing.assert_allclose(rows, [[1, 0.04 / 0.9], [0.1 / 0.96, 1]])
    assert cells.tolist() == [0, 1]


@pytest.mark.parametrize("bad", [2, 0.5, -1, float("nan"), "true", None, [1], {}, 10**400])
def test_anything_else_is_refused_by_row(bad):
    with pytest.raises(InvalidObservation, match=r"values\[1\].*expected true, false, 1 or 0"):
        make().read([True, bad])


@pytest.mark.parametrize(
    ("sensitivity", "specificity", "cause"),
    [
        (0.5, 0.5, "no better than chance"),
        ({"correct": 3, "total": 10}, 0.7, "no better than chance"),
        ({"correct": 11, "total": 10}, 0.9, "more than total"),
        ({"correct": 0, "total": 0}, 0.9, "total"),
        (90, 0.9, "sensitivity"),
        (0.9, True, "specificity"),
    ],
)
def test_impossible_tests_are_refused(sensitivity, specificity, cause):
    with pytest.raises(InvalidInput, match=cause):
        make(sensitivity, specificity)


def test_counts_survive_a_round_trip():
    model = make({"correct": 103, "total": 122})
    assert parse_model(model.model_dump(mode="json")) == model
    assert make().is_exact and not model.is_exact
    assert model.cells.sample_sizes.tolist() == [122, np.inf]
