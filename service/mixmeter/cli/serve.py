"""`mixmeter serve`."""

from pathlib import Path
from typing import Annotated, Any

import typer


def _option(name: str, metavar: str | None, help: str) -> Any:
    return typer.Option(name, metavar=metavar, help=help, show_default=False)


def serve(
    host: Annotated[str | None, _option("--host", "HOST", "Where to listen. Default: 127.0.0.1.")] = None,
    port: Annotated[int | None, _option("--port", "PORT", "Default: 8000.")] = None,
    workers: Annotated[int | None, _option("--workers", "N", "Processes; several need Redis.")] = None,
    redis_url: Annotated[str | None, _option("--redis-url", "URL", "Keep streams in this Redis.")] = None,
    data_dir: Annotated[
        Path | None, _option("--data-dir", "DIR", "Keep streams in SQLite here. Default: your data folder.")
    ] = None,
    redis_cluster: Annotated[
        bool | None, _option("--redis-cluster", None, "The URL is a node of a Redis Cluster.")
    ] = None,
    redis_sentinel: Annotated[
        str | None, _option("--redis-sentinel", "HOST:PORT,...", "Ask these Sentinels for the master.")
    ] = None,
    redis_master: Annotated[
        str | None, _option("--redis-master", "NAME", "The master's name, for the Sentinels.")
    ] = None,
    allow_no_keys: Annotated[
        bool | None, _option("--allow-no-keys", None, "Listen beyond loopback although no keys are set.")
    ] = None,
    allowed_hosts: Annotated[
        str | None, _option("--allowed-hosts", "NAME,...", "The names that this service is reached by.")
    ] = None,
    idempotency_seconds: Annotated[
        float | None, _option("--idempotency-seconds", "S", "How long a key is kept. Default: 600.")
    ] = None,
    store_timeout: Annotated[
        float | None, _option("--store-timeout", "S", "How long to wait for the store. Default: 2.")
    ] = None,
    max_streams: Annotated[
        int | None, _option("--max-streams", "N", "The most streams in the store. Default: 10,000,000.")
    ] = None,
    metrics_streams: Annotated[
        int | None, _option("--metrics-streams", "N", "The most streams in /metrics. Default: 100.")
    ] = None,
    access_log: Annotated[bool | None, _option("--access-log", None, "Log every request.")] = None,
    demo: Annotated[
        bool | None, _option("--demo", None, "Feed a simulated stream and show its estimates.")
    ] = None,
) -> None:
    """Run the service.

    Each option is also a variable: MIXMETER_REDIS_URL and so on. Keys are variables only, so that they
    stay out of process lists: MIXMETER_API_KEYS (read and write) and MIXMETER_READ_KEYS, comma-separated.
    """
    options = dict(locals())

    from mixmeter.api.server import run
    from mixmeter.api.settings import Settings

    run(Settings.load(**options))
