import uuid

import pytest

from mixmeter_client import Client
from tests.service import Service

KEY = "a-key-for-tests"


@pytest.fixture(scope="session")
def service():
    with Service(env={"MIXMETER_API_KEYS": KEY}) as running:
        running.key = KEY
        yield running


@pytest.fixture
def client(service):
    with Client(service.url, KEY) as connected:
        yield connected


@pytest.fixture
def name():
    return uuid.uuid4().hex
