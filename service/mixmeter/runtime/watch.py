"""Tells listeners which streams have changed, on any worker.

One poll serves all of a worker's listeners. Writes do nothing for them, so no listener can slow one.
"""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

SHORTEST_PAUSE, LONGEST_PAUSE = 0.1, 2.0
EVENTS_A_SECOND = 1000
"""With more subscriptions the poll slows down, so that sending events leaves time for writes."""


@dataclass(eq=False)
class Listener:
    changed: set[str] = field(default_factory=set)
    woken: asyncio.Event = field(default_factory=asyncio.Event)


@dataclass
class Watched:
    version: str = ""
    listeners: set[Listener] = field(default_factory=set)


class Watcher:
    def __init__(self, version: Callable[[str], Awaitable[str]]) -> None:
        self._version = version
        self._streams: dict[str, Watched] = {}
        self._task: asyncio.Task[None] | None = None
        self._closed = False

    async def watch(self, names: Sequence[str], heartbeat: float) -> AsyncGenerator[list[str], None]:
        names, listener = list(dict.fromkeys(names)), Listener()
        for name in names:
            self._streams.setdefault(name, Watched()).listeners.add(listener)
        try:
            if not self._closed and (not self._task or self._task.done()):
                self._task = asyncio.create_task(self._run())
            await self._poll(names)
            listener.changed.update(names)
            while not self._closed:
                changed, listener.changed = listener.changed, set()
                listener.woken.clear()
                yield [name for name in names if name in changed]
                with suppress(TimeoutError):
                    async with asyncio.timeout(heartbeat):
                        await listener.woken.wait()
        finally:
            for name in names:
                self._streams[name].listeners.remove(listener)
                if not self._streams[name].listeners:
                    del self._streams[name]

    async def close(self) -> None:
        """End every listener's loop."""
        self._closed = True
        for watched in self._streams.values():
            for listener in watched.listeners:
                listener.woken.set()
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])

    async def _run(self) -> None:
        while self._streams:
            subscriptions = sum(len(watched.listeners) for watched in self._streams.values())
            await asyncio.sleep(min(max(SHORTEST_PAUSE, subscriptions / EVENTS_A_SECOND), LONGEST_PAUSE))
            await self._poll(list(self._streams))

    async def _poll(self, names: Iterable[str]) -> None:
        await asyncio.gather(*map(self._look_at, names))

    async def _look_at(self, name: str) -> None:
        try:
            version = await self._version(name)
        except Exception as error:  # a change too: the listener meets the error when it asks
            version = type(error).__name__
        if (watched := self._streams.get(name)) and watched.version != version:
            watched.version = version
            for listener in watched.listeners:
                listener.changed.add(name)
                listener.woken.set()
