"""The commands that need no service: `fit`, `calibrate` and `estimate`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

import mixmeter
from mixmeter.cli import options
from mixmeter.cli.options import Columns, DataFile, Json, Level, ModelFile, Output, Seed, Sheet, TimeColumn
from mixmeter.cli.text import note


def fit(
    file: DataFile,
    components: Annotated[str, typer.Option(metavar="K|auto", help="How many components to find.")],
    column: Annotated[str | None, typer.Option(metavar="NAME", help="The column of values.")] = None,
    count_column: Annotated[
        str | None, typer.Option(metavar="NAME", help="For grouped data: how often each value was seen.")
    ] = None,
    family: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="normal (default), lognormal, exponential, gamma or poisson."),
    ] = None,
    method: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="penalized (default), standard, constrained, sem, saem or mcem."),
    ] = None,
    iterations: Annotated[int | None, typer.Option(metavar="N", help="How many to run at most.")] = None,
    seed: Seed = None,
    level: Level = 0.95,
    sheet: Sheet = None,
    plot: Annotated[Path | None, typer.Option(metavar="OUT.png", help="Draw the data and the fit.")] = None,
    output: Output = None,
    json: Json = False,
) -> None:
    """Fit a mixture to an unlabelled sample."""
    if components != "auto" and not components.isdecimal():
        raise typer.BadParameter(f"{components!r} is neither a count nor auto", param_hint="--components")
    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise typer.BadParameter("the name must end in .png, .svg or .pdf", param_hint="--plot")

    from mixmeter.cli import display
    from mixmeter.tables import File, read_sample

    with options.about(file):
        sample = read_sample(File(file, sheet), [column] if column else [], count_column)
        if sample.counts is not None and count_column is None:
            note(f"Read as grouped data: each {sample.columns[0]} with its count.")
        members = {"family": family, "method": method, "iterations": iterations, "seed": seed, "level": level}
        with sample.located():
            wanted = components if components == "auto" else int(components)
            result = mixmeter.fit(sample.values, wanted, counts=sample.counts, **members)
    if plot:
        from mixmeter.cli.plots import draw_fit

        draw_fit(result, sample).savefig(plot)
    if output:
        options.save(output, result)
    display.report(result, display.fit, json)


def calibrate(
    file: DataFile,
    label_column: Annotated[str, typer.Option(metavar="NAME", help="Each row's true class.")] = "label",
    column: Columns = None,
    classes: Annotated[
        list[str] | None,
        typer.Option("--class", metavar="NAME", help="Repeat it to set the class order. Default: sorted."),
    ] = None,
    sheet: Sheet = None,
    output: Output = None,
    json: Json = False,
) -> None:
    """Make a model from a classifier's scores on a labelled sample."""
    from mixmeter.cli import display
    from mixmeter.tables import File, read_labelled

    with options.about(file):
        sample = read_labelled(File(file, sheet), label_column, column or [], classes or [])
        with sample.located():
            result = mixmeter.calibrate(sample.values, sample.labels, sample.classes)
    if output:
        options.save(output, result)
    if json:
        print(options.as_json(result))
        return
    counts = Counter(sample.labels)
    display.show(
        display.labelled({name: counts[name] for name in sample.classes}), *display.warnings(result.warnings)
    )
    note(f"The model is in {output}." if output else "To keep the model, add --output MODEL.json.")


def estimate(
    file: DataFile,
    model: ModelFile,
    column: Columns = None,
    time_column: TimeColumn = None,
    level: Level = 0.95,
    seed: Seed = None,
    sheet: Sheet = None,
    json: Json = False,
) -> None:
    """Estimate the shares in a file, with no service."""
    if str(file) == str(model) == "-":
        raise typer.BadParameter("only one of FILE and --model can be standard input")
    definition = options.read_definition(model, seed)

    from mixmeter.cli import display
    from mixmeter.tables import File, Form, Reader

    with options.about(model):
        stream = mixmeter.Stream(**{"seed": 0, **definition})  # so that a file always gives one result
    data, reader = File(file, sheet), Reader(Form.of(stream.model), column or [], time_column)
    with options.about(file), display.progress() as advance:
        for table in reader.tables(data):
            with reader.read(table).located() as rows:
                stream.observe_many(rows.values, rows.times)
            advance(stream.n, data.done)
    result = stream.estimate(level)
    display.report(result, display.estimate, json)
