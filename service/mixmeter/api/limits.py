"""What one request, and one worker, may take on. Each limit is stated in docs/api.md."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from mixmeter.api.problems import TooLarge
from mixmeter.store import Overloaded

T = TypeVar("T")

KIB, MIB = 2**10, 2**20

HEAD_BYTES = MIB
BODY_BYTES = 256 * MIB
DEFINITION_BYTES = 16 * MIB
ROWS = 2_000_000
LIKELIHOODS = 64_000_000
"""Rows times classes, which is what a batch takes in memory."""
POSTERIORS = 4_000_000
JSON_DEPTH = 32
JSON_VALUES = 24_000_000
JSON_VALUES_AT_ONCE = 1_200_000
"""Outside a body's long lists, or in one item of them. The largest model has fewer."""
STREAMS_PER_QUERY = 256
LISTENERS = 5_000

SMALL_BYTES = 64 * KIB
"""Parsing this much takes well under a millisecond, so it needs no thread."""
LARGE_BYTES = 4 * MIB
LARGE_BATCHES = 2
HELD_BYTES = 2 * BODY_BYTES
BODY_IDLE_SECONDS = 30
FITS_RUNNING, FITS_ADMITTED = 2, 32


def check_rows(rows: int, classes: int = 1, posteriors: bool = False) -> None:
    most = min(ROWS, (POSTERIORS if posteriors else LIKELIHOODS) // classes)
    if rows > most:
        why = "" if most == ROWS else f" with {classes} classes" + " and posteriors" * posteriors
        raise TooLarge(f"a request takes at most {most:,} rows{why}: send them in parts")


def batch_bytes(rows: int, classes: int, posteriors: bool) -> int:
    """What counting a batch takes, as the size of a body of two classes that takes about as much."""
    return 4 * rows * classes * (16 if posteriors else 1)


class Lane:
    """Threads for one kind of slow work, so that it holds up neither the event loop nor any other kind."""

    def __init__(self, what: str, threads: int, most: int) -> None:
        self._what, self._most = what, most
        self._threads = ThreadPoolExecutor(threads, thread_name_prefix=what)
        self.admitted = 0

    async def run(self, work: Callable[[], T]) -> T:
        if self.admitted >= self._most:
            raise Overloaded(f"{self.admitted} {self._what} are already running or waiting")
        self.admitted += 1
        try:
            return await asyncio.get_running_loop().run_in_executor(self._threads, work)
        finally:
            self.admitted -= 1
