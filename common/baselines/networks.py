"""Dense layers as plain arrays, and the TrainState that every baseline trains."""

from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
from flax.training.train_state import TrainState
from jax import Array

from common.training.optimiser import adamw

Layer = dict[str, Array]  # "weights" [inputs, outputs] and "bias" [outputs]


def layers(key: Array, gain: float = 1.0, **sizes: tuple[int, int]) -> dict[str, Layer]:
    """Glorot-uniform layers of the given (inputs, outputs), by name. One draw serves all: draws compile slowly."""
    ends = [0]
    for inputs, outputs in sizes.values():
        ends.append(ends[-1] + inputs * outputs)
    draw = jax.random.uniform(key, (ends[-1],), minval=-1)
    return {
        name: {"weights": draw[first:last].reshape(size) * gain * (6 / sum(size)) ** 0.5, "bias": jnp.zeros(size[1])}
        for (name, size), (first, last) in zip(sizes.items(), pairwise(ends), strict=True)
    }


def dense(layer: Layer, inputs: Array) -> Array:
    return inputs @ layer["weights"] + layer["bias"]


def unit(vectors: Array) -> Array:
    """Rows scaled to length 1. A row of zeros stays, with a finite gradient."""
    return vectors * jax.lax.rsqrt(jnp.sum(vectors**2, -1, keepdims=True) + 1e-12)


def adam(params: Any, learning_rate: float, decay: float = 0.0) -> TrainState:
    return TrainState.create(apply_fn=None, params=params, tx=adamw(learning_rate, decay))


def gumbel_softmax(logits: Array, prior: Array, uniform: Array, temperature: float) -> Array:
    """A differentiable, nearly one-hot draw along the last axis, in proportion to prior * exp(logits).

    It is all 0 where the prior is.
    """
    noise = -jnp.log(-jnp.log(jnp.maximum(uniform, 1e-10)))
    return jax.nn.softmax((logits + jnp.log(prior + 1e-30) + noise) / temperature) * (prior > 0)
