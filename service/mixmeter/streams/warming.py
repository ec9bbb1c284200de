"""Compiling the kernels, or loading them from disk, before a user waits for it."""

from typing import Any

import numpy as np

from mixmeter.streams.state import SEAL_EVERY
from mixmeter.streams.stream import Stream


def warm_up() -> None:
    """Run streams of known densities, which use the kernels that all streams share."""
    rng = np.random.default_rng(0)
    for size in (2, 3):
        components: list[Any] = [
            {"name": str(k), "family": "normal", "mean": k, "sd": 1} for k in range(size)
        ]
        stream = Stream({"type": "densities", "components": components}, seed=0, exact_until=2)
        stream.observe_many(rng.normal(size=SEAL_EVERY + 1 if size == 2 else 10))
        stream.estimate()
        stream.estimate(last=5)
