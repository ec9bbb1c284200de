"""One stream of observations and every question that can be asked of it."""

import time as clocks
from collections.abc import Callable
from datetime import timedelta
from typing import Any, Self

import numpy as np
from pydantic import TypeAdapter

from mixmeter.models.observations import as_rows
from mixmeter.schema import parse
from mixmeter.streams import snapshot
from mixmeter.streams.batch import Batch
from mixmeter.streams.charts import histogram_of, steps_of
from mixmeter.streams.definition import Definition
from mixmeter.streams.excerpt import Excerpt
from mixmeter.streams.reporting import estimators_of
from mixmeter.streams.state import State, milestones
from mixmeter.streams.times import SECOND, stamps
from mixmeter.streams.window import When, Window, check_level, window_of
from mixmeter.summaries.evidence import Evidence
from mixmeter_client.results import Estimate, Histogram, History, Receipt, StreamInfo, TracePoint

Clock = Callable[[], float]

_DEFINITION = TypeAdapter(Definition)


class Stream:
    """The engine of the service, in process. One thread may use it at a time.

    >>> stream = Stream({"type": "binary_test", "sensitivity": 0.9, "specificity": 0.96}, seed=7)
    >>> stream.observe_many([True] * 38 + [False] * 162).n
    200
    >>> round(stream.estimate().proportions["positive"].estimate, 4)
    0.1744
    """

    def __init__(
        self,
        model: Any,
        *,
        seed: int | None = None,
        prior: dict[str, float] | list[float] | None = None,
        prior_weight: float | None = None,
        exact_until: int = 256,
        name: str | None = None,
        clock: Clock = clocks.time,
    ) -> None:
        asked = {"seed": seed, "prior": prior, "prior_weight": prior_weight, "exact_until": exact_until}
        self.definition = parse(_DEFINITION, {"model": model, **asked}).resolved()
        self.model, self.name = self.definition.model, name
        self._names, self._clock, self._state = self.model.names, clock, State(self.definition)

    @classmethod
    def of(cls, definition: Definition, name: str | None = None, clock: Clock = clocks.time) -> Self:
        return cls(**dict(definition), name=name, clock=clock)

    @property
    def n(self) -> int:
        return self._state.recursions.n

    def observe(self, value: Any, time: When = None, posteriors: bool = False) -> Receipt:
        """Count one observation, made at `time` or now."""
        return self.observe_many([value], None, time, posteriors)

    def observe_many(
        self, values: Any, times: Any = None, time: When = None, posteriors: bool = False
    ) -> Receipt:
        """Count all the observations, or raise `InvalidInput` and count none."""
        batch = self.prepare(values, times, time)
        self._state.fold(batch)
        return self.receipt(len(batch.rows), batch if posteriors else None)

    def estimate(
        self,
        level: float = 0.95,
        *,
        last: int | None = None,
        window: float | str | timedelta | None = None,
        since: When = None,
        until: When = None,
    ) -> Estimate:
        """The shares among all observations, the `last` N, the past `window`, or a range of time."""
        excerpt = self.excerpt(window_of(last, window, since, until))
        estimate = excerpt.estimate(check_level(level))
        if excerpt.window.is_everything:
            proportions = self._state.recursions.proportions
            estimate.estimators = estimators_of(self._names, proportions, estimate.information_ratio)
        return estimate

    def history(
        self,
        level: float = 0.95,
        *,
        steps: int = 60,
        last: int | None = None,
        window: float | str | timedelta | None = None,
        since: When = None,
        until: When = None,
    ) -> History:
        """The shares in at most `steps` steps of time, and the three estimators against n."""
        excerpt = self.excerpt(window_of(last, window, since, until))
        points = {milestones(index): point for index, point in enumerate(self._state.trace)}
        if self.n:
            points[self.n] = self._state.recursions.proportions
        trace = [TracePoint(n, estimators_of(self._names, point)) for n, point in points.items()]
        return History(steps_of(excerpt, check_level(level), steps), trace)

    def histogram(self) -> Histogram:
        """The observations against the fitted mixture."""
        return histogram_of(self.excerpt(Window()))

    def info(self) -> StreamInfo:
        members = self.definition.model_dump(mode="json", exclude_none=True)
        return StreamInfo(
            name=self.name or "", n=self.n, classes=list(self._names), shape=self.model.shape, **members
        )

    def snapshot(self) -> bytes:
        """The whole stream, definition included. Later releases can restore it."""
        return snapshot.write(self.definition, self._state)

    @classmethod
    def restore(cls, data: bytes, name: str | None = None, clock: Clock = clocks.time) -> Self:
        """Raises `UnreadableState` if `data` is not a sound snapshot."""
        definition, state = snapshot.read(data)
        stream = cls.of(definition, name, clock)
        stream._state = state
        return stream

    # The steps of `observe_many` and `estimate`, for a service that logs observations in between.

    def prepare(self, values: Any, times: Any = None, time: When = None) -> Batch:
        """Check and read observations, changing nothing. Any thread may call this."""
        rows, cells = self.model.read(
            values if type(values) is list else as_rows(values, classes=self._names)
        )
        now = int(self._clock() * SECOND)
        if times is None and time is None:
            return Batch(now, rows, cells)
        return Batch(stamps(times, time, len(rows), now), rows, cells)

    def fold(self, batch: Batch) -> None:
        self._state.fold(batch)

    def receipt(self, accepted: int, posteriors_of: Batch | None = None) -> Receipt:
        recursions = self._state.recursions
        receipt = Receipt(accepted, recursions.n, estimators_of(self._names, recursions.proportions))
        if posteriors_of is not None:
            receipt.posteriors = self._posteriors(posteriors_of)
        return receipt

    def excerpt(self, window: Window) -> Excerpt:
        state = self._state
        state.settle()
        now = int(self._clock() * SECOND)
        return Excerpt(self.name, state.lens, state.total, state.timeline, state.anchor, window, now)

    def is_quick(self, rows: int) -> bool:
        """Whether folding so many rows, or an estimate for 0, takes no more than about a millisecond."""
        return self._state.is_quick(rows)

    @property
    def nbytes(self) -> int:
        """Roughly the memory held."""
        state = self._state
        arrays = (state.total, state.timeline, state.trace, state.recursions.seen)
        return 30_000 + sum(array.nbytes for array in arrays)

    def _posteriors(self, batch: Batch) -> list[dict[str, float]]:
        excerpt = self.excerpt(Window())
        lens = excerpt.lens
        shares = lens.shares(lens.evidence(excerpt.total), excerpt.counts) if self.n else lens.prior
        # A share estimated at 0 must not make an observation of only that class impossible.
        posteriors = Evidence(lens.likelihoods(batch.rows), np.ones(len(batch))).posteriors(shares + 1e-300)
        return [dict(zip(self._names, row, strict=True)) for row in posteriors.tolist()]
