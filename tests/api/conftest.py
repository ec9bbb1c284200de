import uuid

import pytest

from tests.api.cases import NORMALS
from tests.service import Service


@pytest.fixture(scope="session")
def service():
    """Shared by the tests that need no options. Each uses streams of its own."""
    with Service("--metrics-streams", 3) as running:
        yield running


@pytest.fixture
def http(service):
    return service.http


@pytest.fixture
def name():
    return f"s-{uuid.uuid4().hex[:12]}"


@pytest.fixture
def create(http, name):
    """Makes a stream with seed 7, and returns its path."""

    def make(model=NORMALS, suffix=""):
        path = f"/v1/streams/{name}{suffix}"
        assert http.put(path, json={"model": model, "seed": 7}).status_code == 201
        return path

    return make


@pytest.fixture
def path(create):
    return create()
