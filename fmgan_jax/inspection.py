"""A look inside a trained generator, for the paper's Figure 5."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from common.data.dataset import Shape
from common.model.records import Params, Tables
from fmgan_jax import hidden_items, paper
from fmgan_jax.generator import Generator, SparseHistory
from fmgan_jax.model import has_no_additions
from fmgan_jax.settings import Settings

_USERS = 64  # enough for a smooth histogram


def filter_values(settings: Settings, shape: Shape, params: Params, tables: Tables) -> Any:
    """The first users' preference vectors [users, 2 items], before and after the filter."""
    user = jnp.arange(min(shape.users, _USERS))
    power = hidden_items.LENGTH_POWER if settings.objective == "hidden_items" else 0.0
    history = SparseHistory(settings, tables["history"].take(user), power).dense(shape.items)
    if has_no_additions(settings):
        generator = paper.Generator(settings, shape.users, shape.items)
        return generator.apply(params["generator"], user, history, tables["id_order"], method="preference")

    def around_filter(generator: Generator) -> tuple[Array, Array]:
        layer = generator.input_layer
        taste = generator.embed(user, history) @ layer.item_vectors.T
        return jnp.hstack([taste, history]), jnp.hstack(layer.filtered(taste, history))

    return Generator(settings, shape.users, shape.items).apply(params["generator"], method=around_filter)
