"""How soon oversized and deeply nested bodies are refused, by a worker under a memory cap. Linux only."""

import resource
import select
import socket
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Options, Row
from benchmarks.http_load import ONE, POST, post, serving
from tests.service import Service

MIB = 2**20
SPARE = 512 * MIB
BODIES = {
    "1 GiB, with its length": (b"", b" ", 1024, False),
    "1 GiB, chunked": (b"", b" ", 1024, True),
    "100 MiB of opening brackets": (b"", b"[", 100, False),
    "100 MiB of empty lists": (b'{"values": [', b"[], ", 100, False),
    "100 MiB of rows": (b'{"values": [', b"1,", 100, False),
}


def run(options: Options) -> Iterator[Row]:
    with serving(None) as service:
        process = Path(f"/proc/{service.process.pid}")
        cap = _bytes(process, "VmData") + SPARE
        resource.prlimit(service.process.pid, resource.RLIMIT_DATA, (cap, cap))
        for what, body in BODIES.items():
            (process / "clear_refs").write_text("5")  # starts the peak afresh
            before, start = _bytes(process, "VmRSS"), time.perf_counter()
            status = _send(service, *body)
            seconds, grown = time.perf_counter() - start, (_bytes(process, "VmHWM") - before) / MIB
            post(service, POST % 0, ONE.encode())
            yield Row(what, seconds, "s", f"{status}; {grown:.0f} MiB at the peak, of {SPARE // MIB} spare")


def _bytes(process: Path, field: str) -> int:
    return 1024 * int((process / "status").read_text().partition(f"{field}:")[2].split()[0])


def _send(service: Service, start: bytes, filler: bytes, mebibytes: int, chunked: bool) -> int:
    """Upload until the reply begins, as curl does, and return its status."""
    block = filler * (MIB // len(filler))
    size = "Transfer-Encoding: chunked" if chunked else f"Content-Length: {len(start) + mebibytes * MIB}"
    with socket.create_connection(("127.0.0.1", service.port), timeout=60) as connection:
        connection.sendall(f"POST {POST % 0} HTTP/1.1\r\nHost: localhost\r\n{size}\r\n\r\n".encode() + start)
        for _ in range(mebibytes):
            if select.select([connection], [], [], 0)[0]:
                break
            connection.sendall(b"%x\r\n%b\r\n" % (MIB, block) if chunked else block)
        return int(connection.recv(12)[-3:])
