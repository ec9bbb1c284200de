"""The client for asyncio."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Coroutine, Sequence
from contextlib import aclosing
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import httpx

from mixmeter_client import _routes
from mixmeter_client._replies import Events, is_events
from mixmeter_client._session import URL, Backoff, Call, Outcome, Session
from mixmeter_client.results import Estimate

P = ParamSpec("P")
T = TypeVar("T")
Owner = TypeVar("Owner")


def _awaitable(
    route: Callable[Concatenate[Owner, P], Call[T]],
) -> Callable[Concatenate[Owner, P], Coroutine[Any, Any, T]]:
    @wraps(route)
    async def method(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> T:
        call = route(self, *args, **kwargs)
        outcome: Outcome | None = None
        while True:
            try:
                step, outcome = call.send(outcome), None
            except StopIteration as end:
                done: T = end.value
                return done
            if not isinstance(step, httpx.Request):
                await asyncio.sleep(step)
                continue
            try:
                outcome = await self._http.send(step)
            except httpx.RequestError as error:
                outcome = error

    return method


class AsyncClient:
    """`Client`, with methods to await."""

    def __init__(
        self,
        url: str = URL,
        api_key: str | None = None,
        *,
        timeout: float = 30,
        retry_seconds: float = 30,
        transport: httpx.AsyncBaseTransport | None = None,
    ) -> None:
        self._session = Session(url, api_key, timeout, retry_seconds)
        self._http = httpx.AsyncClient(transport=transport)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        await self._http.aclose()

    def stream(self, name: str) -> "AsyncRemoteStream":
        """An existing stream. No request is made."""
        return AsyncRemoteStream(self, name)

    create_stream = _awaitable(_routes.create_stream)
    import_stream = _awaitable(_routes.import_stream)
    list_streams = _awaitable(_routes.list_streams)
    pool = _awaitable(_routes.pool)
    fit = _awaitable(_routes.fit)
    calibrate = _awaitable(_routes.calibrate)

    async def events(
        self, streams: Sequence["str | AsyncRemoteStream"], level: float = 0.95
    ) -> AsyncGenerator[Estimate, None]:
        """Each stream's estimate now, and again whenever it changes. Resumes after a break."""
        events, backoff = Events(), Backoff(self._session.retry_seconds)
        while True:
            request = _routes.listening(self._session, streams, level, events)
            outcome: Outcome = httpx.ReadError("the service ended the events", request=request)
            try:
                async with aclosing(await self._http.send(request, stream=True)) as response:
                    if is_events(response):
                        async for chunk in response.aiter_bytes():
                            backoff.reset()
                            for estimate in events.read(chunk):
                                yield estimate
                    else:
                        await response.aread()
                        outcome = response
            except httpx.RequestError as error:
                outcome = error
            await asyncio.sleep(backoff.wait(outcome))


class AsyncRemoteStream(_routes.AnyStream):
    """A stream on the service, with the methods of `mixmeter.Stream` to await."""

    def __init__(self, client: AsyncClient, name: str) -> None:
        super().__init__(client._session, name)
        self._client = client
        self._http = client._http

    observe = _awaitable(_routes.observe)
    observe_many = _awaitable(_routes.observe_many)
    upload = _awaitable(_routes.upload)
    next_row = _awaitable(_routes.next_row)
    estimate = _awaitable(_routes.estimate)
    history = _awaitable(_routes.history)
    histogram = _awaitable(_routes.histogram)
    info = _awaitable(_routes.info)
    export = _awaitable(_routes.export)
    delete = _awaitable(_routes.delete)

    def events(self, level: float = 0.95) -> AsyncGenerator[Estimate, None]:
        return self._client.events([self], level)
