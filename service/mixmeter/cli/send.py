"""`mixmeter send`."""

import re
from typing import TYPE_CHECKING, Annotated

import typer

from mixmeter.cli import options
from mixmeter.cli.options import URL, Columns, DataFile, Json, Name, Sheet, TimeColumn, Url
from mixmeter.errors import InvalidObservation, MixmeterError
from mixmeter_client import errors

if TYPE_CHECKING:
    from mixmeter.tables import Observations
    from mixmeter_client import RemoteStream
    from mixmeter_client.results import Receipt

RETRY_SECONDS = 60


def send(
    name: Name,
    file: DataFile,
    column: Columns = None,
    time_column: TimeColumn = None,
    source: Annotated[
        str | None,
        typer.Option(
            metavar="ID", help="Name the load yourself: as many rows as the stream has from ID are skipped."
        ),
    ] = None,
    sheet: Sheet = None,
    url: Url = URL,
    json: Json = False,
) -> None:
    """Send a file's rows to a stream.

    Safe to run again: after an interruption, or when the file has grown, it sends only the rows that the
    stream lacks. A file with other content is sent whole.
    """
    with options.connect(url) as client:
        info = client.stream(name).info()

    from mixmeter.cli import display
    from mixmeter.cli.loads import Load
    from mixmeter.tables import File, Form, Reader

    data, reader = (
        File(file, sheet),
        Reader(Form.described(info.model, info.classes, info.shape), column or [], time_column),
    )
    with options.connect(url, RETRY_SECONDS) as client, options.about(file), display.progress() as advance:
        stream, accepted, receipt = client.stream(name), 0, None
        with Load(stream, url, data, reader, source) as load:
            try:
                for offset, rows in load.batches():
                    receipt = _post(stream, rows, load.source, offset)
                    accepted += receipt.accepted
                    advance(offset + len(rows), data.done)
            except (MixmeterError, errors.MixmeterError) as error:
                if counted := load.skipped + accepted:
                    error.args = (f"{error}. The first {counted:,} rows are counted: send again to go on",)
                raise
        receipt = receipt or stream.observe_many([])
    receipt.accepted = accepted
    skipped = f", and skipped {load.skipped:,} that it already had" if load.skipped else ""
    summary = f"Sent {display.count(accepted, 'row')} to {name}{skipped}. It now has {receipt.n:,}."
    print(options.as_json(receipt) if json else summary)


def _post(stream: "RemoteStream", rows: "Observations", source: str, offset: int) -> "Receipt":
    import orjson

    with rows.located():
        try:
            if getattr(rows.values, "dtype", None) == "float64":
                return stream.observe_many(rows.values, rows.times, source=source, offset=offset)
            body = orjson.dumps(
                {"values": rows.values, "times": rows.times}, option=orjson.OPT_SERIALIZE_NUMPY
            )
            return stream.upload(body, "application/json", source=source, offset=offset)
        except errors.InvalidInput as error:
            if found := re.match(r"(?:\w+\[\d+\] \()?row (\d+)\)?: (.*)", error.detail):
                raise InvalidObservation(int(found[1]) - 1, found[2]) from None
            raise
