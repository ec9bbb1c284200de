"""The model for users who compute the likelihoods themselves."""

from functools import cached_property
from typing import Literal

import numpy as np

from mixmeter.models.base import Classes, Model, Reading, Shape, Values
from mixmeter.models.observations import likelihoods, per_class


class LogLikelihoods(Model):
    """An observation is one log-likelihood per class, up to a constant. `null` means impossible."""

    type: Literal["log_likelihoods"]
    classes: Classes

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(self.classes)

    @cached_property
    def shape(self) -> Shape:
        return Shape(widths=(len(self.classes),), by_class=True)

    def read(self, values: Values) -> Reading:
        rows = likelihoods(per_class(values, self.classes, null=-np.inf))
        return Reading(rows, np.zeros(len(rows), np.uint16))
