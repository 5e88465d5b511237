"""Refusing work that cannot fit in memory, before the system kills the process for it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

import jax
import psutil

from common.errors import TooLargeError

_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def require_memory(needed: float, remedy: str = "") -> None:
    """Refuses work that takes more bytes than are left."""
    if needed > (limit := memory_left()):
        message = f"This model needs about {needed / 1e9:,.1f} GB and only {limit / 1e9:,.1f} can be had. {remedy}"
        raise TooLargeError(message.strip())


def memory_left() -> int:
    """The bytes that the device can still hold."""
    device = jax.local_devices()[0].memory_stats() or {}
    return device["bytes_limit"] - device.get("bytes_in_use", 0) if "bytes_limit" in device else host_memory()


def host_memory() -> int:
    """The bytes that this process may still take: of the machine's, its control group's and `ulimit`'s."""
    used = psutil.Process().memory_info()
    left = [limit - used.rss for limit in (psutil.virtual_memory().total, *_group_limits())]
    if sys.platform == "linux":
        import resource

        for kind, taken in ((resource.RLIMIT_AS, used.vms), (resource.RLIMIT_DATA, used.data)):
            if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                left.append(limit - taken)
    return max(min(left), 0)


def _group_limits() -> list[int]:
    """The limits of Slurm, Docker and the like, on this process's control group and on those above it."""
    files = []
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else []:
        _, controllers, path = line.split(":", 2)
        for group in (Path(path.lstrip("/")), *Path(path.lstrip("/")).parents):
            if not controllers:
                files.append(_GROUPS / group / "memory.max")
            elif "memory" in controllers.split(","):
                files.append(_GROUPS / "memory" / group / "memory.limit_in_bytes")
    return [int(text) for file in files if file.exists() and (text := file.read_text().strip()).isdecimal()]


def size_of(tree: Any) -> int:
    return sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(tree))


@contextmanager
def naming_remedies(settings: Any) -> Iterator[None]:
    """Adds to a refusal the settings that would make the model smaller."""
    try:
        yield
    except TooLargeError as error:
        names = [f"model.{field.name}" for field in fields(settings) if field.metadata.get("memory")]
        raise TooLargeError(f"{error} Lower {' or '.join([*names, 'train.batch_size'])}.") from None
