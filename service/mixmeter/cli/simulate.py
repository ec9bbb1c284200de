"""The commands that study the estimators on simulated streams: `simulate` and `reproduce`."""

import math
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mixmeter.cli import options
from mixmeter.cli.options import Level, ModelFile
from mixmeter.cli.text import note

if TYPE_CHECKING:
    from rich.console import RenderableType

    from mixmeter.simulation.study import Share, Study

Seed = Annotated[int, typer.Option(metavar="N", min=0, help="The same seed gives the same result.")]


def simulate(
    model: ModelFile,
    proportions: Annotated[
        str, typer.Option(metavar="P,P,...", help="The true shares in class order, such as 0.3,0.7.")
    ],
    n: Annotated[int, typer.Option("--n", "-n", metavar="N", help="Observations in each run.")] = 1000,
    runs: Annotated[int, typer.Option(metavar="N", help="How many streams to simulate.")] = 1000,
    width: Annotated[
        float, typer.Option(metavar="W", help="Plan for an interval this wide: 0.02 is ±1 point.")
    ] = 0.02,
    level: Level = 0.95,
    seed: Seed = 0,
    plot: Annotated[Path | None, typer.Option(metavar="OUT.png", help="Draw errors and efficiency.")] = None,
    json: Annotated[bool, typer.Option("--json", help="Print every figure as JSON.")] = False,
) -> None:
    """Try the estimators on a densities model, and find how many observations it needs."""
    try:
        truth = [float(share) for share in proportions.split(",")]
    except ValueError:
        raise typer.BadParameter("expected numbers such as 0.3,0.7", param_hint="--proportions") from None
    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise typer.BadParameter("the name must end in .png, .svg or .pdf", param_hint="--plot")
    definition = options.read_definition(model, None)

    import orjson

    from mixmeter.cli import display
    from mixmeter.simulation import study

    members = {"n": n, "runs": runs, "width": width, "level": level, "seed": seed}
    members |= {name: value for name, value in definition.items() if name != "seed"}
    result = study.simulate(proportions=truth, track=_track, **members)
    if json:
        print(options.as_json(orjson.loads(orjson.dumps(result))))  # orjson turns NaN into null
    else:
        display.show(*_report(result))
    if plot:
        from mixmeter.simulation.plots import draw

        draw(result).savefig(plot)


def reproduce(
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save the tables and the figures here.")
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Fewer and shorter runs: seconds.")] = False,
    seed: Seed = 0,
) -> None:
    """Reproduce the results of the two papers behind mixmeter. It takes a few minutes."""
    from mixmeter.cli import display
    from mixmeter.simulation import papers

    if out:
        out.mkdir(parents=True, exist_ok=True)
    for exhibit in papers.reproduce(quick=quick, seed=seed, track=_track):
        for table in exhibit.tables:
            cells = display.table(list(table.rows[0]), [list(row.values()) for row in table.rows])
            display.show(display.line(table.title, "bold"), cells, "")
        if out:
            markdown = "\n".join(table.markdown() for table in exhibit.tables)
            (out / f"{exhibit.name}.md").write_text(markdown, encoding="utf-8")
            exhibit.figure.savefig(out / f"{exhibit.name}.png")
    note(f"The tables and figures are in {out}." if out else "To keep the figures, add --out DIR.")


def _track(runs: range, title: str) -> Iterable[int]:
    """A bar on standard error, if that is a terminal."""
    from rich.console import Console
    from rich.progress import track

    return track(runs, title, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())


def _report(study: "Study") -> Iterator["RenderableType"]:
    from mixmeter.cli.display import count, line

    yield line(f"{count(study.runs, 'run')} of {count(study.n, 'observation')}, ± one standard error", "bold")
    if study.information_ratio is None:
        yield line(
            "The theory does not apply: a class is absent, or looks just like a mixture of the others."
        )
    else:
        yield line(f"An observation is worth {study.information_ratio:.3g} of a labelled one (ρ).")
    for name, share in study.shown.items():
        yield line("")
        yield from _class_report(name, share, study.level)
    needed = study.needed
    once, always = (f"{n:,}" if n else "out of reach" for n in (needed.interval, needed.anytime_interval))
    yield line("")
    yield line(f"Observations needed for intervals {needed.width:g} wide: {once}", "bold")
    yield line(f"For intervals that hold however often you look: {always}")


def _class_report(name: str, share: "Share", level: float) -> Iterator["RenderableType"]:
    from mixmeter.cli import display
    from mixmeter.simulation.study import LABELS

    places = f".{max(3, display.decimals(share.interval_width.value / 40))}f"
    rows = [
        [
            LABELS[estimator],
            f"{result.bias:+{places}}",
            f"{result.rmse.value:{places}}",
            "" if math.isnan(result.efficiency.value) else f"{result.efficiency:.2f}",
            "" if math.isnan(result.efficiency_in_theory) else f"{result.efficiency_in_theory:.2f}",
        ]
        for estimator, result in share.estimators.items()
    ]
    yield display.line(f"{name}: true share {share.truth:.4g}", "bold")
    yield display.table(["Estimator", "Bias", "RMS error", "Efficiency", "In theory"], rows)
    if not math.isnan(share.least_rmse):
        yield display.line(f"The Cramér-Rao bound on the RMS error is {share.least_rmse:{places}}.")
    yield display.line(
        f"The {100 * level:g}% interval was {share.interval_width.value:.3g} wide "
        f"and held the truth in {share.coverage:.1%} of runs."
    )
