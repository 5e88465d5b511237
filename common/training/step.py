"""One training step, and one epoch of steps, as each device sees them."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from common.model.records import Batch, Learning, Params, States, Tables, Update

AXIS = "devices"


def params_of(states: States) -> Params:
    return {name: state.params for name, state in states.items()}


def step(learning: Learning, states: States, tables: Tables, batch: Batch, weights: Array) -> tuple[States, Array]:
    """Runs the model's updates in order and returns the new states and each update's loss.

    `weights` [batch] sum to 1 over all devices and are 0 for padding, so summing the devices' gradients gives the mean.
    """
    before = params_of(states)
    generated, pull_back = jax.vjp(
        lambda own: learning.generate.run(before | own, tables, batch),
        {name: before[name] for name in learning.generate.networks},
    )

    def descend(update: Update, states: States) -> tuple[States, Array]:
        params = params_of(states)

        def objective(own: Params, generated: Any) -> Array:
            return jnp.sum(weights * update.loss(params | own, generated, tables, batch))

        own = {name: params[name] for name in update.networks}
        loss, (gradients, cotangent) = jax.value_and_grad(objective, (0, 1), allow_int=True)(own, generated)
        if own.keys() & learning.generate.networks:
            for name, gradient in pull_back(cotangent)[0].items():
                gradients[name] = jax.tree.map(jnp.add, gradients[name], gradient)
        if jax.lax.axis_size(AXIS) > 1:  # a sum over one device would still copy every gradient
            loss, gradients = jax.lax.psum((loss, gradients), AXIS)
        return states | {name: states[name].apply_gradients(grads=gradients[name]) for name in own}, loss

    losses = []
    for update in learning.updates:
        if not update.first_epoch:
            states, loss = descend(update, states)
        else:
            states, loss = jax.lax.cond(batch.epoch >= update.first_epoch, partial(descend, update), _skip, states)
        losses.append(loss)
    return states, jnp.stack(losses)


def _skip(states: States) -> tuple[States, Array]:
    return states, jnp.zeros(())


def epoch(
    learning: Learning, averages_steps: bool, states: States, tables: Tables, seed: Array, number: Array, index: Array
) -> tuple[States, Params, Array]:
    """Scans over `index` [steps, batch], in which -1 is padding.

    Returns the states, the parameters' mean over the steps if that is asked for, and the losses [steps, updates].
    Keys come from the seed, the epoch and the example, so neither resuming nor the device count changes a draw.
    """
    tables_key, step_key, example_key = jax.random.split(jax.random.fold_in(jax.random.key(seed), number + 1), 3)
    tables = tables | learning.begin_epoch(params_of(states), tables, tables_key)
    real = index >= 0
    weights = real / jax.lax.psum(real.sum(1, keepdims=True), AXIS)

    def scan_step(
        carry: tuple[States, Params], inputs: tuple[Array, Array, Array]
    ) -> tuple[tuple[States, Params], Array]:
        (states, mean), (examples, weights, shared_key) = carry, inputs
        keys = jax.vmap(partial(jax.random.fold_in, example_key))(examples)
        states, losses = step(learning, states, tables, Batch(examples, keys, shared_key, number), weights)
        mean = mean and jax.tree.map(lambda total, param: total + param / len(index), mean, params_of(states))
        return (states, mean), losses

    zeros = jax.tree.map(jnp.zeros_like, params_of(states)) if averages_steps else {}
    inputs = jnp.maximum(index, 0), weights, jax.random.split(step_key, len(index))
    (states, mean), losses = jax.lax.scan(scan_step, (states, zeros), inputs)
    return states, mean, losses
