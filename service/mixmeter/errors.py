"""The errors that users can cause or see. Each has a stable `code` and a message that names the cause."""


class MixmeterError(Exception):
    """The root of the tree. `status` is what the service answers with."""

    status = 500
    code = "internal"


class InvalidInput(MixmeterError, ValueError):
    """A definition, an option or a file that cannot be used. Nothing was changed."""

    status = 422
    code = "invalid_input"


class InvalidObservation(InvalidInput):
    """One row of a batch is wrong, so none was counted.

    `row` counts from 0, as in `values[row]`. A reader of files turns it into a line number.
    """

    code = "invalid_observation"

    def __init__(self, row: int, cause: str, field: str = "values") -> None:
        super().__init__(f"{field}[{row}] (row {row + 1}): {cause}")
        self.row = row
        self.cause = cause


class UnreadableState(InvalidInput):
    """Stored or imported bytes that are damaged, or in a newer format than this release reads."""

    code = "unreadable_state"
