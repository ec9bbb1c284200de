"""A loopback TCP proxy that can lose replies."""

import socket
import threading
from contextlib import suppress


class Proxy:
    """After `drop_reply()`, the next reply is swallowed and its connection cut: the request did arrive."""

    def __init__(self, port):
        self._target = ("127.0.0.1", port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._drops = threading.Semaphore(0)
        self.port = self._listener.getsockname()[1]
        self.dropped = 0

    def drop_reply(self):
        self._drops.release()

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        _cut(self._listener)

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                try:
                    far = socket.create_connection(self._target)
                except OSError:
                    near.close()
                    continue
                for ends in ((near, far, False), (far, near, True)):
                    threading.Thread(target=self._pump, args=ends, daemon=True).start()

    def _pump(self, source, sink, is_reply):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                if is_reply and self._drops.acquire(blocking=False):
                    self.dropped += 1
                    break
                sink.sendall(data)
        _cut(source)
        _cut(sink)


def _cut(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
    connection.close()
