"""Everything that the client raises."""

from typing import Any


class MixmeterError(Exception):
    """`code` is stable, and `detail` names the cause. `status` is None if the service gave no answer."""

    def __init__(self, detail: str, code: str = "invalid_input", status: int | None = None) -> None:
        super().__init__(detail)
        self.detail = detail
        self.code = code
        self.status = status


class InvalidInput(MixmeterError, ValueError):
    """An argument or an observation is wrong, or past a limit. Nothing was changed."""


class NotAllowed(MixmeterError):
    """The key is missing or unknown, or may only read."""


class NotFound(MixmeterError):
    """There is no such stream."""


class Conflict(MixmeterError):
    """The name has another definition, or an offset would skip rows."""


class Unavailable(MixmeterError):
    """The service stayed unreachable or busy for as long as the client retried.

    Observations may or may not have been counted. Sent again with `idempotency_key`, they count once.
    """

    idempotency_key: str | None = None


class Undelivered(MixmeterError):
    """Observations that a `Sender` hands back, with their times. `__cause__` says why."""

    def __init__(self, values: list[Any], times: list[Any] | None, why: str) -> None:
        super().__init__(f"{len(values):,} observations were not delivered: {why}", "undelivered")
        self.values = values
        self.times = times
        self.others: list[Undelivered] = []
        """Those that failed since, each with its own cause."""


def from_problem(status: int, code: str, detail: str) -> MixmeterError:
    return _BY_STATUS.get(status, MixmeterError)(detail, code, status)


_BY_STATUS: dict[int, type[MixmeterError]] = {
    **dict.fromkeys((400, 413, 415, 422), InvalidInput),
    **dict.fromkeys((401, 403), NotAllowed),
    404: NotFound,
    409: Conflict,
    **dict.fromkeys((408, 429, 502, 503, 504), Unavailable),
}
