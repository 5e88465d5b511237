"""FMGAN's discriminators. Parameters are float32; `dtype` is the precision of the large matrix products."""

import jax.numpy as jnp
from flax import linen as nn
from jax import Array


class Discriminator(nn.Module):
    """Equation 9, up to the logit: one ReLU layer on [condition; candidate]."""

    width: int
    dtype: str = "float32"

    @nn.compact
    def __call__(self, condition: Array, *candidates: Array) -> list[Array]:
        """Logits [batch] for each candidate [batch, items]. They share one product with the condition."""
        condition_kernel = half_kernel(self, "condition_kernel", condition.shape[1], self.width)
        candidate_kernel = half_kernel(self, "candidate_kernel", condition.shape[1], self.width)
        bias = self.param("bias", nn.initializers.zeros, (self.width,))
        shared, output = product(condition, condition_kernel, self.dtype) + bias, nn.Dense(1, name="output")
        return [output(nn.relu(shared + product(one, candidate_kernel, self.dtype)))[:, 0] for one in candidates]


class ItemDiscriminator(nn.Module):
    """Equation 9 for one item at a time: a logit for whether it really came after a query's events."""

    items: int
    width: int

    @nn.compact
    def __call__(self, query: Array, real: Array, picks: Array) -> tuple[Array, Array]:
        """Logits of each query's `real` item [batch], and of the `picks` that all share [batch, picks]."""
        vectors = nn.Embed(self.items, self.width, embedding_init=nn.initializers.normal(0.02))
        condition = nn.Dense(self.width)(query)
        return jnp.sum(condition * vectors(real), axis=1), condition @ vectors(picks).T


def half_kernel(module: nn.Module, name: str, items: int, width: int) -> Array:
    """Half of the kernel of a layer that reads two joined vectors. Kept apart, the halves need no slicing."""
    return module.param(name, nn.initializers.normal((2 * items) ** -0.5), (items, width))


def product(left: Array, right: Array, dtype: str) -> Array:
    return jnp.matmul(left.astype(dtype), right.astype(dtype), preferred_element_type=jnp.float32)
