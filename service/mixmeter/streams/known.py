"""How a summary is read when the model itself says what each class looks like."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from mixmeter.arrays import Array, Floats
from mixmeter.inference import binary_test, corrected, likelihood
from mixmeter.inference.answer import Answer
from mixmeter.models.base import Cells, Model
from mixmeter.models.binary_test import BinaryTest
from mixmeter.models.calibrated import Calibrated
from mixmeter.summaries.base import Summary
from mixmeter.summaries.evidence import Evidence
from mixmeter.summaries.sketch import Sketch
from mixmeter.summaries.weighted import WeightedLikelihoods


class Finding(NamedTuple):
    answer: Answer
    information_ratio: float | None
    cells: Cells | None
    counts: Floats
    """By cell and span, as `misfit` takes them."""
    components: list[dict[str, Any]] | None = None
    checkable: bool = True
    """For misfit and drift. A spare learned component fits the summary's own grain, and would raise both."""
    lens: "Known | None" = None
    """To look for drift through, if it shows a class that the stream's own has yet to learn."""


@dataclass(frozen=True)
class Known:
    model: Model
    prior: Floats

    @property
    def width(self) -> int:
        """Of the rows that the model reads observations into."""
        return len(self.prior)

    def nothing(self) -> Summary:
        return Sketch() if self.width == 2 else WeightedLikelihoods.empty(self.width)

    def likelihoods(self, rows: Array) -> Array:
        return rows

    def evidence(self, summary: Summary) -> Evidence:
        rows, weights = summary.weighted_rows()
        return Evidence(self.likelihoods(rows), weights)

    def revised(self, summary: Summary) -> tuple[Self, Floats] | None:
        """A new reading of the rows, and the shares under it, if the observations so far have taught one."""
        return None

    def examine(
        self, summary: Summary, counts: Floats, level: float, *, anytime: bool, merged: bool
    ) -> Finding:
        """`merged` unless the summary is one stream's own total."""
        evidence = self.evidence(summary)
        answer = self.answer(evidence, counts, level, anytime=anytime)
        corrects = isinstance(self.model, Calibrated) and len(evidence.weights) > 0
        likeliest = likelihood.maximize(evidence, self.prior) if corrects else answer.proportions
        return Finding(answer, likelihood.information_ratio(evidence, likeliest), self.model.cells, counts)

    def answer(self, evidence: Evidence, counts: Floats, level: float, *, anytime: bool = False) -> Answer:
        if len(evidence.weights) == 0:
            return Answer.uninformed(self.prior, anytime=anytime)
        if isinstance(self.model, Calibrated):
            return corrected.infer(self.model, evidence, self.prior, level, anytime)
        if isinstance(self.model, BinaryTest) and not self.model.is_exact:
            return binary_test.infer(self.model, counts[0, 0], counts[1, 0], self.prior, level, anytime)
        return likelihood.infer(evidence, self.prior, level, anytime)

    def shares(self, evidence: Evidence, counts: Floats) -> Floats:
        """The proportions of `answer`, without the work of intervals where that can be saved."""
        if isinstance(self.model, Calibrated | BinaryTest):
            return self.answer(evidence, counts, 0.95).proportions
        return likelihood.maximize(evidence, self.prior)
