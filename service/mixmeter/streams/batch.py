"""Observations that a model has read and that have their times: one entry of a stream's log."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mixmeter.arrays import Array, Floats, Ints
from mixmeter.errors import UnreadableState

VERSION = 1
_HEADER = struct.Struct("<BBHIq")
"""Version, whether each row has its own time, row width, rows, and the time if they share one."""


@dataclass(slots=True)
class Batch:
    times: int | Ints
    """In microseconds: one for all, or one each."""
    rows: Floats
    cells: Array

    def __len__(self) -> int:
        return len(self.rows)

    def part(self, start: int, stop: int | None = None) -> "Batch":
        times = self.times if isinstance(self.times, int) else self.times[start:stop]
        return Batch(times, self.rows[start:stop], self.cells[start:stop])

    @property
    def each_time(self) -> Ints:
        return np.full(len(self.rows), self.times) if isinstance(self.times, int) else self.times

    @classmethod
    def join(cls, batches: Sequence["Batch"]) -> "Batch":
        if len(batches) == 1:
            return batches[0]
        times = [batch.times for batch in batches]
        if {int}.issuperset(map(type, times)):
            joined = np.array(times).repeat([len(batch.rows) for batch in batches])
        else:
            joined = np.concatenate([batch.each_time for batch in batches])
        return cls(
            joined, np.concatenate([b.rows for b in batches]), np.concatenate([b.cells for b in batches])
        )

    def to_bytes(self) -> bytes:
        n, width = self.rows.shape
        if isinstance(self.times, int):
            return b"".join((_HEADER.pack(VERSION, 0, width, n, self.times), self.rows.data, self.cells.data))
        return b"".join(
            (_HEADER.pack(VERSION, 1, width, n, 0), self.rows.data, self.times.data, self.cells.data)
        )

    @classmethod
    def from_bytes(cls, data: bytes | memoryview) -> "Batch":
        if len(data) < _HEADER.size or data[0] != VERSION:
            raise UnreadableState("a log entry is damaged, or in a newer format than this release reads")
        _, timed, width, n, time = _HEADER.unpack_from(data)
        if len(data) != _HEADER.size + n * (8 * width + 8 * timed + 2):
            raise UnreadableState("a log entry has the wrong length")
        body = bytearray(data)  # writable, as the kernels are compiled for
        rows = np.frombuffer(body, np.float64, n * width, _HEADER.size).reshape(n, width)
        times = np.frombuffer(body, np.int64, n, _HEADER.size + rows.nbytes) if timed else time
        return cls(times, rows, np.frombuffer(body, np.uint16, n, len(body) - 2 * n))
