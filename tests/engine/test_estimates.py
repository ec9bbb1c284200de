"""The maximum-likelihood estimate and its intervals, against fits to every row."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

from mixmeter import Stream
from mixmeter.summaries.quadrature import gauss_nodes
from tests import reference
from tests.reference import densities, draw, normals, shares


def estimate_of(means, x, **query):
    stream = Stream(normals(*means), seed=0)
    stream.observe_many(x)
    return stream.estimate(**query)


def from_likelihoods(rows):
    stream = Stream({"type": "log_likelihoods", "classes": list("abcdefgh"[: len(rows[0])])})
    stream.observe_many([[np.log(value) if value else None for value in row] for row in rows])
    return stream.estimate()


@pytest.mark.parametrize("distance", [0.2, 1, 3, 8])
@pytest.mark.parametrize("share", [0, 0.0005, 0.3, 1])
def test_two_classes_are_within_a_hundredth_of_a_standard_error(distance, share):
    x = draw([distance, 0], [share, 1 - share], 100_000, seed=1)
    found = estimate_of([distance, 0], x).proportions["k0"]
    assert found.estimate == pytest.approx(
        reference.maximum(densities(x, [distance, 0]))[0], abs=0.001 * found.standard_error
    )


@pytest.mark.parametrize("order", ["shuffled", "sorted"])
def test_many_classes_stay_near_the_exact_maximum(order):
    means = 2.5 * np.arange(6)
    x = draw(means, [0.3, 0.2, 0.01, 0.19, 0.1, 0.2], 60_000, seed=2)
    x = np.sort(x) if order == "sorted" else x
    f, estimate = densities(x, means), estimate_of(means, x)
    exact = reference.maximum(f)
    errors = reference.standard_errors(f, exact)
    assert (np.abs(shares(estimate) - exact) < 0.05 * errors).all()
    assert [share.standard_error for share in estimate.proportions.values()] == pytest.approx(
        errors, rel=0.01
    )


def test_ten_classes_that_all_overlap_survive_sorting_in_the_stream_and_in_a_window():
    rng = np.random.default_rng(7)
    logs = 2.5 * rng.normal(size=(60_000, 10)) + 6.25 * np.eye(10)[np.sort(rng.integers(10, size=60_000))]
    stream = Stream({"type": "log_likelihoods", "classes": list("abcdefghij")}, seed=0)
    stream.observe_many(logs)
    for estimate in (stream.estimate(), stream.estimate(last=30_000)):
        f = np.exp(logs[-estimate.n :])
        exact = reference.maximum(f)
        assert (np.abs(shares(estimate) - exact) < 0.25 * reference.standard_errors(f, exact)).all()


@pytest.mark.parametrize("n", [150, 3000])
@pytest.mark.parametrize("truth", [[0.3, 0.7], [0.4, 0.1, 0.3, 0.2]])
def test_an_interval_ends_where_the_profile_falls_by_the_chi_squared_cutoff(truth, n):
    means = 1.5 * np.arange(len(truth))
    x = draw(means, truth, n, seed=3)
    f, estimate = densities(x, means), estimate_of(means, x, level=0.9)
    top = np.log(f @ reference.maximum(f)).sum()
    for k, share in enumerate(estimate.proportions.values()):
        for end in share.interval if share.estimate * n > 4 else ():  # nearer 0, the cut-off is raised
            drop = top - reference.profile(f, k, end)
            assert drop == pytest.approx(stats.chi2.ppf(0.9, 1) / 2, rel=0.04) or (end == 0 and drop < 1.4)


def test_the_anytime_interval_is_the_jeffreys_mixture_set():
    x = draw([2, 0], [0.2, 0.8], 400, seed=4)
    f = densities(x, [2, 0])
    top = np.log(f @ reference.maximum(f)).sum()

    def likelihood(p):
        return np.exp(np.log(f @ [p, 1 - p]).sum() - top)

    average = integrate.quad(lambda p: likelihood(p) * stats.beta.pdf(p, 0.5, 0.5), 0, 1, points=[0.2])[0]
    for end in estimate_of([2, 0], x).proportions["k0"].anytime_interval:
        assert likelihood(end) == pytest.approx(0.05 * average, rel=0.01)


def test_a_class_never_seen_gets_the_exact_binomial_bound():
    share = from_likelihoods([[0, 1]] * 500).proportions["a"]
    assert share.interval == pytest.approx([0, stats.beta.ppf(0.975, 1, 500)], rel=1e-3)


def test_certain_observations_are_simply_counted():
    assert shares(from_likelihoods([[2, 0, 0], [0, 5, 0], [1, 0, 0]])) == pytest.approx([2 / 3, 1 / 3, 0])


def test_the_start_leaves_no_hidden_weight():
    estimate = from_likelihoods([[0, 1]] * 3)
    assert shares(estimate).tolist() == [0, 1]
    assert estimate.information_ratio is None
    assert estimate.estimators.global_sem.efficiency is None


def test_a_maximum_in_a_corner_has_intervals_with_width():
    estimate = from_likelihoods([[1, 0.5, 0.25]] * 10)
    assert shares(estimate).tolist() == [1, 0, 0]
    assert all(share.interval[1] - share.interval[0] > 0.1 for share in estimate.proportions.values())


@pytest.mark.parametrize("rows", [0, 10])
def test_no_information_gives_the_prior(rows):
    model = {"type": "probabilities", "classes": ["a", "b"], "training_shares": [0.5, 0.5]}
    stream = Stream(model, prior={"a": 0.2, "b": 0.8})
    stream.observe_many([[0.5, 0.5]] * rows)
    share = stream.estimate().proportions["a"]
    assert (share.estimate, share.standard_error, share.interval) == (0.2, None, [0, 1])
    assert share.anytime_interval == [0, 1]


def test_two_classes_that_no_row_tells_apart_share_their_total():
    a, b, c = from_likelihoods([[1, 1, 0]] * 600 + [[0, 0, 1]] * 400).proportions.values()
    assert (a.estimate + b.estimate, c.estimate) == pytest.approx((0.6, 0.4))
    assert a.standard_error is None
    assert a.interval == pytest.approx([0, 0.63], abs=0.005)
    assert c.standard_error == pytest.approx(np.sqrt(0.24 / 1000))


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.data(), st.integers(2, 6))
def test_any_rows_give_a_maximum_inside_nested_intervals(data, size):
    row = st.lists(
        st.sampled_from([0, 1e-300, 1e-30, 1e-6, 0.1, 0.5, 0.999, 1]), min_size=size, max_size=size
    )
    rows = data.draw(st.lists(row.filter(any), min_size=1, max_size=8)) * data.draw(st.sampled_from([1, 50]))
    estimate = from_likelihoods(rows)
    f, p = np.array(rows) / np.max(rows, axis=1, keepdims=True), shares(estimate)
    assert p.sum() == pytest.approx(1)
    assert (f.T @ (1 / (f @ p))).max() <= len(f) * (1 + 1e-5)  # no class would gain from rising
    for share in estimate.proportions.values():
        (low, high), (lowest, highest) = share.interval, share.anytime_interval
        assert 0 <= lowest <= low <= share.estimate <= high <= highest <= 1
        assert low < high


def test_posteriors_are_at_the_current_estimate():
    stream = Stream(normals(2, 0))
    stream.observe_many(draw([2, 0], [0.2, 0.8], 500, seed=5))
    (posterior,) = stream.observe(1.5, posteriors=True).posteriors
    joint = shares(stream.estimate()) * stats.norm.pdf(1.5, [2, 0])
    assert list(posterior.values()) == pytest.approx(joint / joint.sum())


@pytest.mark.parametrize(
    "values", [[0.1], [0.1, 0.1, -0.2], [-0.2, 0, 0, 0.15], np.linspace(-0.2, 0.25, 50) ** 3]
)
def test_gauss_nodes_keep_six_moments(values):
    sums = np.vander(values, 6, increasing=True).sum(axis=0)
    nodes, weights = np.empty(3), np.empty(3)
    size = gauss_nodes(sums, nodes, weights)
    assert size == min(3, len(set(values)))
    assert weights[:size] @ np.vander(nodes[:size], 6, increasing=True) == pytest.approx(sums, rel=1e-9)


@pytest.mark.parametrize(("classes", "spacing", "n"), [(20, 0.5, 10), (64, 0.1, 10), (64, 0.1, 500)])
def test_classes_that_the_data_cannot_all_tell_apart_still_reach_the_maximum(classes, spacing, n):
    means = spacing * np.arange(classes)
    for seed in range(5):
        x = draw(means, np.full(classes, 1 / classes), n, seed)
        f, estimate = densities(x, means), estimate_of(means, x)
        assert (f / (f @ shares(estimate))[:, None]).mean(axis=0).max() < 1 + 1e-5  # no class would rise
        assert all(share.interval[1] - share.interval[0] > 0.01 for share in estimate.proportions.values())
