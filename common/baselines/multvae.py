"""Mult-VAE (Liang et al., WWW 2018): a variational autoencoder of a history, with a multinomial likelihood."""

from dataclasses import dataclass
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from common.baselines.capping import capped, with_tail
from common.baselines.layers import GLOROT, SparseDense
from common.data.dataset import Shape
from common.model.hiding import hide
from common.model.optimiser import adamw, train_states
from common.model.records import Batch, Learning, Model, Params, Query, Schedule, Scoring, States, Tables, Update
from common.model.rows import Rows
from common.settings import setting

_EPOCHS, _STEPS_IN_AN_EPOCH, _LARGEST_BATCH = 100, 8, 500  # the last is the paper's batch
_ANNEALING_EPOCHS = 40


@dataclass(frozen=True)
class Settings:
    # The widths of the two hidden layers and of the code. Both are the paper's.
    hidden: int = setting(600, at_least=1, memory=True)
    factors: int = setting(200, at_least=1)
    # The weight β that the KL term is annealed to.
    beta: float = setting(0.2, at_least=0, search=(0.05, 2.0))
    # The share of a history that the encoder does not see.
    dropout: float = setting(0.5, at_least=0, below=1, search=(0.2, 0.9))
    # Adam's step size.
    learning_rate: float = setting(1e-3, above=0, search=(3e-4, 5e-3))
    # Only this many of the most popular items are modelled. The others rank last, by popularity.
    max_items: int = setting(20_000, at_least=1, memory=True)


class Autoencoder(nn.Module):
    settings: Settings
    items: int

    @nn.compact
    def __call__(self, history: Rows, scale: Array, noise: Array | float = 0.0) -> tuple[Array, Array]:
        """Logits [batch, items] and the KL term [batch], for the rows of `history` times `scale` [batch, 1]."""
        hidden = nn.tanh(SparseDense(self.items, self.settings.hidden, GLOROT)(history, scale))
        mean, log_variance = jnp.hsplit(nn.Dense(2 * self.settings.factors, kernel_init=GLOROT)(hidden), 2)
        hidden = nn.tanh(nn.Dense(self.settings.hidden, kernel_init=GLOROT)(mean + noise * jnp.exp(log_variance / 2)))
        divergence = jnp.sum(mean**2 + jnp.exp(log_variance) - log_variance - 1, 1) / 2
        return nn.Dense(self.items, kernel_init=GLOROT)(hidden), divergence


def variant(settings: Settings, shape: Shape) -> list[str]:
    return capped(settings.max_items, shape)


def build(settings: Settings, shape: Shape) -> Model:
    head = min(shape.items, settings.max_items)
    network: Any = Autoencoder(settings, head)

    def init(key: Array, tables: Tables) -> States:
        variables = network.init(key, tables["history"].take(jnp.arange(1)), jnp.ones((1, 1)))
        return train_states(adamw(settings.learning_rate), network=variables)

    def begin_epoch(params: Params, tables: Tables, key: Array) -> Tables:
        history = hide(tables["history"].binary(), settings.dropout, key).left_of(head)
        return {"shown": history.with_values(jnp.maximum(history.values, 0) / (1 - settings.dropout))}

    def loss(params: Params, generated: None, tables: Tables, batch: Batch) -> Array:
        shown = tables["shown"].take(batch.index)
        noise = jax.vmap(lambda key: jax.random.normal(key, (settings.factors,)))(batch.keys)
        logits, divergence = network.apply(params["network"], shown, _to_unit_length(shown), noise)
        beta = settings.beta * jnp.minimum(batch.epoch / _ANNEALING_EPOCHS, 1)
        return beta * divergence - jnp.sum(shown.binary().dense(head) * jax.nn.log_softmax(logits), 1)  # equation 6

    def score(variables: Params, query: Query) -> Array:
        history = query.history.binary().left_of(head)
        return with_tail(network.apply(variables, history, _to_unit_length(history))[0], shape.items)

    return Model(
        Learning(init=init, updates=(Update("elbo", ("network",), loss),), begin_epoch=begin_epoch),
        Scoring(lambda params, tables: params["network"], score, serves_new_users=True),
        Schedule(_EPOCHS, min(-(-shape.users // _STEPS_IN_AN_EPOCH), _LARGEST_BATCH), averaging=0.8),
    )


def _to_unit_length(history: Rows) -> Array:
    return jnp.maximum(history.length, 1.0)[:, None] ** -0.5
