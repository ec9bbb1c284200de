"""One worker's memory while 100,000 streams are made, then through ten minutes of paced, mixed traffic."""

import http.client
import random
import subprocess
import tempfile
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import orjson

from benchmarks.harness import Options, Row
from tests.runtimes import NORMALS, sample
from tests.servers import RedisServer
from tests.service import Service

REQUESTS_A_SECOND = 100
HOT_STREAMS = 20
CONNECTIONS = 16
PARTS = 5


class Traffic:
    def __init__(self, service: Service) -> None:
        self.connection = http.client.HTTPConnection("127.0.0.1", service.port)
        self.rng = random.Random(0)
        self.values = sample(100_000).tolist()

    def send(self, method: str, path: str, body: object = None, *, keyed: bool = False) -> None:
        headers = {"Content-Type": "application/json"} | (
            {"Idempotency-Key": uuid.uuid4().hex} if keyed else {}
        )
        self.connection.request(method, f"/v1/streams/{path}", orjson.dumps(body) if body else None, headers)
        reply = self.connection.getresponse()
        text = reply.read()
        if reply.status >= 300:
            raise RuntimeError(f"{method} {path}: {text!r}")

    def create(self, name: str) -> None:
        self.send("PUT", name, {"model": NORMALS})

    def observe(self, name: str, rows: int, *, keyed: bool = False) -> None:
        self.send(
            "POST", f"{name}/observations", {"values": self.rng.choices(self.values, k=rows)}, keyed=keyed
        )

    def mixed(self, streams: int) -> None:
        """Half goes to a few hot streams, half to any: most of those are not in the cache."""
        name = f"s{self.rng.randrange(self.rng.choice([HOT_STREAMS, streams]))}"
        draw = self.rng.random()
        if draw < 0.7:
            self.observe(name, 1, keyed=True)
        elif draw < 0.8:
            self.observe(name, 200, keyed=True)
        elif draw < 0.99:
            self.send("GET", f"{name}/estimate" + ("?window=1m" if draw > 0.95 else ""))
        else:
            self.send("DELETE", name)
            self.create(name)


def fill(service: Service, numbers: range) -> None:
    traffic = Traffic(service)
    for number in numbers:
        traffic.create(f"s{number}")
        traffic.observe(f"s{number}", 10)


def resident_mb(service: Service) -> float:
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(service.process.pid)])) * 1024 / 1e6


def stored_bytes(redis: RedisServer, name: str) -> int:
    time.sleep(2.5)  # a snapshot may be due
    keys = redis.client.scan_iter(f"mixmeter:{{{name}}}*")
    return sum(redis.client.memory_usage(key, samples=0) for key in keys)


def sizes(traffic: Traffic, redis: RedisServer, quick: bool) -> Iterator[Row]:
    for name, keyed in (("plain", False), ("keyed", True)):
        traffic.create(name)
        if not keyed:
            yield Row("Redis: an empty two-class stream", stored_bytes(redis, name), "bytes")
        for _ in range(100):
            traffic.observe(name, 1, keyed=keyed)
        what = "Redis: 100 observations posted one by one" + (", with their keys" if keyed else "")
        yield Row(what, stored_bytes(redis, name), "bytes", "keys expire" if keyed else "target 8,000")

    traffic.create("year")
    posts, year, now = 100 if quick else 2000, 365 * 86_400, time.time()
    for i in range(posts):
        # Posts come closer together towards the present, which fills buckets of every width.
        when = now - year ** (1 - i / posts)
        traffic.send(
            "POST", "year/observations", {"values": traffic.rng.choices(traffic.values, k=2000), "time": when}
        )
    what = f"Redis: {posts * 2000:,} observations over a year"
    yield Row(what, stored_bytes(redis, "year"), "bytes", "target 1,000,000")

    traffic.create("busy")
    keys = 1000 if quick else 5000
    for _ in range(keys):
        traffic.observe("busy", 1, keyed=True)
    held = redis.client.memory_usage("mixmeter:{busy}:keys", samples=0)
    yield Row("Redis: an idempotency key of a busy stream", held / keys, "bytes")


def run(options: Options) -> Iterator[Row]:
    streams, seconds = (1000, 10) if options.quick else (100_000, 600)
    with (
        tempfile.TemporaryDirectory() as folder,
        RedisServer(folder) as redis,
        Service("--redis-url", redis.url) as service,
    ):
        yield Row("Worker at start", resident_mb(service), "MB")
        yield from sizes(Traffic(service), redis, options.quick)

        before = redis.client.info()["used_memory"]
        for part in range(1, PARTS + 1):
            numbers = range(streams * (part - 1) // PARTS, streams * part // PARTS)
            with ThreadPoolExecutor(CONNECTIONS) as threads:
                list(
                    threads.map(partial(fill, service), (numbers[i::CONNECTIONS] for i in range(CONNECTIONS)))
                )
            yield Row(f"Worker after {numbers.stop:,} streams", resident_mb(service), "MB")
        each = (redis.client.info()["used_memory"] - before) / streams
        yield Row("Redis: each of those, with 10 observations", each, "bytes", "growth of `used_memory`")

        traffic, start, sent = Traffic(service), time.monotonic(), 0
        for part in range(1, PARTS + 1):
            while (elapsed := time.monotonic() - start) < seconds * part / PARTS:
                time.sleep(max(0, sent / REQUESTS_A_SECOND - elapsed))
                traffic.mixed(streams)
                sent += 1
            what = f"Worker after {seconds * part // PARTS} s of mixed traffic"
            yield Row(what, resident_mb(service), "MB", f"{sent:,} requests")
