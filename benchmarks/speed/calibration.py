"""The time to calibrate a classifier, to read its scores, and to answer after 100,000 of them."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import orjson

from benchmarks.classifiers import miscalibrated
from benchmarks.harness import Options, Row, seconds
from benchmarks.quapy_peers import quantifier
from mixmeter import Stream, calibrate
from mixmeter.models import parse_model


def run(options: Options) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    n = 5_000 if options.quick else 100_000
    for classes, labelled in (2, 1000), (10, 1000), (64, 1280 if options.quick else 6400):
        sample = miscalibrated(classes, 2 + np.log(classes), labelled // classes, rng)
        scores = rng.permutation(miscalibrated(classes, 2 + np.log(classes), n // classes + 1, rng).scores)[
            :n
        ]
        stored = calibrate(*sample).model
        took = seconds(partial(calibrate, *sample), 1 if classes > 10 else 3)
        size = f"the model is {len(orjson.dumps(stored)) / 1000:,.0f} kB"
        yield Row(f"Calibrate on {labelled:,} rows, K = {classes}", took * 1e3, "ms", size)

        model = parse_model(stored)
        yield Row(
            f"Read one row's scores, K = {classes}", seconds(partial(model.read, scores), 3) / n * 1e9, "ns"
        )
        stream = Stream(model, seed=0)
        stream.observe_many(scores)
        ours, note = seconds(stream.estimate, 15 if classes <= 10 else 3), ""
        if classes <= 10:
            theirs = seconds(partial(quantifier("KDEy", *sample), scores), 1)
            note = f"QuaPy's KDEy alone: {theirs:.2f} s, {theirs / ours:,.0f}× as long (target 100×)"
        yield Row(f"Estimate with intervals at n = {n:,}, K = {classes}", ours * 1e3, "ms", note)
