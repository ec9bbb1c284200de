"""The one form in which every summary hands its data to inference."""

from typing import NamedTuple

from mixmeter.arrays import Floats


class Evidence(NamedTuple):
    """Weighted rows of likelihoods that stand for all the observations summarised.

    The log-likelihood of proportions p is Σ weight · log(row · p). Weights are positive, need not be
    whole, and sum to the number of observations.
    """

    likelihoods: Floats
    """Rows by classes, C-contiguous. Each row's largest is 1."""
    weights: Floats

    @property
    def n(self) -> float:
        return float(self.weights.sum())

    def posteriors(self, proportions: Floats) -> Floats:
        """Each row's class probabilities (2.3)."""
        joint = self.likelihoods * proportions
        posteriors: Floats = joint / joint.sum(axis=1, keepdims=True)
        return posteriors
