"""The map from a classifier's scores to class likelihoods.

It starts from the scores as they are, and adds what the labels support: a bias per class, a temperature,
a bend shared by all classes, a curve for each class, and each score's say on the other classes.
"""

import os
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logsumexp, ndtri, softmax

from mixmeter.arrays import Floats, Ints
from mixmeter.fitting.calibration_regression import Design, regress

E = lambda k, d: type(d)(os.environ.get(k, d))
EVERY = -1


class Term(NamedTuple):
    group: str
    input: int
    output: int
    shapes: list[int]


def fit_map(inputs, labels, classes, is_log):
    n, width = inputs.shape
    knots = _knots(inputs, is_log)
    inputs = np.clip(inputs, knots[0], knots[-1])
    ordered = np.sort(inputs, axis=None)
    rank = (np.searchsorted(ordered, knots) + np.searchsorted(ordered, knots, "right") + 1) / (
        2 * ordered.size + 2
    )
    if is_log:
        line = np.clip(knots, -E("CLIP", 16.0), E("CLIP", 16.0))
        chance = expit(knots) if width == 1 else np.exp(knots)
    else:
        low, middle, high = np.quantile(ordered, [0.1, 0.5, 0.9])
        line = np.clip((knots - middle) / ((high - low) or np.ptp(knots)) * 5, -16, 16)
        chance = expit(line)
    soft = np.arcsinh(knots / 2 if is_log else line / 2) * 2
    if width > 1:
        top = np.sort(inputs.max(axis=1))
        rank = (
            rank + (np.searchsorted(top, knots) + np.searchsorted(top, knots, "right") + 1) / (2 * n + 2)
        ) / 2
    waves = [
        np.cos(np.pi * j * rank) / j ** E("DECAY", 1.0) * E("WAVE", 2.0) for j in range(1, E("NW", 8) + 1)
    ]
    shapes = np.array(
        [
            np.ones(len(knots)),
            line / E("TS", 3.0),
            soft,
            4 * chance,
            ndtri(rank),
            np.logaddexp(0, line) / 3 if width == 1 else np.sqrt(chance) * 4,
            *waves,
        ]
    )
    bend = list(range(2, 6))
    wave = list(range(6, len(shapes)))
    values = np.stack([[np.interp(inputs[:, c], knots, shape) for shape in shapes] for c in range(width)])
    counts = np.bincount(labels, minlength=classes)
    terms = []
    trusted = is_log and (width > 1 or classes == 2)
    if classes == 2:
        terms = [
            Term("bias", 0, 1, [0]),
            Term("temp", 0, 1, [1]),
            Term("bend", 0, 1, bend),
            Term("wave", 0, 1, wave),
        ]
    elif width == 1:
        for k in range(classes):
            terms += [
                Term("bias", 0, k, [0]),
                Term("temp", 0, k, [1]),
                Term("bend", 0, k, bend),
                Term("wave", 0, k, wave[:4]),
            ]
    else:
        terms = [
            Term("temp", EVERY, EVERY, [1]),
            Term("bend", EVERY, EVERY, bend),
            Term("wave", EVERY, EVERY, wave),
        ]
        for k in range(classes):
            terms += [Term("bias", k, k, [0]), Term("own", k, k, eval(E("OWN", "[2, 3]")))]
            for c in range(classes):
                if c != k:
                    terms += [Term(f"cross{j}", c, k, [j]) for j in eval(E("CROSS", "[2, 3]"))]
    terms = [t for t in terms if t.group not in E("DROP", "").split(",")]
    centres = values.mean(axis=2)
    centres[:, 0] = 0
    if not E("CENTRE", 1):
        centres[:] = 0
    if trusted:
        centres[:, 1] = 0
    if width > 1 and E("CENTRE", 1) == 2:
        sm = softmax(inputs, axis=1)
        w = sm * (1 - sm)
        centres = np.einsum("cjn,nc->cj", values, w) / w.sum(0)[:, None]
        centres[:, 0] = 0
    if width == 1 and trusted:
        centres[0, 2:] = [np.interp(0, knots, s) for s in shapes[2:]]
    names = sorted({t.group for t in terms})
    groups, columns, features = [], [[] for _ in range(classes)], [[] for _ in range(classes)]
    start = []
    for t in terms:
        for j in t.shapes:
            for k in range(classes) if t.output == EVERY else [t.output]:
                columns[k].append(len(groups))
                features[k].append((k, j, 0.0) if t.input == EVERY else (t.input, j, centres[t.input, j]))
            groups.append(names.index(t.group))
            start.append(-E("TS", 3.0) * 0.7 if trusted and j == 1 and t.group == "temp" else 0.0)
    if trusted:
        own = np.column_stack([np.interp(inputs[:, c], knots, line) for c in range(width)])
        offsets = own if width > 1 else np.column_stack([np.zeros(n), own])
    else:
        offsets = np.tile(np.log(counts), (n, 1))
    design = Design(
        offsets,
        [np.array([values[c, j] - m for c, j, m in f]).reshape(-1, n).T for f in features],
        [np.array(c, int) for c in columns],
        np.array(groups),
    )
    fit = regress(design, labels, np.array(start))
    logits = design.logits(fit.coefficients)
    shares = np.log(softmax(logits, axis=1).mean(axis=0))
    curves = {}
    for k in range(classes):
        for column, (c, j, m) in zip(columns[k], features[k]):
            curves[c, k] = curves.get((c, k), 0) + fit.coefficients[column] * (shapes[j] - m)
        key = (k if width > 1 else 0, k)
        curves[key] = (
            curves.get(key, np.zeros(len(knots)))
            - shares[k]
            + (line * (width > 1 or k == 1) if trusted else np.log(counts[k]))
        )
    return knots, curves, logits - shares, fit.left_out, dict(zip(names, fit.variances.round(4)))


def _knots(inputs, is_log):
    finite = inputs[np.isfinite(inputs)]
    if finite.size == 0:
        finite = np.array([-4.0, 4.0])
    low, high = finite.min() - 2 * np.isneginf(inputs).any(), finite.max() + 2 * np.isposinf(inputs).any()
    steps = np.linspace(0, 1, 25)
    knots = [np.quantile(finite, steps, method="nearest"), [low, high]]
    if inputs.shape[1] > 1:
        knots.append(np.quantile(inputs.max(axis=1), steps[::3], method="nearest"))
    knots.append(
        np.sinh(np.linspace(-3, 3, 25)) * 1.6
        if is_log
        else np.linspace(*np.quantile(finite, [0.01, 0.99]), 16)
    )
    return np.unique(np.clip(np.concatenate(knots), low, high))
