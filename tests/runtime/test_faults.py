"""Real `mixmeter serve` processes, killed."""

import numpy as np
import orjson

from tests.faults import FAULTS, run_trial
from tests.runtimes import NORMALS, NOW, replay, sample
from tests.service import Service


def test_each_acknowledged_observation_is_counted_once_through_every_kind_of_fault(tmp_path):
    outcome = run_trial(tmp_path, len(FAULTS))
    assert outcome.wrong == []
    assert outcome.replies["no reply"] and outcome.replies["replayed"]


def test_sqlite_gives_the_in_process_numbers_across_a_kill():
    values, times = sample(20_400), NOW - 30_000 + np.arange(20_400.0)

    def post(start, stop):
        body = {"values": values[start:stop].tolist(), "times": times[start:stop].tolist()}
        reply = service.http.post(
            "/v1/streams/s/observations", json=body, headers={"Idempotency-Key": str(start)}
        )
        return reply.raise_for_status().json()["n"]

    with Service() as service:
        service.http.put("/v1/streams/s", json={"model": NORMALS, "seed": 7})
        for start, stop in [(0, 1), (1, 300), (300, 20_000), (20_000, 20_001)]:
            post(start, stop)
        service.restart()
        assert [post(20_000, 20_001), post(20_001, 20_400)] == [20_001, 20_400]
        estimate = service.http.get("/v1/streams/s/estimate").json()
    assert estimate == orjson.loads(orjson.dumps(replay(values, times=times).estimate()))
