"""The commands that manage and watch a service's streams."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from mixmeter.cli import options
from mixmeter.cli.options import URL, Json, Level, ModelFile, Name, Seed, Url
from mixmeter.cli.text import printable

WATCH_RETRY_SECONDS = 300


def create(name: Name, model: ModelFile, seed: Seed = None, url: Url = URL, json: Json = False) -> None:
    """Create a stream. Safe to repeat."""
    definition = options.read_definition(model, seed)
    with options.connect(url) as client:
        info = client.create_stream(name, **definition).info()
    summary = f"{info.name} is ready, with the classes {', '.join(info.classes)}."
    print(options.as_json(info) if json else printable(summary))


def watch(
    name: Name,
    level: Level = 0.95,
    once: Annotated[bool, typer.Option("--once", help="Print the estimate now, and exit.")] = False,
    url: Url = URL,
    json: Json = False,
) -> None:
    """Show a stream's estimate as it changes."""
    from rich.live import Live

    from mixmeter.cli import display

    with options.connect(url) as client:
        first = client.stream(name).estimate(level)  # a wrong URL fails at once; a later break is waited out
    with options.connect(url, WATCH_RETRY_SECONDS) as client:
        estimates = [first] if once else client.stream(name).events(level)
        if sys.stdout.isatty() and not (json or once):
            with Live(console=display.console(), auto_refresh=False) as live:
                for estimate in estimates:
                    live.update(display.estimate(estimate), refresh=True)
        else:
            for estimate in estimates:
                display.report(estimate, display.estimate, json)


def list_streams(
    prefix: Annotated[str | None, typer.Option(metavar="TEXT", help="Only names that start so.")] = None,
    url: Url = URL,
    json: Json = False,
) -> None:
    """List the streams."""
    from mixmeter.cli import display

    with options.connect(url) as client:
        whole = client.list_streams(prefix)
        while whole.next is not None:
            page = client.list_streams(prefix, cursor=whole.next)
            whole.streams += page.streams
            whole.unreadable += page.unreadable
            whole.next = page.next
    display.report(whole, display.streams, json)


def delete(
    name: Name,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask, even at a terminal.")] = False,
    url: Url = URL,
) -> None:
    """Delete a stream and all that it has counted."""
    with options.connect(url) as client:
        stream = client.stream(name)
        if sys.stdin.isatty() and not yes:
            typer.confirm(f"Delete {name} and its {stream.info().n:,} observations?", abort=True, err=True)
        stream.delete()
    print(f"Deleted {name}.")


def export(
    name: Name,
    file: Annotated[
        Path, typer.Argument(metavar="[FILE]", help="Where to write; - for standard output.")
    ] = Path("-"),
    url: Url = URL,
) -> None:
    """Write a whole stream as JSON, to back it up or move it."""
    with options.connect(url) as client:
        state = client.stream(name).export()
    print(options.as_json(state)) if str(file) == "-" else options.save(file, state)


def import_stream(
    name: Name,
    file: Annotated[
        Path, typer.Argument(metavar="[FILE]", help="What export wrote; - for standard input.")
    ] = Path("-"),
    url: Url = URL,
    json: Json = False,
) -> None:
    """Make a stream, under a free name, from an export."""
    state = options.read_object(file)
    with options.connect(url) as client:
        info = client.import_stream(name, state).info()
    print(options.as_json(info) if json else f"Imported {name}, with {info.n:,} observations.")
