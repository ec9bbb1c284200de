"""The rules of each method, from the sample. Nothing here depends on its units or origin."""

import math

import numpy as np

from mixmeter.arrays import Floats
from mixmeter.fitting.em import LEAST_WEIGHT, Rules
from mixmeter.fitting.laws import EXPONENTIAL, GAMMA, NORMAL, POISSON

_LEAST_SCALE = {NORMAL: 1e-140, GAMMA: 1.01e-6, EXPONENTIAL: 1e-140, POISSON: 1e-10}  # what a model takes


def standard(law: int, values: Floats) -> Rules:
    """Plain maximum likelihood. Only a collapse reaches its floor, far below any gap in `values`."""
    return _floored(law, values, 1e-6 * rounding_step(law, np.unique(values)))


def penalized(law: int, values: Floats, alpha: float, beta: float) -> Rules:
    """Exactly the estimator of Ciuperca, Ridolfi and Idier."""
    return standard(law, values)._replace(alpha=float(alpha), beta=float(beta))


def constrained(law: int, values: Floats, c: float, epsilon: float) -> Rules:
    """Hathaway's: every ratio of SDs is at least c, and every weight at least epsilon."""
    return standard(law, values)._replace(ratio=float(c), least=max(float(epsilon), LEAST_WEIGHT))


def default(law: int, values: Floats, n: float, step: float) -> Rules:
    """The penalty is worth 2/n observations at a scale s: α = s²/n and β = 1/n.

    s is the width of the narrowest run of neighbours among the rising, distinct `values`. So it comes from
    within the narrowest component, however far apart the components lie.
    """
    if law == POISSON or (law == EXPONENTIAL and values[0] > 0):  # these cannot degenerate
        return standard(law, values)
    if law == EXPONENTIAL:
        return _floored(law, values, step / math.sqrt(12))._replace(alpha=step / n, beta=1 / n)
    axis = np.log(values) if law == GAMMA else values
    run = min(max(math.isqrt(len(axis)) // 3, 3), 12, len(axis) - 1)
    rules = _floored(law, values, step / math.sqrt(12))
    scale = max(float((axis[run:] - axis[:-run]).min()), rules.floor)
    return rules._replace(alpha=scale**2 / n, beta=1 / n)


def rounding_step(law: int, values: Floats) -> float:
    """The least gap between rising, distinct values. For the gamma it is relative, as the spread is."""
    gaps = np.diff(np.log(values) if law == GAMMA else values)
    return float(gaps.min()) if len(gaps) else 0.0


def _floored(law: int, values: Floats, floor: float) -> Rules:
    if law == POISSON:
        floor = 0.0
    elif law == GAMMA:  # past a shape of 1e8, the usual formula for the density loses its digits
        floor = max(floor, min(1e-4, float(np.ptp(np.log(values))) / 1000))
    else:
        floor = max(floor, 1e-100 * float(np.ptp(values)))  # or a square could overflow
    return Rules(law, max(floor, _LEAST_SCALE[law]))
