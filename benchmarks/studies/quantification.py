"""Mean absolute error on classifiers' scores, against the best of QuaPy's methods for each set.

Each split calibrates on 1,000 random rows (500 of the digits). Bags of 1,000 are drawn from the other
rows, with shares uniform on the simplex. The error is against each bag's true counts.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np
from scipy.stats import gmean

from benchmarks.classifiers import Scored, public, trained
from benchmarks.harness import Options, Row
from benchmarks.quapy_peers import METHODS, quantifier
from mixmeter import Stream, calibrate
from mixmeter.models import parse_model

BAG = 1000


def run(options: Options) -> Iterator[Row]:
    sets = chain(public(options.data / "scores") if options.data else [], trained())
    ratios = []
    for name, scored in islice(sets, 2 if options.quick else None):
        errors = _errors(scored, 2 if options.quick else max(12, 100 // scored.classes))
        ratios.append(errors["mixmeter"] / min(errors[method] for method in METHODS))
        note = ", ".join(f"{method} {error:.4f}" for method, error in errors.items())
        yield Row(f"{name}, K = {scored.classes}", ratios[-1], "× QuaPy's best", note)
    yield Row("Geometric mean", gmean(ratios), "× QuaPy's best", "target 0.9, aim 0.75")
    yield Row("Worst set", max(ratios), "× QuaPy's best", "target 1.15")


def _errors(scored: Scored, splits: int, bags: int = 5) -> dict[str, float]:
    rng = np.random.default_rng(0)
    errors = defaultdict(list)
    for _ in range(splits):
        parts = np.split(rng.permutation(len(scored.labels)), [1000 if len(scored.labels) > 3000 else 500])
        sample, pool = (Scored(scored.scores[rows], scored.labels[rows]) for rows in parts)
        model = parse_model(calibrate(*sample).model)
        peers = {method: quantifier(method, *sample) for method in METHODS}
        for _ in range(bags):
            counts = rng.multinomial(BAG, rng.dirichlet(np.ones(scored.classes)))
            bag = pool.scores[pool.draw(counts, rng)]
            stream = Stream(model, seed=0)
            stream.observe_many(bag)
            ours = [share.estimate for share in stream.estimate().proportions.values()]
            for method, shares in ({"mixmeter": ours} | {m: peer(bag) for m, peer in peers.items()}).items():
                errors[method].append(np.abs(shares - counts / BAG).mean())
    return {method: float(np.mean(values)) for method, values in errors.items()}
