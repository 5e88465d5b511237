"""The mapping from the base user space to the interaction space or the social space."""

import flax.linen as nn
from jax import Array


class Mapping(nn.Module):
    """Equations 1 and 2: two layers, the last one linear."""

    @nn.compact
    def __call__(self, base: Array) -> Array:
        first, last = (nn.Dense(base.shape[1], kernel_init=nn.initializers.lecun_uniform()) for _ in range(2))
        return last(nn.relu(first(base)))
