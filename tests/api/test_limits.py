import asyncio
import threading

import pytest
from starlette.requests import Request

from mixmeter.api import limits
from mixmeter.api.bodies import Body, Room
from mixmeter.api.problems import MalformedBody, SlowBody, TooLarge
from mixmeter.store import Overloaded

pytestmark = pytest.mark.anyio


def upload(room, *messages):
    queue = asyncio.Queue()
    for message in messages:
        queue.put_nowait(message)
    return Body(Request({"type": "http", "headers": []}, queue.get), room)


def chunk(more):
    return {"type": "http.request", "body": bytes(limits.MIB), "more_body": more}


async def test_bodies_share_the_room_and_give_it_back(monkeypatch):
    monkeypatch.setattr(limits, "HELD_BYTES", 2 * limits.MIB)
    room = Room()
    async with upload(room, chunk(True), chunk(False)) as data:
        with pytest.raises(Overloaded):
            await upload(room, chunk(False)).__aenter__()
        assert room.held == len(data) == 2 * limits.MIB
    assert room.held == 0


@pytest.mark.parametrize(("end", "error"), [([], SlowBody), ([{"type": "http.disconnect"}], MalformedBody)])
async def test_an_unfinished_body_is_dropped(monkeypatch, end, error):
    monkeypatch.setattr(limits, "BODY_IDLE_SECONDS", 0.01)
    room = Room()
    with pytest.raises(error):
        await upload(room, chunk(True), *end).__aenter__()
    assert room.held == 0


async def test_a_full_lane_refuses_at_once_and_recovers():
    lane, gate = limits.Lane("fits", threads=1, most=2), threading.Event()
    admitted = [asyncio.create_task(lane.run(gate.wait)) for _ in range(2)]
    await asyncio.sleep(0)
    try:
        with pytest.raises(Overloaded, match="2 fits"):
            await lane.run(int)
    finally:
        gate.set()
    assert await asyncio.gather(*admitted) == [True, True]
    assert await lane.run(lambda: 7) == 7


def test_a_million_rows_are_allowed_for_the_most_classes():
    limits.check_rows(1_000_000, 64)
    with pytest.raises(TooLarge, match="1,000,000 rows with 64 classes"):
        limits.check_rows(1_000_001, 64)
    with pytest.raises(TooLarge, match="posteriors"):
        limits.check_rows(1_000_000, 64, posteriors=True)
