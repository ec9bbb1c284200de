"""The results of the two papers, reproduced with the code that the service runs.

Each module has `measure`, which returns numbers, and `present`, which lays them out.
"""

from collections.abc import Iterator

import numpy as np

from mixmeter.simulation.montecarlo import Track, silently
from mixmeter.simulation.papers import conjecture, degeneracy, efficiency, stationarity
from mixmeter.simulation.papers.exhibits import Exhibit


def reproduce(*, quick: bool = False, seed: int = 0, track: Track = silently) -> Iterator[Exhibit]:
    """`quick` takes fewer and shorter runs, for larger Monte Carlo errors."""
    studies = (stationarity, efficiency, conjecture, degeneracy)
    for study, rng in zip(studies, np.random.default_rng(seed).spawn(len(studies)), strict=True):
        size = study.QUICK if quick else study.FULL
        yield study.present(study.measure(size, rng, track), size)
