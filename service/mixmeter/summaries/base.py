"""The one interface of every summary. Summaries are immutable, so queries can share them."""

from collections.abc import Sequence
from typing import Any, ClassVar, Protocol, Self

from mixmeter.arrays import Array, Floats


class Summary(Protocol):
    precision: ClassVar[Any]
    """The float type that rows are worth keeping in."""

    def merged(self, others: Sequence[Self], rows: Array) -> Self:
        """This summary with others and with new rows. Loses nothing, so batching cannot show."""

    def compressed(self, proportions: Floats, *, bucket: bool) -> Self:
        """Within the size of a stream's summary, or of a time bucket's. Most exact near `proportions`."""

    def weighted_rows(self) -> tuple[Floats, Floats]:
        """Rows, and their weights, that stand for all the rows summarised."""

    @property
    def nbytes(self) -> int: ...
