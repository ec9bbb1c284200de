"""Compiling or loading the kernels before any request needs them. An image runs this module at build."""

import logging
from typing import Any

import numpy as np
from numba.core.event import Event, Listener, install_listener
from scipy.special import softmax

from mixmeter import streams
from mixmeter.api.json_body import check_depth
from mixmeter.fitting.calibration import calibrate
from mixmeter.fitting.fit import fit

log = logging.getLogger("mixmeter.api")


class _SaysOnce(Listener):  # type: ignore[misc]
    said = False

    def on_start(self, _: Event) -> None:
        if not self.said:
            self.said = True
            log.info("Compiling for this machine, which can take a minute. Later starts take seconds")

    def on_end(self, _: Event) -> None:
        pass


def warm_up() -> None:
    with install_listener("numba:compile", _SaysOnce()):
        streams.warm_up()
        check_depth(b"{}")


def compile_everything() -> None:
    """Also the kernels that a service would compile when a type of model, or a fit, is first used."""
    warm_up()
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=20_000)
    numbers = rng.normal(10 + 3 * labels)
    scores = softmax(rng.normal(3 * np.eye(3)[labels]), axis=1)
    pairs = softmax(rng.normal(3 * np.eye(2)[labels % 2]), axis=1)
    vectors = [
        {"name": str(k), "family": "multivariate_normal", "mean": [k, 0], "covariance": [[1, 0], [0, 1]]}
        for k in range(2)
    ]
    fitted = fit(numbers, components=3, family="gamma").model
    fit(numbers[:500], components=2, method="sem")
    fit(numbers[:500], model=fitted)
    uses: list[tuple[Any, Any]] = [
        (fitted, numbers),
        ({"type": "densities", "components": vectors}, pairs),
        ({"type": "probabilities", "classes": ["a", "b", "c"], "training_shares": [0.3, 0.3, 0.4]}, scores),
        ({"type": "log_likelihoods", "classes": ["a", "b"]}, pairs),
        ({"type": "binary_test", "sensitivity": {"correct": 9, "total": 10}, "specificity": 0.9}, labels > 0),
        ({"type": "learned", "family": "normal", "components": 3}, numbers),
        (calibrate(scores[:900], labels[:900]).model, scores),
        (calibrate(pairs[:900, 1], labels[:900] % 2).model, pairs[:, 1]),
    ]
    for model, values in uses:
        stream = streams.Stream(model, seed=0)
        stream.observe_many(values)
        stream.estimate()
        stream.history()


if __name__ == "__main__":
    compile_everything()
