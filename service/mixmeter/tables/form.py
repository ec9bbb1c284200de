"""What a reader has to know of a model."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, Self

if TYPE_CHECKING:
    from mixmeter.models.base import Model


@dataclass(frozen=True)
class Form:
    """A model's `Shape`, with the names that columns and cells may have."""

    classes: Sequence[str]
    kind: Literal["number", "text", "boolean"] = "number"
    widths: tuple[int, ...] = (1,)
    by_class: bool = False
    score_class: str | None = None
    categories: frozenset[str] = frozenset()

    @classmethod
    def of(cls, model: "Model") -> Self:
        if model.shape.kind == "text":
            return cls.described(model.model_dump(), model.names)
        return cls(model.names, *model.shape, getattr(model, "score_class", None))

    @classmethod
    def described(cls, model: Mapping[str, Any], classes: Sequence[str]) -> Self:
        """From a model that the service has checked. Parsing it would load SciPy and numba, which takes
        more time and memory than sending most files does.
        """
        per_class = cls(classes, widths=(len(classes),), by_class=True)
        match model:
            case {"type": "probabilities", "score_class": str(scored)}:
                return replace(per_class, widths=(1, 2), score_class=scored)
            case {"type": "calibrated", "scores": "probability" | "score"} | {"type": "learned"}:
                return cls(classes)
            case {"type": "binary_test"}:
                return cls(classes, "boolean")
            case {"type": "densities"}:
                parts = list(_parts(model))
                if parts[0]["family"] == "categorical":
                    return cls(
                        classes, "text", categories=frozenset(c for p in parts for c in p["probabilities"])
                    )
                return cls(classes, widths=(len(parts[0]["mean"]) if "covariance" in parts[0] else 1,))
        return per_class


def _parts(mixture: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    for component in mixture["components"]:
        yield from component.get("components", [component])
