"""The arguments that several commands share, and what they lead to."""

import dataclasses
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import mixmeter_client
from mixmeter.errors import InvalidInput

if TYPE_CHECKING:
    from mixmeter_client import Client

URL = "http://127.0.0.1:8000"
KEY_VARIABLE = "MIXMETER_API_KEY"

_DEFINITION = ("model", "seed", "prior", "prior_weight", "exact_until")

Name = Annotated[str, typer.Argument(metavar="NAME", help="The stream's name.")]
DataFile = Annotated[
    Path, typer.Argument(metavar="FILE", help="CSV, TSV, JSON Lines, Parquet or Excel; - for standard input.")
]
ModelFile = Annotated[
    Path,
    typer.Option(
        "--model", metavar="MODEL.json", help="A model, or what fit or calibrate wrote; - for standard input."
    ),
]
Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--column", metavar="NAME", help="A column to read. Repeat it in class order. Default: by name."
    ),
]
TimeColumn = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Each row's time, in UTC unless it has a zone. Default: now."),
]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="A workbook's sheet, if several hold data.")]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="MODEL.json", help="Save the result here.")
]
Level = Annotated[float, typer.Option(metavar="P", help="The intervals' confidence level.")]
Seed = Annotated[int | None, typer.Option(metavar="N", help="For the stochastic methods.")]
Json = Annotated[bool, typer.Option("--json", help="Print what the matching route returns.")]
Url = Annotated[
    str,
    typer.Option(
        metavar="URL", envvar="MIXMETER_URL", help=f"The service. Its key is read from {KEY_VARIABLE}."
    ),
]


@contextmanager
def connect(url: str, retry_seconds: float = 2) -> Iterator["Client"]:
    """The key is never an option, so that it stays out of process lists and shell histories."""
    try:
        with mixmeter_client.Client(url, os.environ.get(KEY_VARIABLE), retry_seconds=retry_seconds) as client:
            yield client
    except mixmeter_client.MixmeterError as error:
        if error.code == "unreachable":
            error.add_note("Is `mixmeter serve` running there? --url names another place")
        elif isinstance(error, mixmeter_client.NotAllowed):
            error.add_note(f"The key is read from {KEY_VARIABLE}")
        raise


@contextmanager
def about(path: Path) -> Iterator[None]:
    """Within this, an error about the input names the file."""
    try:
        yield
    except InvalidInput as error:
        raise InvalidInput(f"{'standard input' if str(path) == '-' else path}: {error}") from None


def read_object(path: Path) -> dict[str, Any]:
    with about(path):
        try:
            found = json.loads(sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes())
        except (ValueError, RecursionError) as error:
            raise InvalidInput(f"this is not JSON: {error}") from None
        if not isinstance(found, dict):
            raise InvalidInput("expected a JSON object")
    return found


def read_definition(path: Path, seed: int | None) -> dict[str, Any]:
    """A stream's definition, from a bare model or from any object that has one."""
    found = read_object(path)
    definition = (
        {name: found[name] for name in _DEFINITION if name in found} if "model" in found else {"model": found}
    )
    return definition if seed is None else definition | {"seed": seed}


def as_json(result: Any) -> str:
    """In ASCII, which every terminal and pipe takes as it is."""
    return json.dumps(result, default=dataclasses.asdict)


def save(path: Path, result: Any) -> None:
    """Whole or not at all, so that a full disk does not cost the copy that was there."""
    target = path.resolve()
    if path.exists() and not path.is_file():
        path.write_text(as_json(result) + "\n")
        return
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        draft.write_text(as_json(result) + "\n")
        draft.replace(target)
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, str(path)) from None
