"""Creating, listing, deleting, exporting and importing streams."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import TypeAdapter

from mixmeter.api import limits
from mixmeter.api.bodies import Body
from mixmeter.api.json_body import parse_object
from mixmeter.api.parameters import ListQuery, NoQuery, StreamName
from mixmeter.api.problems import BODY_ERRORS, STREAM_ERRORS, documented
from mixmeter.api.reference import json_body
from mixmeter.api.replies import reply
from mixmeter.api.worker import ThisWorker
from mixmeter.runtime import Backup
from mixmeter.schema import parse
from mixmeter.streams import Definition
from mixmeter_client.results import StreamInfo, StreamPage

router = APIRouter(prefix="/v1/streams", tags=["Streams"])

_DEFINITION = TypeAdapter(Definition)
_BACKUP = TypeAdapter(Backup)

_EXAMPLES = {
    "A measurement with known densities": {
        "model": {
            "type": "densities",
            "components": [
                {"name": "faulty", "family": "normal", "mean": 3, "sd": 1},
                {"name": "good", "family": "normal", "mean": 0, "sd": 1},
            ],
        },
        "seed": 7,
    },
    "A calibrated classifier": {
        "model": {
            "type": "probabilities",
            "classes": ["ham", "spam"],
            "training_shares": [0.5, 0.5],
            "score_class": "spam",
        }
    },
    "An imperfect test": {
        "model": {"type": "binary_test", "sensitivity": {"correct": 103, "total": 122}, "specificity": 0.995}
    },
    "Components learned from the stream": {"model": {"type": "learned", "family": "normal", "components": 2}},
}


@router.put(
    "/{name}",
    status_code=201,
    response_model=StreamInfo,
    response_description="The stream was created.",
    responses={200: {"model": StreamInfo, "description": "It exists with this definition."}}
    | documented(*BODY_ERRORS, *STREAM_ERRORS),
    openapi_extra=json_body(Definition, _EXAMPLES),
)
async def create_stream(
    request: Request, worker: ThisWorker, name: StreamName, _: Annotated[NoQuery, Query()]
) -> Response:
    """Safe to repeat. If the name has another definition, the reply is 409. An omitted `seed` matches any."""
    async with Body(request, worker.room, limit=limits.DEFINITION_BYTES) as data:
        definition = await worker.parsers.run(lambda: parse(_DEFINITION, parse_object(data)))
        info, created = await worker.runtime.create(name, definition)
    return reply(info, 201 if created else 200)


@router.get("", response_model=StreamPage)
async def list_streams(worker: ThisWorker, query: Annotated[ListQuery, Query()]) -> Response:
    """A page of streams, in order of name."""
    return reply(await worker.runtime.list_streams(query.prefix, query.limit, query.cursor))


@router.get("/{name}", response_model=StreamInfo, responses=documented(*STREAM_ERRORS))
async def get_stream(worker: ThisWorker, name: StreamName, _: Annotated[NoQuery, Query()]) -> Response:
    """The stream's definition and count."""
    return reply(await worker.runtime.info(name))


@router.delete("/{name}", status_code=204, responses=documented(*STREAM_ERRORS))
async def delete_stream(worker: ThisWorker, name: StreamName, _: Annotated[NoQuery, Query()]) -> None:
    """Delete the stream and all that it has counted."""
    await worker.runtime.delete(name)


@router.get("/{name}/state", response_model=Backup, responses=documented(*STREAM_ERRORS))
async def export_stream(worker: ThisWorker, name: StreamName, _: Annotated[NoQuery, Query()]) -> Response:
    """The whole stream, to keep as a backup or to import into another service."""
    return reply(dict(await worker.runtime.export(name)))


@router.put(
    "/{name}/state",
    status_code=201,
    response_model=StreamInfo,
    responses=documented(*BODY_ERRORS, *STREAM_ERRORS),
    openapi_extra=json_body(Backup, {}),
)
async def import_stream(
    request: Request, worker: ThisWorker, name: StreamName, _: Annotated[NoQuery, Query()]
) -> Response:
    """Make a stream from an export. The name must be free."""
    async with Body(request, worker.room) as data, worker.turn(len(data)):
        backup = await worker.parsers.run(lambda: parse(_BACKUP, parse_object(data)))
        return reply(await worker.runtime.import_(name, backup), 201)
