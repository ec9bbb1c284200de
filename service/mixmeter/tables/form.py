"""What a reader has to know of a model."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from mixmeter_client.results import Shape

if TYPE_CHECKING:
    from mixmeter.models.base import Model


@dataclass(frozen=True)
class Form:
    """A model's shape, with the names that columns and cells may have."""

    classes: Sequence[str]
    shape: Shape
    score_class: str | None
    categories: frozenset[str]

    @classmethod
    def of(cls, model: "Model") -> Self:
        members = None if model.shape.kind == "text" else {"score_class"}
        return cls.described(model.model_dump(include=members), model.names, model.shape)

    @classmethod
    def described(cls, model: Mapping[str, Any], classes: Sequence[str], shape: Shape) -> Self:
        """From what the service says of a stream: parsing its model would load SciPy and numba."""
        categories = frozenset(_categories(model) if shape.kind == "text" else ())
        return cls(classes, shape, model.get("score_class"), categories)


def _categories(distribution: Mapping[str, Any]) -> Iterator[str]:
    yield from distribution.get("probabilities", ())
    for component in distribution.get("components", ()):
        yield from _categories(component)
