"""Results that hold a model made from a sample."""

from dataclasses import dataclass
from typing import Any

from mixmeter_client.results.streams import Notice

__all__ = ["Calibration"]


@dataclass(slots=True)
class Calibration:
    """A `calibrated` model, ready to create a stream."""

    model: dict[str, Any]
    warnings: list[Notice]
