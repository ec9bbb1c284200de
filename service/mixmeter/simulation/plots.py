"""How studies are drawn. Figures are returned, not saved."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mixmeter.arrays import Array
from mixmeter.simulation.study import LABELS, Study

_OKABE_ITO = ("#000000", "#0072b2", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#e69f00", "#999999")
COLOURS = dict(zip(LABELS, _OKABE_ITO, strict=True))
MOST_CLASSES = 6


def panels(rows: int, columns: int, height: float = 3.2, *, sharey: bool = False) -> tuple[Figure, Array]:
    figure = Figure(figsize=(10, rows * height), dpi=90, layout="constrained")
    grid = figure.subplots(rows, columns, squeeze=False, sharey=sharey)
    for axes in grid.flat:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, grid


def legend(figure: Figure, *sources: Axes) -> None:
    """One for the whole figure, below it, where it covers no data."""
    entries = {
        label: handle for a in sources for handle, label in zip(*a.get_legend_handles_labels(), strict=True)
    }
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=5, frameon=False)


def draw(study: Study) -> Figure:
    """A row for each class, or for those with the widest intervals: error against n, and efficiency."""
    widest = sorted(study.shown, key=lambda name: -study.classes[name].interval_width.value)[:MOST_CLASSES]
    figure, grid = panels(len(widest), 2, 4.2 if len(widest) == 1 else 2.8)
    for name, (left, right) in zip([name for name in study.shown if name in widest], grid, strict=True):
        share = study.classes[name]
        for row, (estimator, result) in enumerate(share.estimators.items()):
            colour, efficiency = COLOURS[estimator], result.efficiency
            errors = [error or math.nan for error in result.rmse_by_look]
            left.plot(study.looks, errors, ".-", color=colour, label=LABELS[estimator])
            right.errorbar(efficiency.value, row, xerr=2 * efficiency.error, fmt="o", color=colour)
            right.plot(result.efficiency_in_theory, row, "|", color="0.3", ms=16, label="Limit in theory")
        bound = share.least_rmse * np.sqrt(study.n / np.array(study.looks))
        left.plot(study.looks, bound, ":", color="0.3", label="Cramér-Rao bound")
        left.set(xscale="log", yscale="log", xlabel="Observations", ylabel="Root mean squared error")
        shown = "".join(c if c.isprintable() else "?" for c in name[:40])
        left.set_title(f"{shown}: true share {share.truth:.4g}", parse_math=False)
        right.set_yticks(range(len(share.estimators)), [LABELS[e] for e in share.estimators])
        right.set(xlabel=f"Efficiency at n = {study.n:,}, ± 2 SE", ylim=(len(share.estimators) - 0.5, -0.5))
        right.set_xlim(np.array([-0.04, 1.04]) * max(1, right.get_xlim()[1]))
    legend(figure, *grid[0])
    return figure
