"""LightGCN (He et al., SIGIR 2020): BPR on vectors that are averaged over a few hops of the interaction graph."""

from dataclasses import dataclass

import jax.numpy as jnp
from jax import Array

from common.baselines import pairs
from common.baselines.factors import Factors, factors_in
from common.baselines.layers import interaction_graph
from common.baselines.pairs import variant
from common.data.dataset import Shape
from common.model.records import Batch, Model, Params, Tables, Update
from common.settings import setting

__all__ = ["Settings", "build", "variant"]

_EPOCHS, _STEPS_IN_AN_EPOCH = 100, 4  # each step passes over the whole graph


@dataclass(frozen=True)
class Settings(pairs.Settings):
    # Adam's step size.
    learning_rate: float = setting(0.05, above=0, search=(0.01, 0.1))
    # The penalty on the vectors of each draw, before they spread.
    l2: float = setting(1e-3, at_least=0, search=(1e-5, 0.02))
    # The number of hops.
    depth: int = setting(3, at_least=1)


def build(settings: Settings, shape: Shape) -> Model:
    def final(params: Params, tables: Tables) -> Factors:
        return spread(factors_in(params["factors"]), tables, settings.depth)

    def loss(params: Params, generated: None, tables: Tables, batch: Batch) -> Array:
        drawn = pairs.draw(tables, batch)
        penalty = pairs.penalty(factors_in(params["factors"]), drawn)
        return pairs.bpr_loss(final(params, tables), drawn) + settings.l2 * penalty

    learning = pairs.learning(settings, shape, Update("bpr", ("factors",), loss), more_tables=interaction_graph)
    return Model(learning, pairs.scoring(final), pairs.schedule(shape, _STEPS_IN_AN_EPOCH)._replace(epochs=_EPOCHS))


def spread(start: Factors, graph: Tables, depth: int) -> Factors:
    """Equations 3 and 4: the mean of the vectors after 0 to `depth` hops. The model has no biases."""
    users, items = [start.users], [start.items]
    for hop in range(depth):
        users.append(graph["to_users"].dot(items[hop]))
        items.append(graph["to_items"].dot(users[hop]))
    return Factors(jnp.stack(users).mean(0), jnp.stack(items).mean(0), jnp.zeros_like(start.bias))
