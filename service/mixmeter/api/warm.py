"""Compiling or loading the kernels before any request needs them. An image runs this module at build."""

import logging

from numba.core.event import Event, Listener, install_listener

from mixmeter import streams
from mixmeter.api.json_body import check_depth

log = logging.getLogger("mixmeter.api")


class _SaysOnce(Listener):  # type: ignore[misc]
    said = False

    def on_start(self, _: Event) -> None:
        if not self.said:
            self.said = True
            log.info("Compiling for this machine, which can take a minute. Later starts take seconds")

    def on_end(self, _: Event) -> None:
        pass


def warm_up() -> None:
    with install_listener("numba:compile", _SaysOnce()):
        streams.warm_up()
        check_depth(b"{}")


if __name__ == "__main__":
    warm_up()
