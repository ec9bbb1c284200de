"""The observations that one query is about, detached from their stream, and the estimate made from them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mixmeter.arrays import Floats
from mixmeter.inference.drift import anchor_near, changes
from mixmeter.inference.misfit import misfit
from mixmeter.streams.known import Finding, Known
from mixmeter.streams.reporting import by_class, drift_notice, proportions_of
from mixmeter.streams.times import EARLIEST, rfc3339
from mixmeter.streams.window import Window
from mixmeter.summaries.base import Summary
from mixmeter.summaries.timeline import Stretch, Timeline
from mixmeter_client.results import Change, Estimate, Notice, Range

MOST_BYTES = 6_000_000
"""A window's summary is compressed before use if it is larger. Below this, that would not pay."""


@dataclass(frozen=True)
class Excerpt:
    """Everything here is immutable, so the stream may go on while it is read."""

    name: str | None
    lens: Known
    total: Summary
    timeline: Timeline
    anchor: Floats
    """Proportions near the estimate, which seldom change."""
    window: Window
    now: int

    @cached_property
    def covered(self) -> tuple[Stretch, int, int]:
        """The stretch that answers for the window, with the times that it runs from and up to."""
        timeline, window, layout = self.timeline, self.window, self.timeline.layout
        begin, end = (
            (int(layout.first[0]), int(layout.last[-1]) + 1) if len(layout.first) else (self.now,) * 2
        )
        if window.is_everything or (window.last is not None and not len(layout.first)):
            return timeline.whole, begin, end
        if window.last is not None:
            stretch = timeline.latest(window.last, timeline.whole)
            return stretch, int(layout.first[stretch.start]), end
        since = window.since if window.window is None else max(EARLIEST, self.now - window.window)
        until = max(self.now, end, since or EARLIEST) if window.until is None else window.until
        return timeline.between(min(begin, until) if since is None else since, until)

    @property
    def n(self) -> int:
        return self.timeline.count(self.covered[0])

    @property
    def summary(self) -> Summary:
        stretch = self.covered[0]
        return self.total if stretch == self.timeline.whole else self.timeline.summary(stretch)

    @property
    def counts(self) -> Floats:
        return self.timeline.cells(self.covered[0])

    def examine(self, level: float, *, anytime: bool = False) -> Finding:
        summary = self.workable(self.summary)
        return self.lens.examine(
            summary, self.counts, level, anytime=anytime, merged=summary is not self.total
        )

    def workable(self, summary: Summary) -> Summary:
        too_large = summary.nbytes > MOST_BYTES
        return summary.compressed(self.anchor, bucket=False) if too_large else summary

    def estimate(self, level: float) -> Estimate:
        """All but the estimators, which belong to the stream as a whole."""
        everything = self.window.is_everything
        finding = self.examine(level, anytime=everything)
        estimate = report(self.lens, finding, self.n, level)
        estimate.stream = self.name
        if finding.checkable and finding.lens:
            anchor = anchor_near(finding.answer.proportions)
            estimate.warnings += replace(self, lens=finding.lens, anchor=anchor).drift()
        elif finding.checkable:
            estimate.warnings += self.drift()
        if not everything:
            estimate.range = Range(*map(rfc3339, self.covered[1:]))
        return estimate

    def drift(self) -> list[Notice]:
        """The last change of shares, if it lies in the window. All that came before is the yardstick."""
        timeline, lens, stretch = self.timeline, self.lens, self.covered[0]
        for split in reversed(changes(timeline, stretch.stop, lens.likelihoods, self.anchor)):
            if split.after.start <= stretch.start:
                break
            before, after = (
                lens.shares(lens.evidence(timeline.summary(s)), timeline.cells(s)) for s in split
            )
            if np.abs(after - before).max() > 1e-9:  # or else only the observations changed: a misfit
                time, names = rfc3339(timeline.layout.first[split.after.start]), lens.model.names
                shares = by_class(names, before), by_class(names, after)
                return [drift_notice(Change(time, timeline.count(split.after), *shares))]
        return []


def report(lens: Known, finding: Finding, n: int, level: float) -> Estimate:
    warnings = list(finding.answer.warnings)
    cells = finding.cells if finding.checkable else None
    if cells and (notice := misfit(cells, finding.counts, finding.answer.proportions)):
        warnings.append(notice)
    proportions = proportions_of(lens.model.names, finding.answer)
    return Estimate(
        None, n, level, proportions, None, finding.information_ratio, warnings, components=finding.components
    )
