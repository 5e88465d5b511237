"""Small layers that several baselines use."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from common.data import item_graph
from common.data.dataset import TrainingData
from common.model.records import Tables
from common.model.rows import Rows

GLOROT = nn.initializers.glorot_uniform()


class SparseDense(nn.Module):
    """`nn.Dense` on sparse rows of width `inputs`, each times its `scale`."""

    inputs: int
    features: int
    kernel_init: nn.initializers.Initializer

    @nn.compact
    def __call__(self, rows: Rows, scale: Array | float = 1.0) -> Array:
        kernel = self.param("kernel", self.kernel_init, (self.inputs, self.features))
        return scale * rows.dot(kernel) + self.param("bias", nn.initializers.zeros, (self.features,))


def interaction_graph(data: TrainingData) -> Tables:
    """The normalised graph, as the matrices that carry vectors "to_users" and "to_items"."""
    edges = item_graph.normalised(data.positives)
    return {"to_users": Rows.of(edges), "to_items": Rows.of(edges.T.tocsr())}


def unit(vectors: Array) -> Array:
    """Rows scaled to length 1. A row of zeros stays, with a finite gradient."""
    return vectors * jax.lax.rsqrt(jnp.sum(vectors**2, -1, keepdims=True) + 1e-12)


def gumbel_softmax(logits: Array, prior: Array, uniform: Array, temperature: float) -> Array:
    """A differentiable, nearly one-hot draw along the last axis, in proportion to prior * exp(logits).

    It is all 0 where the prior is.
    """
    noise = -jnp.log(-jnp.log(jnp.maximum(uniform, 1e-10)))
    return jax.nn.softmax((logits + jnp.log(prior + 1e-30) + noise) / temperature) * (prior > 0)
