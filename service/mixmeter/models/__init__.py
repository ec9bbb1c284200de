"""What an observation means: from a definition to per-class likelihoods."""

from typing import Annotated, TypeAlias

from pydantic import Field, TypeAdapter

from mixmeter.models.binary_test import BinaryTest
from mixmeter.models.calibrated import Calibrated
from mixmeter.models.densities import Densities
from mixmeter.models.learned import Learned
from mixmeter.models.log_likelihoods import LogLikelihoods
from mixmeter.models.probabilities import Probabilities
from mixmeter.schema import parse

AnyModel: TypeAlias = Annotated[
    Densities | LogLikelihoods | Probabilities | Calibrated | BinaryTest | Learned,
    Field(discriminator="type"),
]

_ADAPTER: TypeAdapter[AnyModel] = TypeAdapter(AnyModel)


def parse_model(data: object) -> AnyModel:
    """A model from its JSON form. Raises `InvalidInput`."""
    return parse(_ADAPTER, data)
