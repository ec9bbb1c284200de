"""QuaPy's quantifiers, given a classifier's scores rather than the classifier."""

import warnings
from collections.abc import Callable

import numpy as np
from quapy.method.aggregative import EMQ, PACC, KDEyML
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin

from mixmeter.arrays import Floats, Ints

METHODS = ("PACC", "EMQ", "EMQ + BCTS", "KDEy")


class Given(ClassifierMixin, BaseEstimator):
    """A classifier whose features are already its probabilities."""

    def fit(self, scores: Floats, labels: Ints) -> "Given":
        self.classes_ = np.unique(labels)
        return self

    def predict_proba(self, scores: Floats) -> Floats:
        return scores

    def predict(self, scores: Floats) -> Ints:
        return scores.argmax(axis=1)


def quantifier(method: str, scores: Floats, labels: Ints) -> Callable[[Floats], Floats]:
    """Fit `method` on a labelled sample, with QuaPy's defaults. The result estimates a bag's shares."""

    def prepare(scores: Floats) -> Floats:
        rows = expit(np.outer(scores, [-2, 2])) if scores.ndim == 1 else scores  # margins, as probabilities
        rows = np.maximum(rows, 1e-6 if method == "EMQ + BCTS" else 0)  # it takes logs
        return rows / rows.sum(axis=1, keepdims=True)

    rows = prepare(scores)
    given = Given().fit(rows, labels)
    if method == "EMQ":
        peer = EMQ(given, fit_classifier=False)
    else:
        make = {"PACC": PACC, "EMQ + BCTS": EMQ.EMQ_BCTS, "KDEy": KDEyML}[method]
        peer = make(given, fit_classifier=False, val_split=(rows, labels))
    with warnings.catch_warnings(action="ignore"):
        peer.fit(rows, labels)

    def estimate(scores: Floats) -> Floats:
        with warnings.catch_warnings(action="ignore"):
            return peer.predict(prepare(scores))

    return estimate
