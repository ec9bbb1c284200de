"""Users' text, made safe to print."""

import sys


def printable(text: str) -> str:
    """Characters that a terminal would act on, or could not show, become escapes such as `\\x1b`."""
    inert = "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
    encoding = sys.stdout.encoding or "utf-8"
    return inert.encode(encoding, "backslashreplace").decode(encoding)


def note(message: str) -> None:
    """On standard error, so that it stays out of what is piped on."""
    print(printable(message), file=sys.stderr)
