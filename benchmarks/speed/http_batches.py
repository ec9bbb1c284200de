"""Batches of two-class observations over one connection, stored durably, in each body format."""

from collections.abc import Iterator
from functools import partial

from benchmarks.harness import Options, Row, seconds
from benchmarks.http_load import ENCODERS, MODEL, POST, durable_redis, post, sample, serving
from mixmeter import Stream


def run(options: Options) -> Iterator[Row]:
    sizes = (10_000,) if options.quick else (10_000, 100_000, 1_000_000)
    with durable_redis() as redis, serving(redis) as on_redis, serving(None) as on_sqlite:
        for rows in sizes:
            values, repeats = sample(rows), max(3, 1_000_000 // rows)
            in_process = rows / seconds(partial(Stream(MODEL).observe_many, values), repeats)
            yield Row(f"In process, {rows:,} rows", in_process, "observations/s")
            for format, (media_type, encode) in ENCODERS.items():
                stores = (
                    {"Redis": on_redis, "SQLite": on_sqlite} if format == "binary" else {"Redis": on_redis}
                )
                for store, service in stores.items():
                    rate = rows / seconds(
                        partial(post, service, POST % 0, encode(values), media_type), repeats
                    )
                    beside = f"{rate / in_process:.0%} of the rate in process"
                    yield Row(f"{format}, {store}, {rows:,} rows", rate, "observations/s", beside)
