"""DiffNet++ (Wu et al., TKDE): vectors spread over the trust graph and the interaction graph, weighted by attention."""

from dataclasses import dataclass
from typing import Any, ClassVar

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from common.baselines import pairs
from common.baselines.factors import Factorisation, Factors, factors_in
from common.data.dataset import Shape, TrainingData
from common.model.optimiser import adamw, train_states
from common.model.records import (
    Batch,
    Model,
    Params,
    States,
    Tables,
    Update,
)
from common.model.rows import Rows
from common.settings import setting

_SOCIAL_PRIOR, _PERSONAL_PRIOR = 0.3, 0.7  # the released code's, on the attention to each graph
_STEPS_IN_AN_EPOCH = 4  # each passes over both whole graphs


@dataclass(frozen=True)
class Settings(pairs.Settings):
    social: ClassVar[bool] = True

    # The length of a user's or an item's vector in each layer.
    factors: int = setting(32, at_least=1, search=[16, 32, 64], memory=True)
    # Adam's step size.
    learning_rate: float = setting(0.03, above=0)
    # The penalty on the vectors of each draw, before diffusion.
    l2: float = setting(0.05, at_least=0, search=(5e-3, 0.2))
    # The number of diffusion layers.
    depth: int = setting(2, at_least=1)


class Layer(nn.Module):
    """One round of diffusion. A node attends first to its neighbours in each graph, and then to the graphs."""

    @nn.compact
    def __call__(self, vectors: tuple[Array, Array], graphs: Tables) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
        """The next vectors of users and items, as both the carry and the output of a scan."""
        users, items = vectors
        of_users = nn.Dense(4, kernel_init=nn.initializers.zeros, name="users")
        of_items = nn.Dense(3, kernel_init=nn.initializers.zeros, name="items")

        def weigh(attention: nn.Dense, role: int, vectors: Array) -> Array:
            return jnp.exp(jnp.tanh(attention(vectors)[:, role, None]))

        friends = weighted_mean(graphs["neighbours"], users, weigh(of_users, 0, users))
        holders = weighted_mean(graphs["holders"], users, weigh(of_users, 1, users))
        interests = weighted_mean(graphs["history"].binary(), items, weigh(of_items, 0, items))
        # A user with no friends gives the trust graph no weight.
        social = (weigh(of_users, 2, users + friends) + _SOCIAL_PRIOR) * (graphs["neighbours"].length[:, None] > 0)
        personal = weigh(of_users, 3, users + interests) + _PERSONAL_PRIOR
        kept, taken = weigh(of_items, 1, items) + 1, weigh(of_items, 2, holders) + 1
        users = (users + (social * friends + personal * interests) / (social + personal)) / 2
        items = (kept * items + taken * holders) / (kept + taken)
        return (users, items), (users, items)


class Diffusion(nn.Module):
    depth: int

    @nn.compact
    def __call__(self, start: Factors, graphs: Tables) -> Factors:
        """The vectors of all layers, side by side."""
        layers = nn.scan(
            Layer, variable_axes={"params": 0}, split_rngs={"params": True}, in_axes=nn.broadcast, length=self.depth
        )
        _, (users, items) = layers(name="layers")((start.users, start.items), graphs)
        return Factors(jnp.hstack([start.users, *users]), jnp.hstack([start.items, *items]), start.bias)


def variant(settings: Settings, shape: Shape) -> list[str]:
    return ["an adaptation", *pairs.variant(settings, shape)]


def build(settings: Settings, shape: Shape) -> Model:
    diffusion: Any = Diffusion(settings.depth)

    def prepare(data: TrainingData) -> Tables:
        neighbours = data.trust.maximum(data.trust.T).tocsr()
        return {"holders": Rows.of(data.positives.T.tocsr()), "neighbours": Rows.of(neighbours)}

    def init(key: Array, tables: Tables) -> States:
        start = factors_in(Factorisation(shape.users, shape.items, settings.factors).init(key))
        return train_states(adamw(settings.learning_rate), attention=diffusion.init(key, start, tables))

    def final(params: Params, tables: Tables) -> Factors:
        return diffusion.apply(params["attention"], factors_in(params["factors"]), tables)

    def loss(params: Params, generated: None, tables: Tables, batch: Batch) -> Array:
        drawn = pairs.draw(tables, batch)
        penalty = pairs.penalty(factors_in(params["factors"]), drawn)
        return pairs.bpr_loss(final(params, tables), drawn) + settings.l2 * penalty

    update = Update("bpr", ("factors", "attention"), loss)
    learning = pairs.learning(settings, shape, update, more_tables=prepare, more_networks=init)
    return Model(learning, pairs.scoring(final), pairs.schedule(shape, _STEPS_IN_AN_EPOCH))


def weighted_mean(graph: Rows, vectors: Array, weights: Array) -> Array:
    """Each row's mean of its columns' `vectors` under their positive `weights` [columns, 1]; 0 for an empty row."""
    totals = graph.dot(jnp.hstack([weights * vectors, weights]))
    return totals[:, :-1] / jnp.where(graph.length[:, None] > 0, totals[:, -1:], 1)
