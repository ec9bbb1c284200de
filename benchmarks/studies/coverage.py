"""How often intervals for known classes hold the truth.

The grid draws counts over finely binned normals and hands them to inference, as a summary would, so
that n = 1e6 costs no more than n = 30. The last rows go through `Stream`, for each kind of model.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np
from scipy import stats
from scipy.special import softmax

from benchmarks.harness import Options, Row
from benchmarks.synthetic import draw_labels, log_likelihoods, normals, scored
from mixmeter import Stream
from mixmeter.arrays import Floats
from mixmeter.inference.answer import Answer
from mixmeter.inference.likelihood import infer
from mixmeter.models import parse_model
from mixmeter.summaries.evidence import Evidence

SHARES, SIZES, DISTANCES = (0.001, 0.01, 0.1, 0.5), (30, 300, 3000, 1_000_000), (1.5, 3, 8)


def binned(classes: int, distance: float) -> Floats:
    """P(bin | class) for unit normals in a line."""
    edges = np.r_[-np.inf, np.linspace(-4, distance * (classes - 1) + 4, 30 * classes), np.inf]
    return np.diff(stats.norm.cdf(edges[:, None], distance * np.arange(classes)), axis=0)


def truth_of(classes: int, share: float) -> Floats:
    """The second class has the share, so that with three or more it has a neighbour on either side."""
    return np.where(np.arange(classes) == 1, share, (1 - share) / (classes - 1))


def answer_for(table: Floats, counts: np.ndarray, *, anytime: bool) -> Answer:
    rows = table[counts > 0]
    evidence = Evidence(rows / rows.max(axis=1, keepdims=True), counts[counts > 0].astype(float))
    return infer(evidence, np.full(table.shape[1], 1 / table.shape[1]), 0.95, anytime)


def one_look(classes: int, runs: int, rng: np.random.Generator) -> Iterator[Row]:
    cells, widths = {}, []
    for distance, share, n in product(DISTANCES, SHARES, SIZES):
        table, truth = binned(classes, distance), truth_of(classes, share)
        draws = rng.multinomial(n, table @ truth, runs)
        ends = np.array([answer_for(table, counts, anytime=False).intervals[1] for counts in draws])
        cells[distance, share, n] = np.mean((ends[:, 0] <= share) & (share <= ends[:, 1]))
        information = (table.T / np.maximum(table @ truth, 1e-300)) @ table
        bound = 2 * 1.96 * np.sqrt((np.linalg.inv(information)[1, 1] - share**2) / n)
        if n == max(SIZES) and bound < share:
            widths.append(np.diff(ends).mean() / bound)
    worst = min(cells, key=cells.__getitem__)
    note = f"worst of {len(cells)} cells of {runs} runs: {cells[worst]:.1%} at distance, share, n = {worst}"
    yield Row(f"K = {classes}: `interval` covers", 100 * np.mean(list(cells.values())), "%", note)
    yield Row(f"K = {classes}: width at n = 1e6, at most", max(widths), "× Cramér-Rao", "target 1.1")


def polled(classes: int, runs: int, rng: np.random.Generator) -> Row:
    """500 polls, spaced geometrically from n = 30 to 1e6, which gives the most chances to miss."""
    steps = np.diff(np.round(np.geomspace(30, 1e6, 500)).astype(int), prepend=0)
    misses = {}
    for distance, share in ((3, 0.5), (3, 0.01), (8, 0.001)):
        table, truth = binned(classes, distance), truth_of(classes, share)
        missed = np.zeros((runs, classes), bool)
        for run in range(runs):
            for counts in rng.multinomial(steps, table @ truth).cumsum(axis=0):
                ends = answer_for(table, counts, anytime=True).anytime_intervals
                missed[run] |= (truth < ends[:, 0]) | (truth > ends[:, 1])
        misses[share] = 100 * missed.mean()
    note = f"{runs} streams for each share: " + ", ".join(f"{v:.1f}% at {s}" for s, v in misses.items())
    return Row(f"K = {classes}: `anytime_interval` ever misses", np.mean(list(misses.values())), "%", note)


def through_streams(runs: int, rng: np.random.Generator) -> Iterator[Row]:
    classes, training = ["k0", "k1", "k2"], [0.6, 0.3, 0.1]
    kinds = {
        "densities": (normals(0, 2.5), lambda labels: 2.5 * labels + rng.normal(size=len(labels))),
        "log_likelihoods": (scored(3), lambda labels: log_likelihoods(labels, 3, rng)),
        "probabilities": (
            {"type": "probabilities", "classes": classes, "training_shares": training},
            lambda labels: softmax(log_likelihoods(labels, 3, rng) + np.log(training), axis=1),
        ),
        "binary_test": (
            {"type": "binary_test", "sensitivity": 0.9, "specificity": 0.96},
            lambda labels: rng.random(len(labels)) < np.where(labels == 0, 0.9, 0.04),
        ),
    }
    for kind, (definition, observe) in kinds.items():
        model, cells = parse_model(definition), []
        for share, n in product((0.01, 0.3), (30, 1000)):
            truth, held = truth_of(len(model.names), share), 0
            for _ in range(runs):
                stream = Stream(model, exact_until=0)
                stream.observe_many(observe(draw_labels(truth, n, rng)))
                low, high = stream.estimate().proportions[model.names[1]].interval
                held += low <= share <= high
            cells.append(100 * held / runs)
        yield Row(f"`Stream` of {kind}: covers", np.mean(cells), "%", f"worst of 4 cells: {min(cells):.1f}%")


def run(options: Options) -> Iterator[Row]:
    rng, scale = np.random.default_rng(0), 50 if options.quick else 1
    for classes, looks, streams in ((2, 1000, 200), (3, 1000, 100), (10, 300, 40)):
        yield from one_look(classes, looks // scale, rng)
        yield polled(classes, max(1, streams // scale), rng)
    yield from through_streams(300 // scale, rng)
