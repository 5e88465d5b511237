"""Spreading an epoch over devices and hosts. Every device holds all the weights and takes a share of each batch."""

from functools import partial
from typing import Any

import jax
import numpy as np

from common.model.memory import require_memory, size_of
from common.model.records import Learning, Params, States, Tables
from common.training import step

# Beside the TrainStates, a run holds the moving average, the best weights and a checkpoint's buffers.
_EXTRA_COPIES = 3


class EpochRunner:
    """A model's epoch, compiled once for all devices."""

    def __init__(
        self,
        learning: Learning,
        batch_size: int,
        seed: int,
        averages_steps: bool = False,
        devices: list[Any] | None = None,
    ) -> None:
        self._learning, self._batch_size, self._seed = learning, batch_size, seed
        self._devices = devices or jax.devices()
        self._local = [device for device in self._devices if device.process_index == jax.process_index()]
        self._epoch = jax.pmap(
            partial(step.epoch, learning, averages_steps),
            step.AXIS,
            in_axes=(None, None, None, None, 0),
            out_axes=None,
            donate_argnums=0,
            devices=self._devices,
        )

    def replicate[Tree](self, tree: Tree) -> Tree:
        """Copies arrays to this host's devices once, in the layout that an epoch takes and returns."""
        mesh = jax.sharding.Mesh(np.array(self._local), (step.AXIS,))
        return jax.device_put(on_one_device(tree), jax.NamedSharding(mesh, jax.P()))

    def __call__(self, states: States, tables: Tables, number: int) -> tuple[States, Params, np.ndarray]:
        """Runs epoch `number`, consuming `states`. Returns the new states, the epoch's parameters and its losses."""
        states, mean, losses = self._epoch(*self._arguments(states, tables, number))
        return states, mean or step.params_of(states), np.asarray(losses)

    def check_memory(self, states: States, tables: Tables) -> None:
        """Compiles the epoch, and refuses it if its activations and gradients would not fit beside the weights."""
        analysis = self._epoch.lower(*self._arguments(states, tables, 0)).compile().memory_analysis()
        sharing = len(self._local) if self._local[0].platform == "cpu" else 1
        working = sharing * analysis.temp_size_in_bytes if analysis else 0
        require_memory(working + _EXTRA_COPIES * size_of(step.params_of(states)))

    def _arguments(self, states: States, tables: Tables, number: int) -> tuple[Any, ...]:
        order = np.random.default_rng([self._seed, number]).permutation(self._learning.examples(tables))
        shares = deal(order, self._batch_size, len(self._devices))[[device in self._local for device in self._devices]]
        return states, tables, np.int32(self._seed), np.int32(number), shares


def check_weights_fit(learning: Learning, tables: Tables) -> None:
    """Refuses, before anything is allocated, networks that the device cannot hold."""
    states = jax.eval_shape(learning.init, jax.random.key(0), tables)
    require_memory(size_of(states) + _EXTRA_COPIES * size_of(step.params_of(states)))


def deal(examples: np.ndarray, batch_size: int, devices: int) -> np.ndarray:
    """Examples as [devices, steps, share], padded with -1.

    Batches are evened out, because a last batch of a few examples would take a full step along a noisy gradient.
    """
    steps = -(-len(examples) // batch_size)
    share = -(-len(examples) // (steps * devices))
    padded = np.full(share * devices * steps, -1, np.int32)
    padded[: len(examples)] = examples
    return padded.reshape(devices, share, steps).transpose(0, 2, 1)


def on_one_device[Tree](tree: Tree) -> Tree:
    """The first local copy of replicated arrays, sharing its memory."""
    return jax.tree.map(lambda array: array.addressable_data(0) if isinstance(array, jax.Array) else array, tree)


def to_device[Tree](tree: Tree) -> Tree:
    """Places arrays as `on_one_device` does, so that functions of either compile only once."""
    return jax.device_put(tree, jax.local_devices()[0])
