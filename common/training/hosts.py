"""A job of several processes, one on each host."""

import ipaddress
import logging
import os
import signal
import socket
from contextlib import suppress

import jax
import numpy as np
from jax.experimental import multihost_utils

_BIND = "JAX_COORDINATOR_BIND_ADDRESS"

_log = logging.getLogger(__name__)


def join_hosts(coordinator: str, processes: int, process_id: int) -> None:
    """Joins a job. Process 0 listens on `coordinator`, HOST:PORT, or where JAX_COORDINATOR_BIND_ADDRESS says."""
    address = os.environ.get(_BIND) or coordinator
    if process_id == 0 and _is_secretly_loopback(address.rpartition(":")[0]):
        _log.warning(f"Here {address} is a loopback address, which other hosts cannot reach. Set {_BIND}=ADDRESS:PORT.")
    jax.distributed.initialize(
        coordinator, processes, process_id, cluster_detection_method="deactivate", coordinator_bind_address=address
    )
    # JAX's pre-emption service has just taken SIGTERM for itself, so that one during start-up would stop nothing.
    signal.signal(signal.SIGTERM, signal.getsignal(signal.SIGTERM))


def _is_secretly_loopback(host: str) -> bool:
    """Debian and Ubuntu give a machine's own name the address 127.0.1.1."""
    if host.partition(".")[0] == socket.gethostname().partition(".")[0]:
        with suppress(OSError):
            return ipaddress.ip_address(socket.gethostbyname(host)).is_loopback
    return False


def is_first_host() -> bool:
    return jax.process_index() == 0


def as_on_first_host(value: float) -> float:
    """The first host's value. Hosts that rank with other rounding would otherwise stop at different epochs."""
    if jax.process_count() == 1:
        return value
    halves = multihost_utils.broadcast_one_to_all(np.array([value], np.float64).view(np.int32))  # JAX has no float64
    return float(np.asarray(halves).view(np.float64)[0])


def most_on_any_host(value: int) -> int:
    """The largest of the hosts' values. Each host waits here for the others."""
    return value if jax.process_count() == 1 else int(multihost_utils.process_allgather(np.int32(value)).max())


def wait_for_hosts() -> None:
    most_on_any_host(0)
