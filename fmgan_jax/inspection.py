"""A look inside a trained generator, for the paper's Figure 5."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from common.training.model import Params, Shape, Tables
from fmgan_jax import inputs
from fmgan_jax.networks import Generator
from fmgan_jax.settings import Settings, sized

_USERS = 64


def filter_values(settings: Settings, shape: Shape, params: Params, tables: Tables) -> Any:
    """The first users' preference vectors [users, 2 items], before and after the filter."""
    user = jnp.arange(min(shape.users, _USERS))
    history = inputs.whole_history(settings, tables["history"].take(user), shape.items)

    def around_filter(generator: Generator) -> tuple[Array, Array]:
        layer = generator.input_layer
        taste = generator.embed(user, history) @ layer.item_vectors.T
        return jnp.hstack([taste, history]), jnp.hstack(layer.filtered(taste, history))

    return Generator(sized(settings, shape), shape.users, shape.items).apply(params["generator"], method=around_filter)
