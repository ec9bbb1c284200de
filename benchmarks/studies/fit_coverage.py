"""How often a fit's 95% interval holds the first component's true weight, beside estimate ± 1.96 SE."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Options, Row
from mixmeter import fit

# n, weights, means, and SDs; Poisson where there are none.
MIXTURES = [
    (300, [0.3, 0.7], [0, 1], [1, 1]),
    (300, [0.3, 0.7], [0, 2], [1, 1]),
    (100, [0.3, 0.7], [0, 2.5], [1, 1]),
    (300, [0.3, 0.7], [0, 3], [1, 1]),
    (300, [0.3, 0.7], [0, 6], [1, 1]),
    (2000, [0.35, 0.65], [0, 2], [1, 1]),
    (300, [0.5, 0.5], [0, 3], [1, 3]),
    (300, [0.95, 0.05], [0, 3], [1, 1]),
    (600, [0.3, 0.4, 0.3], [0, 3, 6], [1, 1, 1]),
    (300, [0.3, 0.7], [2, 5], None),
]


def run(options: Options) -> Iterator[Row]:
    rng, runs = np.random.default_rng(0), 20 if options.quick else 2000
    for n, weights, means, sds in MIXTURES:
        covered = wald = 0
        for _ in range(runs):
            labels = rng.choice(len(weights), n, p=weights)
            centres = np.take(means, labels)
            x = rng.normal(centres, np.take(sds, labels)) if sds else rng.poisson(centres)
            share = fit(x, len(weights), family="normal" if sds else "poisson").proportions["c1"]
            covered += share.interval[0] <= weights[0] <= share.interval[1]
            wald += abs(share.estimate - weights[0]) <= 1.96 * (share.standard_error or np.inf)
        what = f"n = {n:,}, weights {weights}, means {means}, " + (f"SDs {sds}" if sds else "Poisson")
        yield Row(what, 100 * covered / runs, "%", f"± 1.96 SE: {100 * wald / runs:.0f}% (target 92%)")
