"""One process at a time in a run folder.

The system frees a file lock when its process dies. But a lock on NFSv3, and the plain file that stands in where locks
are not supported, outlive a machine that is pre-empted. So the holder also keeps rewriting a heartbeat file, and a lock
whose heart has stopped is taken over.
"""

import json
import logging
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock, Timeout

from common.errors import InputError

LOCK, HEARTBEAT = ".lock", ".heartbeat"
_BEAT_SECONDS = 1.0
_DEAD_SECONDS = 90.0  # longer than NFS caches a file's state, and than any call that keeps Python's threads waiting

_log = logging.getLogger(__name__)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    with _acquire(folder):
        done = threading.Event()
        heart = threading.Thread(target=_beat, args=(folder / HEARTBEAT, done), daemon=True)
        heart.start()
        try:
            yield
        finally:
            done.set()
            heart.join()
            (folder / HEARTBEAT).unlink(missing_ok=True)


def _acquire(folder: Path) -> Any:
    with suppress(Timeout):
        return FileLock(folder / LOCK).acquire(blocking=False)
    if _holder_is_dead(folder / HEARTBEAT):
        _log.warning("Taking over %s from a process that is gone.", folder)
        (folder / LOCK).unlink(missing_ok=True)  # a new file of that name has no lock on it
        with suppress(Timeout):
            return FileLock(folder / LOCK).acquire(blocking=False)
    raise InputError(f"{folder} is in use by another process. If you are sure that it is not, delete {folder / LOCK}.")


def _beat(path: Path, done: threading.Event) -> None:
    holder = {"host": socket.gethostname(), "process": os.getpid(), "started": psutil.Process().create_time()}
    for number in count():
        with suppress(OSError):  # a full disk is reported by the run's own writes
            path.write_text(json.dumps(holder | {"beat": number}))
        if done.wait(_BEAT_SECONDS):
            return


def _holder_is_dead(path: Path) -> bool:
    """Watches the heartbeat, since the clocks of two machines cannot be compared."""
    try:
        last, deadline = path.read_bytes(), time.monotonic() + _DEAD_SECONDS
        if _runs_here(last):  # even if it is suspended
            return False
        _log.warning("%s is locked. Waiting up to %d s for a sign of life.", path.parent, _DEAD_SECONDS)
        while time.monotonic() < deadline:
            time.sleep(_BEAT_SECONDS)
            if path.read_bytes() != last:
                return False
    except FileNotFoundError:
        return False
    return True


def _runs_here(heartbeat: bytes) -> bool:
    with suppress(ValueError, psutil.Error):
        holder = json.loads(heartbeat)
        return (
            holder["host"] == socket.gethostname()
            and psutil.Process(holder["process"]).create_time() == holder["started"]
        )
    return False
