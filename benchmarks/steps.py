"""The time of one training step, and the floor that its arithmetic and memory traffic set."""

import statistics
from functools import cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from benchmarks.timing import seconds
from common.config import Config
from common.data.dataset import Dataset
from common.model.records import Batch, Learning, States, Tables
from common.model.tables import make_tables
from common.training import step
from common.training.devices import EpochRunner
from gan_recsys import models


class Step(NamedTuple):
    seconds: float
    floor: float
    batch: int


def time_step(config: Config, dataset: Dataset, steps: int) -> Step:
    """Times the loop's own compiled epoch, cut to `steps` steps, after a first pass that compiles it."""
    config, model = models.resolve(config, dataset)
    learning, batch, tables = model.learning, config.train.batch_size, make_tables(model, dataset.final_data())
    examples = min(steps * batch, learning.examples(tables) // batch * batch)
    runner = EpochRunner(learning._replace(examples=lambda tables: examples), batch, 0)
    states = jax.jit(learning.init)(jax.random.key(0), tables)
    floor = _floor(learning, states, tables, batch)
    states, tables = runner.replicate((states, tables))

    def epoch(number: int) -> None:
        nonlocal states
        states, *_ = runner(states, tables, number)

    times = [seconds(partial(epoch, number)) for number in range(4)][1:]
    return Step(statistics.median(times) / (examples // batch), floor, batch)


def _floor(learning: Learning, states: States, tables: Tables, size: int) -> float:
    """XLA's count of operations at the speed of a large product, plus one read and write of the states."""

    def one_step(states: States, tables: Tables, index: jax.Array) -> object:
        key = jax.random.key(0)
        batch = Batch(index, jax.random.split(key, size), key, jnp.int32(0))
        return step.step(learning, states, tables, batch, jnp.ones(size))

    tables = tables | jax.eval_shape(learning.begin_epoch, step.params_of(states), tables, jax.random.key(0))
    lowered = jax.jit(jax.vmap(one_step, (None, None, 0), axis_name=step.AXIS)).lower(
        states, tables, jnp.zeros((1, size), int)
    )
    flops, bandwidth = peaks()
    costs: Any = lowered.cost_analysis()
    return costs["flops"] / flops + 2 * sum(leaf.nbytes for leaf in jax.tree.leaves(states)) / bandwidth


@cache
def peaks() -> tuple[float, float]:
    """This device's float32 operations and bytes of memory traffic per second."""
    square, long = jnp.ones((2048, 2048)), jnp.ones(50_000_000)
    product, increment = jax.jit(jnp.matmul), jax.jit(lambda array: array + 1, donate_argnums=0)

    def stream() -> jax.Array:
        nonlocal long
        return (long := increment(long))

    best_product = min(seconds(lambda: product(square, square)) for _ in range(4))
    return 2 * 2048**3 / best_product, 2 * long.nbytes / min(seconds(stream) for _ in range(4))


def flat_arrays(tree: object) -> dict[str, Any]:
    """Arrays under names such as "item/pools/order", for a peer that has no JAX."""
    leaves = jax.tree.leaves_with_path(jax.device_get(tree))
    return {jax.tree_util.keystr(path, simple=True, separator="/"): leaf for path, leaf in leaves}
