"""One answer from several streams that share a model: shards, regions, replicas."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

import numpy as np

from mixmeter.errors import InvalidInput
from mixmeter.streams.excerpt import Excerpt, report
from mixmeter.streams.stream import Stream
from mixmeter.streams.times import rfc3339
from mixmeter.streams.window import When, Window, check_level, window_of
from mixmeter_client.results import Estimate, Notice, Range


def pool(
    streams: Sequence[Stream | Excerpt],
    level: float = 0.95,
    *,
    last: int | None = None,
    window: float | str | timedelta | None = None,
    since: When = None,
    until: When = None,
) -> Estimate:
    """The estimate of one stream that had been fed all their observations. Excerpts bring their own window.

    Summaries are merged before inference, so the error of a shared calibration sample is counted once
    and does not average away.
    """
    level, asked = check_level(level), window_of(last, window, since, until)
    parts = [member.excerpt(asked) if isinstance(member, Stream) else member for member in streams]
    _check_members(streams, parts)
    first = parts[0]
    if first.window.last is not None:
        parts = _latest(parts, first.window.last)

    no_rows = first.timeline.arrived.rows[:0]
    summary = first.workable(first.timeline.nothing.merged([part.summary for part in parts], no_rows))
    spans = [part.counts for part in parts]
    counts = np.zeros((len(spans[0]), max(span.shape[1] for span in spans)))
    for span in spans:
        counts[:, : span.shape[1]] += span
    finding = first.lens.examine(summary, counts, level, anytime=first.window.is_everything, merged=True)

    estimate = report(first.lens, finding, sum(part.n for part in parts), level)
    estimate.streams = [part.name for part in streams if part.name is not None]
    if finding.checkable:
        estimate.warnings += _drift(parts)
    if not first.window.is_everything:
        _, starts, ends = zip(*(part.covered for part in parts), strict=True)
        estimate.range = Range(rfc3339(min(starts)), rfc3339(max(ends)))
    return estimate


def _check_members(streams: Sequence[Stream | Excerpt], parts: list[Excerpt]) -> None:
    if not parts:
        raise InvalidInput("streams: name at least one")
    labels = [repr(part.name) if part.name else f"stream {index + 1}" for index, part in enumerate(parts)]
    model = parts[0].lens.model.model_dump()
    for index, part in enumerate(parts):
        if labels[index] in labels[:index] or any(streams[index] is other for other in streams[:index]):
            raise InvalidInput(f"streams: {labels[index]} is named twice, and would be counted twice")
        if part.lens.model is not parts[0].lens.model and part.lens.model.model_dump() != model:
            raise InvalidInput(f"{labels[0]} and {labels[index]} have different models, so cannot be pooled")


def _latest(parts: list[Excerpt], count: int) -> list[Excerpt]:
    """Each member's part of the latest `count` observations of all. At a shared instant they take turns."""
    layouts = [part.timeline.layout for part in parts]
    times = np.concatenate([layout.first // 2 + layout.last // 2 for layout in layouts])
    newer = np.concatenate([layout.before[-1] - layout.before[1:] for layout in layouts])
    sizes = np.concatenate([np.diff(layout.before) for layout in layouts])
    owners = np.repeat(np.arange(len(parts)), [len(layout.first) for layout in layouts])
    order = np.lexsort((newer, -times))
    taken = order[np.cumsum(sizes[order]) - sizes[order] / 2 < count]
    shares = np.bincount(owners[taken], sizes[taken], len(parts))
    chosen = [replace(p, window=Window(last=int(n))) for p, n in zip(parts, shares, strict=True) if n]
    return chosen or parts


def _drift(parts: list[Excerpt]) -> list[Notice]:
    """The members' own warnings. Each is tested as it would be alone."""
    return [
        replace(n, message=f"In {part.name or 'one stream'}: {n.message}")
        for part in parts
        for n in part.drift()
    ]
