"""Errors that the commands report in one short message, with no traceback."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """A file, setting or folder cannot be used as given. The message names the cause."""


class TooLargeError(InputError):
    """The work would not fit in memory."""


class DivergedError(ArithmeticError):
    """Training produced a loss or a score that is not finite."""


def unknown(kind: str, name: str, choices: Iterable[str]) -> InputError:
    """The error for a misspelt name, with the nearest valid one and all the others."""
    choices = list(choices)
    nearest = difflib.get_close_matches(name, choices, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(choices)}.")
