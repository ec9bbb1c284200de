"""The client that blocks."""

import time
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar
from weakref import WeakSet

import httpx

from mixmeter_client import _routes
from mixmeter_client._replies import Events, is_events
from mixmeter_client._sender import Sender
from mixmeter_client._session import URL, Backoff, Call, Outcome, Session
from mixmeter_client.results import Estimate

P = ParamSpec("P")
T = TypeVar("T")
Owner = TypeVar("Owner")


def _blocking(route: Callable[Concatenate[Owner, P], Call[T]]) -> Callable[Concatenate[Owner, P], T]:
    @wraps(route)
    def method(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> T:
        call = route(self, *args, **kwargs)
        outcome: Outcome | None = None
        while True:
            try:
                step, outcome = call.send(outcome), None
            except StopIteration as end:
                done: T = end.value
                return done
            if not isinstance(step, httpx.Request):
                time.sleep(step)
                continue
            try:
                outcome = self._http.send(step)
            except httpx.RequestError as error:
                outcome = error

    return method


class Client:
    """A connection to the service, which threads may share.

    A request that fails for a passing reason is sent again for up to `retry_seconds`, and counts once.
    """

    def __init__(
        self,
        url: str = URL,
        api_key: str | None = None,
        *,
        timeout: float = 30,
        retry_seconds: float = 30,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        self._session = Session(url, api_key, timeout, retry_seconds)
        self._http = httpx.Client(transport=transport)
        self._senders: WeakSet[Sender] = WeakSet()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Senders that are still open deliver what they hold first."""
        with ExitStack() as stack:
            stack.callback(self._http.close)
            for sender in self._senders:
                stack.callback(sender.close)

    def stream(self, name: str) -> "RemoteStream":
        """An existing stream. No request is made."""
        return RemoteStream(self, name)

    create_stream = _blocking(_routes.create_stream)
    import_stream = _blocking(_routes.import_stream)
    list_streams = _blocking(_routes.list_streams)
    pool = _blocking(_routes.pool)
    fit = _blocking(_routes.fit)
    calibrate = _blocking(_routes.calibrate)

    def events(
        self, streams: Sequence["str | RemoteStream"], level: float = 0.95
    ) -> Generator[Estimate, None, None]:
        """Each stream's estimate now, and again whenever it changes. Resumes after a break."""
        events, backoff = Events(), Backoff(self._session.retry_seconds)
        while True:
            request = _routes.listening(self._session, streams, level, events)
            outcome: Outcome = httpx.ReadError("the service ended the events", request=request)
            try:
                with closing(self._http.send(request, stream=True)) as response:
                    if is_events(response):
                        for chunk in response.iter_bytes():
                            backoff.reset()
                            yield from events.read(chunk)
                    else:
                        response.read()
                        outcome = response
            except httpx.RequestError as error:
                outcome = error
            time.sleep(backoff.wait(outcome))


class RemoteStream(_routes.AnyStream):
    """A stream on the service, with the methods of `mixmeter.Stream`."""

    def __init__(self, client: Client, name: str) -> None:
        super().__init__(client._session, name)
        self._client = client
        self._http = client._http

    observe = _blocking(_routes.observe)
    observe_many = _blocking(_routes.observe_many)
    upload = _blocking(_routes.upload)
    next_row = _blocking(_routes.next_row)
    estimate = _blocking(_routes.estimate)
    history = _blocking(_routes.history)
    histogram = _blocking(_routes.histogram)
    info = _blocking(_routes.info)
    export = _blocking(_routes.export)
    delete = _blocking(_routes.delete)

    def events(self, level: float = 0.95) -> Generator[Estimate, None, None]:
        return self._client.events([self], level)

    def sender(self, *, capacity: int = 100_000, linger: float = 0.05, block: bool = True) -> Sender:
        """For hot paths: takes observations one by one, and sends them in batches in the background."""
        sender = Sender(self.observe_many, capacity, linger, block)
        self._client._senders.add(sender)
        return sender
