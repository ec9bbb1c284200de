"""The default fit on public samples, beside the best log-likelihood that 50 starts of mixtools 2.0.0 reach.

Needs `--data`. Each of the 20 seeds also shuffles the rows.
"""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Options, Row
from mixmeter import fit

# File, family, components, best known. For the counts, that is plain EM's.
SAMPLES = [
    ("acidity", "normal", 2, -184.645),  # Crawford (1994)
    ("acidity", "normal", 3, -178.754),
    ("stamps", "normal", 3, 1518.848),  # Izenman and Sommer (1988)
    ("pearson_crabs_grouped", "normal", 2, 2567.579),  # Pearson (1894)
    ("parvo_b19_log", "normal", 2, -4322.085),  # Mossong et al. (2008)
    ("london_deaths", "poisson", 2, -1989.946),  # Hasselblad (1969)
]


def run(options: Options) -> Iterator[Row]:
    if options.data is None:
        yield Row("Public samples fitted", 0, "files", "needs --data")
        return
    seeds = range(2 if options.quick else 20)
    for name, family, components, best in SAMPLES:
        table = np.loadtxt(options.data / "samples" / f"{name}.csv", delimiter=",", skiprows=1, ndmin=2)
        leads, passed = [], 0
        for seed in seeds:
            values, *counts = np.random.default_rng(seed).permutation(table).T
            result = fit(values, components, family=family, counts=counts[0] if counts else None, seed=seed)
            leads.append(result.log_likelihood - best)
            smallest = min(share.estimate for share in result.proportions.values()) * result.n
            passed += abs(leads[-1]) <= 0.1 or (leads[-1] > 0 and smallest >= 3)
        note = f"worst {best + min(leads):.3f}; best known {best:.3f}"
        yield Row(f"{name}, {components} components: reached", passed, f"of {len(seeds)} seeds", note)
