"""The quick reproduction, held to the papers' claims. Theory is written out here from the papers."""

import functools

import numpy as np
import pytest
from matplotlib.image import imread

from mixmeter.cli import main
from mixmeter.fitting.em import Parameters
from mixmeter.simulation.montecarlo import silently
from mixmeter.simulation.papers import conjecture, degeneracy, efficiency, stationarity

P = 0.3


@functools.cache
def measured(study):
    return study.measure(study.QUICK, np.random.default_rng(1), silently)


def agrees(result, expected, most_error):
    return result.error < most_error and abs(result.value - expected) < 3.5 * result.error


def test_theorem_1():
    for rho, chain in measured(stationarity).items():
        r = 1 - rho
        variance = P * (1 - P) / rho / (1 + 1 / r)  # as Remark 3.2 gives it
        assert agrees(chain.offset, 0, 0.012)
        assert agrees(chain.variance, variance, 0.03 * variance)
        assert agrees(chain.autocorrelation, r, 0.012)


def test_theorem_2_above_one_half():
    results = measured(efficiency)[0.9]
    assert agrees(results["one_step_sem"].late, 2 - 1 / 0.9, 0.05)
    assert agrees(results["titterington"].late, (2 * 0.9 - 1) / 0.9**2, 0.02)


@pytest.mark.parametrize("name", ["one_step_sem", "titterington"])
def test_one_pass_recursions_collapse_from_one_half_down(name):
    low, half = (measured(efficiency)[rho][name] for rho in (0.2, 0.5))
    assert low.late.value < min(0.15, low.early.value / 2)
    assert half.late.value < min(0.6, half.early.value)


def test_global_sem_and_the_efficient_methods_do_not():
    for rho, results in measured(efficiency).items():
        assert agrees(results["global_sem"].late, 1 / (1 + 1 / (1 + 1 / (1 - rho))), 0.06)
        assert results["kazakos"].late.value == pytest.approx(1, abs=0.05)
        assert results["probabilistic_editor"].late.value == pytest.approx(1, abs=0.05)


def test_remark_4_3_holds_with_equality():
    for rho, by_length in measured(conjecture).items():
        bound, part = P * (1 - P) / rho, 1 / (1 + 1 / (1 - rho))
        terms = by_length[max(by_length)]
        assert agrees(terms.gap, bound * part, 0.06 * bound * part)
        assert agrees(terms.cross, 0, 0.05 * bound)
        assert agrees(terms.implied, 1 / (1 + part), 0.03)


def test_only_standard_em_comes_near_a_singularity():
    for by_method in measured(degeneracy).values():
        for start in ("truth", "halves"):
            standard, constrained, penalized = (by_method[m, start] for m in degeneracy.PUBLISHED[1])
            assert constrained.degenerate == penalized.degenerate == 0
            assert penalized.variances.min() >= 0.8 / 50.8  # 2α / (2β + n)
            assert standard.variances.min() < penalized.variances.min() / 2
            assert (constrained.variances[:, 0] / constrained.variances[:, 1]).min() > 0.25**2 - 1e-9
        assert by_method[degeneracy.DEFAULT].degenerate == 0


def test_a_collapse_is_counted(monkeypatch):
    stray = Parameters(np.array([0.98, 0.02]), np.array([0.0, 50.0]), np.ones(2))  # often a lone point
    monkeypatch.setattr(degeneracy, "EXAMPLES", {1: stray})
    fits = degeneracy.measure(20, np.random.default_rng(1), silently)[1]
    assert fits["standard", "truth"].degenerate >= 3
    assert fits["penalized", "truth"].degenerate == 0


def test_the_constraint_misses_example_2_and_the_penalty_does_not():
    fits = measured(degeneracy)[2]
    assert np.median(fits["constrained", "truth"].variances[:, 0]) > 0.25
    assert 0.04 < np.median(fits["penalized", "truth"].variances[:, 0]) < 0.1


def test_the_command_prints_and_saves_every_exhibit(tmp_path, capsys, monkeypatch):
    studies = {s.__name__.rpartition(".")[2]: s for s in (stationarity, efficiency, conjecture, degeneracy)}
    for study in studies.values():  # the tests above have paid for these
        monkeypatch.setattr(study, "measure", lambda *_, results=measured(study): results)  # noqa: B008
    with pytest.raises(SystemExit) as ending:
        main(["reproduce", "--quick", "--out", str(tmp_path / "new")])
    out = capsys.readouterr().out
    assert ending.value.code == 0 and "nan" not in out
    for name in studies:
        title, _, heading, *_ = (tmp_path / "new" / f"{name}.md").read_text("utf-8").splitlines()
        assert title in out and heading.startswith("| ")
        assert imread(tmp_path / "new" / f"{name}.png").std() > 0
