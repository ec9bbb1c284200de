import json
import uuid
from collections import namedtuple
from pathlib import Path

import pytest

from mixmeter.cli import main
from mixmeter_client import Client
from tests.example_models import NORMALS
from tests.service import Service

Outcome = namedtuple("Outcome", "code out err")


@pytest.fixture(scope="session")
def service():
    with Service() as running:
        yield running


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    """Runs a command line in this process, in a folder of its own that holds model.json."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    Path("model.json").write_text(json.dumps(NORMALS))

    def run(line):
        with pytest.raises(SystemExit) as end:
            main(line.split())
        return Outcome(end.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def client(service, monkeypatch):
    monkeypatch.setenv("MIXMETER_URL", service.url)
    with Client(service.url) as connected:
        yield connected


@pytest.fixture
def stream(client):
    return client.create_stream(uuid.uuid4().hex, NORMALS, seed=1)
