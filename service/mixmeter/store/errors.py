"""What can go wrong between a request and the stored streams."""

from mixmeter.errors import MixmeterError


class StreamNotFound(MixmeterError):
    status = 404
    code = "stream_not_found"

    def __init__(self, name: str) -> None:
        super().__init__(f"there is no stream named {name!r}")


class StreamConflict(MixmeterError):
    """The name is taken."""

    status = 409
    code = "stream_conflict"


class KeyReused(MixmeterError):
    status = 422
    code = "idempotency_key_reused"

    def __init__(self) -> None:
        super().__init__("Idempotency-Key: this key was already used with another body")


class OffsetGap(MixmeterError):
    """Counting these rows would skip some that the stream never got."""

    status = 409
    code = "offset_gap"

    def __init__(self, source: str, offset: int, next_row: int) -> None:
        super().__init__(f"offset: the next row of source {source!r} is {next_row}, not {offset}")
        self.next_row = next_row


class LimitReached(MixmeterError):
    """A stated limit that waiting a moment does not lift."""

    status = 422
    code = "limit_reached"


class TooManyStreams(LimitReached):
    def __init__(self, limit: int) -> None:
        super().__init__(f"the store holds its limit of {limit:,} streams: delete some first")


class Overloaded(MixmeterError):
    """Nothing was changed, and the same request can succeed later."""

    status = 429
    code = "overloaded"


class StoreUnavailable(MixmeterError):
    """The store is down or slow. A write may or may not have been applied."""

    status = 503
    code = "store_unavailable"


class WritesRefused(StoreUnavailable):
    """The store is full or read-only. It can still be read."""


class DamagedStream(MixmeterError):
    """Some of a stream's data was evicted or changed, so its count cannot be trusted."""

    status = 500
    code = "damaged_stream"

    def __init__(self, name: str, cause: str) -> None:
        super().__init__(
            f"the stored data of stream {name!r} cannot be used: {cause}. "
            "Delete the stream, then create it again or import a backup"
        )


class NewerFormat(MixmeterError):
    """A later release wrote this data. It is left as it is."""

    status = 409
    code = "newer_format"

    def __init__(self, what: str, found: object) -> None:
        super().__init__(
            f"{what} is in format {found}, which is newer than this release reads: upgrade mixmeter"
        )
