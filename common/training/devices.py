"""Spreading an epoch over devices and hosts. Every device holds all the weights and takes a share of each batch."""

from functools import partial
from typing import Any, TypeVar

import jax
import numpy as np
import psutil
from jax.experimental import multihost_utils

from common.errors import InputError
from common.training import step
from common.training.model import Model, States, Tables

Tree = TypeVar("Tree")

# Beside the TrainStates, a run holds the gradients, the moving average, the best weights and a checkpoint's buffers.
_EXTRA_COPIES = 4


class EpochRunner:
    """A model's epoch, compiled once for all devices."""

    def __init__(self, model: Model, batch_size: int, seed: int, devices: list[Any] | None = None) -> None:
        self._model, self._batch_size, self._seed = model, batch_size, seed
        self._devices = devices or jax.devices()
        self._local = [device for device in self._devices if device.process_index == jax.process_index()]
        self._epoch = jax.pmap(
            partial(step.epoch, model),
            step.AXIS,
            in_axes=(None, None, None, None, 0),
            out_axes=None,
            donate_argnums=0,
            devices=self._devices,
        )

    def replicate(self, tree: Tree) -> Tree:
        """Copies arrays to this host's devices once, in the layout that an epoch takes and returns."""
        mesh = jax.sharding.Mesh(np.array(self._local), (step.AXIS,))
        return jax.device_put(tree, jax.NamedSharding(mesh, jax.P()))

    def __call__(self, states: States, tables: Tables, number: int) -> tuple[States, np.ndarray]:
        """Runs epoch `number`, consuming `states`. Returns the new states and the losses [steps, updates]."""
        order = np.random.default_rng([self._seed, number]).permutation(self._model.examples(tables))
        shares = deal(order, self._batch_size, len(self._devices))[[device in self._local for device in self._devices]]
        states, losses = self._epoch(states, tables, np.int32(self._seed), np.int32(number), shares)
        return states, np.asarray(losses)


def deal(examples: np.ndarray, batch_size: int, devices: int) -> np.ndarray:
    """Examples as [devices, steps, share], padded with -1.

    Batches are evened out, because a last batch of a few examples would take a full step along a noisy gradient.
    """
    steps = -(-len(examples) // batch_size)
    share = -(-len(examples) // (steps * devices))
    padded = np.full(share * devices * steps, -1, np.int32)
    padded[: len(examples)] = examples
    return padded.reshape(devices, share, steps).transpose(0, 2, 1)


def on_one_device(tree: Tree) -> Tree:
    """The first local copy of replicated arrays, sharing its memory."""
    return jax.tree.map(lambda array: array.addressable_data(0), tree)


def to_device(tree: Tree) -> Tree:
    """Places arrays as `on_one_device` does, so that functions of either compile only once."""
    return jax.device_put(tree, jax.local_devices()[0])


def check_memory(model: Model, tables: Tables) -> None:
    """Refuses, before anything is allocated, networks that the device cannot train."""
    states = jax.eval_shape(model.init, jax.random.key(0), tables)
    needed = _bytes(states) + _EXTRA_COPIES * _bytes(step.params_of(states))
    require_memory(needed, f"Lower {model.size_settings}.")


def require_memory(needed: float, remedy: str) -> None:
    """Refuses work that takes more bytes than the device has."""
    limit = (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit", psutil.virtual_memory().total)
    if needed > limit:
        raise InputError(
            f"This model needs about {needed / 1e9:,.1f} GB and the device has {limit / 1e9:,.1f}. {remedy}"
        )


def _bytes(tree: Any) -> int:
    return sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(tree))


def join_hosts(coordinator: str, processes: int, process_id: int) -> None:
    """Joins a job of several processes. The first listens on `coordinator`, HOST:PORT, and on no other interface."""
    jax.distributed.initialize(
        coordinator, processes, process_id, cluster_detection_method="deactivate", coordinator_bind_address=coordinator
    )


def is_first_host() -> bool:
    return jax.process_index() == 0


def most_on_any_host(value: int) -> int:
    """The largest of the hosts' values. Each host waits here for the others."""
    return value if jax.process_count() == 1 else int(multihost_utils.process_allgather(np.int32(value)).max())


def wait_for_hosts() -> None:
    most_on_any_host(0)
