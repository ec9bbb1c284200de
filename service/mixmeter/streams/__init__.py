"""Models, summaries, estimators and inference as one object, `Stream`."""

from mixmeter.streams.batch import Batch
from mixmeter.streams.definition import Definition
from mixmeter.streams.excerpt import Excerpt
from mixmeter.streams.pooling import pool
from mixmeter.streams.stream import Stream
from mixmeter.streams.warming import warm_up
from mixmeter.streams.window import Window

__all__ = ["Batch", "Definition", "Excerpt", "Stream", "Window", "pool", "warm_up"]
