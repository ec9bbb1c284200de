"""Every error as an RFC 9457 problem document."""

import logging
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

import orjson
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from mixmeter.errors import InvalidInput, MixmeterError
from mixmeter.schema import describe

log = logging.getLogger("mixmeter.api")

MEDIA_TYPE = "application/problem+json"
MAX_DETAIL = 2000
"""A message may quote the name of a field, and a name can be as long as a body."""


@dataclass(slots=True)
class Problem:
    """An error. `code` is stable, for programs; `detail` names the field or row and the cause."""

    type: str
    title: str
    status: int
    code: str
    detail: str


class MalformedBody(MixmeterError):
    status, code = 400, "malformed_body"


class Unauthorized(MixmeterError):
    status, code = 401, "unauthorized"


class ReadOnlyKey(MixmeterError):
    status, code = 403, "read_only_key"


class ForeignSite(MixmeterError):
    status, code = 403, "foreign_site"


class NoSuchRoute(MixmeterError):
    status, code = 404, "not_found"


class SlowBody(MixmeterError):
    status, code = 408, "request_timeout"


class TooLarge(MixmeterError):
    status, code = 413, "too_large"


class UnsupportedMediaType(MixmeterError):
    status, code = 415, "unsupported_media_type"


_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "1"}}

BODY_ERRORS = (400, 408, 413, 415)
STREAM_ERRORS = (404, 409, 500)

_MEANINGS = {
    400: "The body cannot be parsed.",
    401: "The key is missing or unknown.",
    403: "The key may only read, or the request came from another site.",
    404: "There is no such stream.",
    408: "The body stopped arriving.",
    409: "The request conflicts with what is stored.",
    413: "The body is past a limit.",
    415: "The body's type or encoding is not supported.",
    422: "A field, parameter or row is wrong. Nothing was changed.",
    429: "Too much work is queued. Try again after `Retry-After` seconds.",
    500: "The stream's stored data is damaged.",
    503: "The store cannot be used right now. Try again after `Retry-After` seconds.",
}


def problem(error: Exception) -> Problem:
    match error:
        case MixmeterError():
            status, code, detail = error.status, error.code, str(error)
        case RequestValidationError():
            fields = ({**each, "loc": each["loc"][1:]} for each in error.errors())
            status, code, detail = InvalidInput.status, InvalidInput.code, describe(fields)
        case HTTPException():
            status, code = error.status_code, HTTPStatus(error.status_code).name.lower()
            detail = "there is no such route and method: /docs lists them"
        case _:
            log.error("A request failed", exc_info=error)
            status, code, detail = 500, MixmeterError.code, "a fault in the service: its log has the cause"
    return Problem("about:blank", HTTPStatus(status).phrase, status, code, detail[:MAX_DETAIL])


def problem_response(error: Exception) -> Response:
    document = problem(error)
    if isinstance(error, MixmeterError):
        # Its frames hold the refused body in a cycle, which could wait a long time for the collector.
        error.__traceback__ = error.__context__ = None
    return Response(orjson.dumps(document), document.status, _HEADERS.get(document.status), MEDIA_TYPE)


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """The OpenAPI description of these error replies."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {status: {"description": _MEANINGS[status], "content": content} for status in statuses}
