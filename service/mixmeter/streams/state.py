"""All that a stream remembers: a pure function of its definition and its log.

Whatever loses information, or depends on the data so far, happens at counts that are fixed in advance
or by the data. So the state does not depend on how observations were batched, or on who looked.
"""

from functools import lru_cache

import numpy as np

from mixmeter.estimators.recursions import GLOBAL_SEM, Recursions
from mixmeter.inference.drift import anchor_near
from mixmeter.models.learned import Learned
from mixmeter.streams.batch import Batch
from mixmeter.streams.definition import Definition
from mixmeter.streams.known import Known
from mixmeter.streams.learning import Learning
from mixmeter.summaries.timeline import Loose, Timeline

COMPRESS_EVERY = 4096
SEAL_EVERY = 8192
MOST_PENDING = 64


@lru_cache(maxsize=256)
def milestones(count: int) -> int:
    """The n at which the trace takes its point number `count`, and components are learned again."""
    return 1 if count == 0 else -(-5 * milestones(count - 1) // 4)


class State:
    def __init__(self, definition: Definition) -> None:
        """`definition` must be resolved."""
        model = definition.model
        assert definition.seed is not None and definition.prior_weight is not None
        prior = np.array(definition.shares) / sum(definition.shares)
        self.lens = Learning(model, prior) if isinstance(model, Learned) else Known(model, prior)
        self.recursions = Recursions(prior, definition.prior_weight, definition.seed, definition.exact_until)
        self.total = self.lens.nothing()
        cells = len(model.cells.probabilities) if model.cells else 1
        self.timeline = Timeline.empty(self.total, self.lens.width, cells)
        self.trace = np.empty((0, 3, len(prior)))
        """The recursions at each milestone."""
        self._pending: list[Batch] = []
        self.resume()

    def resume(self) -> None:
        """Work out what follows from the rest of the state."""
        self._set_pause()
        self._set_anchor()
        if self.recursions.needs_anchor:
            self._anchor_recursions()

    def fold(self, batch: Batch) -> None:
        size, room = len(batch.rows), self._pause - self.recursions.n
        if size < room:
            self._advance(batch)
            return
        done = 0
        while done < size:
            part = batch.part(done, done + self._pause - self.recursions.n)
            self._advance(part)
            done += len(part)
            if self.recursions.n == self._pause:
                self._keep_house()
        self.settle()  # a pending slice would keep the whole batch in memory

    def settle(self) -> None:
        """Bring `total` and `timeline` up to date. That loses nothing, so it may happen at any time."""
        if self._pending:
            new = Batch.join(self._pending)
            self.total = self.total.merged((), new.rows)
            self.timeline = self.timeline.plus(Loose(new.each_time, new.rows, new.cells))
            self._pending = []

    def is_quick(self, rows: int) -> bool:
        """Whether folding so many rows, or an estimate for 0, takes no more than about a millisecond."""
        recursions, learns = self.recursions, isinstance(self.lens, Learning)
        size = len(recursions.prior)
        if rows == 0:
            return size == 2 and not learns
        if (learns or size > 2) and recursions.n + rows >= self._pause:
            return False
        literal = min(rows, recursions.exact_until) * min(recursions.n + rows, recursions.exact_until)
        return size * (rows * 50 + (literal if recursions.totals is None else 0)) < 500_000

    def _advance(self, batch: Batch) -> None:
        recursions, rows = self.recursions, self.lens.likelihoods(batch.rows)
        while (taken := recursions.advance(rows)) < len(rows) or recursions.needs_anchor:
            self._pending.append(batch.part(0, taken))
            self._anchor_recursions()
            batch, rows = batch.part(taken), rows[taken:]
        self._pending.append(batch)
        if len(self._pending) >= MOST_PENDING:
            self.settle()

    def _anchor_recursions(self) -> None:
        self.settle()
        self.recursions.anchor(self.lens.evidence(self.total))

    def _keep_house(self) -> None:
        n, proportions = self.recursions.n, self.recursions.proportions
        if n == milestones(len(self.trace)):
            self.settle()
            if revision := self.lens.revised(self.total):
                self.lens, shares = revision
                self.recursions.restart(shares, self.lens.evidence(self.total))
            self.trace = np.concatenate((self.trace, proportions[None]))
            self._set_anchor()
        if n % COMPRESS_EVERY == 0:
            self.settle()
            self.total = self.total.compressed(proportions[GLOBAL_SEM], bucket=False)
        if n % SEAL_EVERY == 0:
            self.timeline = self.timeline.sealed(proportions[GLOBAL_SEM])
        self._set_pause()

    def _set_pause(self) -> None:
        n = self.recursions.n
        self._pause = min(milestones(len(self.trace)), n - n % COMPRESS_EVERY + COMPRESS_EVERY)

    def _set_anchor(self) -> None:
        self.anchor = anchor_near(self.trace[-1, GLOBAL_SEM] if len(self.trace) else self.recursions.prior)
