"""Holding back SIGTERM and Ctrl-C until the state is saved."""

import logging
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

_log = logging.getLogger(__name__)


class Interrupted(KeyboardInterrupt):
    """Training stopped on a signal, after saving."""

    def __init__(self, signal_number: int) -> None:
        super().__init__("Stopped and saved. Run the same command again to resume.")
        self.signal_number = signal_number


@contextmanager
def deferred_signals() -> Iterator[Callable[[], int]]:
    """Yields a function that gives the signal received so far, or 0. A second Ctrl-C acts at once."""
    received = 0

    def note(number: int, frame: FrameType | None) -> None:
        nonlocal received
        if received and number == signal.SIGINT:
            raise KeyboardInterrupt
        received = number
        _log.warning("Stopping at the end of this epoch.")

    watched = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    earlier = {number: signal.signal(number, note) for number in watched}
    try:
        yield lambda: received
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
