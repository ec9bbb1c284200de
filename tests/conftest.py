import pytest

from tests.servers import RedisServer


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    """One Redis for each test process. A test that breaks or reconfigures Redis starts its own."""
    with RedisServer(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture
def redis_url(redis_server):
    """The shared Redis, emptied."""
    redis_server.client.flushall()
    return redis_server.url
