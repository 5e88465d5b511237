"""DiffNet++ (Wu et al., TKDE): vectors spread over the trust graph and the interaction graph, weighted by attention."""

from dataclasses import dataclass
from typing import ClassVar

import jax
import jax.numpy as jnp
from jax import Array
from scipy import sparse

from common.baselines import pairs
from common.baselines.factors import Factors
from common.baselines.networks import adam, dense
from common.data.rows import Rows
from common.settings import setting
from common.training.model import Batch, Model, Params, Shape, States, Tables, Update


@dataclass(frozen=True)
class Settings(pairs.Settings):
    social: ClassVar[bool] = True

    # The length of a user's or an item's vector in each layer.
    factors: int = setting(32, at_least=1, search=[16, 32, 64])
    # Adam's step size.
    learning_rate: float = setting(0.03, above=0)
    # The penalty on the vectors of each draw, before diffusion.
    l2: float = setting(0.05, at_least=0, search=(5e-3, 0.2))
    # The number of diffusion layers.
    depth: int = setting(2, at_least=1)


def build(settings: Settings, shape: Shape) -> Model:
    def prepare(positives: sparse.csr_array, trust: sparse.csr_array, seed: int) -> Tables:
        return {"holders": Rows.of(positives.T.tocsr()), "circle": Rows.of(trust.maximum(trust.T).tocsr())}

    def init(key: Array, tables: Tables) -> States:
        attention = {
            side: {
                "weights": jnp.zeros((settings.depth, settings.factors, roles)),
                "bias": jnp.zeros((settings.depth, roles)),
            }
            for side, roles in (("users", 4), ("items", 3))
        }
        return base.init(key, tables) | {"attention": adam(attention, settings.learning_rate)}

    def loss(params: Params, generated: None, tables: Tables, batch: Batch) -> Array:
        drawn = pairs.draw(tables, batch)
        return pairs.bpr_loss(_diffuse(params, tables), drawn) + settings.l2 * pairs.penalty(params["factors"], drawn)

    base = pairs.model(settings, shape, Update("bpr", ("factors", "attention"), loss), more_tables=prepare, steps=4)
    return base._replace(init=init, freeze=lambda params, tables: pairs.ranking(_diffuse(params, tables), tables))


def _diffuse(params: Params, tables: Tables) -> Factors:
    """The vectors of all layers, side by side."""

    def advance(vectors: Factors, attention: Params) -> tuple[Factors, Factors]:
        vectors = _layer(attention, vectors["users"], vectors["items"], tables)
        return vectors, vectors

    start = {side: params["factors"][side] for side in ("users", "items")}
    _, later = jax.lax.scan(advance, start, params["attention"])
    return params["factors"] | {side: jnp.hstack([start[side], *later[side]]) for side in start}


def _layer(attention: Params, users: Array, items: Array, tables: Tables) -> Factors:
    """The next vectors. A node attends first to its neighbours in each graph, and then to the graphs."""

    def weigh(side: str, role: int, vectors: Array) -> Array:
        return jnp.exp(jnp.tanh(dense(attention[side], vectors)[:, role, None]))

    friends = weighted_mean(tables["circle"], users, weigh("users", 0, users))
    holders = weighted_mean(tables["holders"], users, weigh("users", 1, users))
    interests = weighted_mean(tables["history"].binary(), items, weigh("items", 0, items))
    # The constants are the released code's priors. A user with no friends gives the trust graph no weight.
    social = (weigh("users", 2, users + friends) + 0.3) * (tables["circle"].length[:, None] > 0)
    personal = weigh("users", 3, users + interests) + 0.7
    kept, taken = weigh("items", 1, items) + 1, weigh("items", 2, holders) + 1
    return {
        "users": (users + (social * friends + personal * interests) / (social + personal)) / 2,
        "items": (kept * items + taken * holders) / (kept + taken),
    }


def weighted_mean(graph: Rows, vectors: Array, weights: Array) -> Array:
    """Each row's mean of its columns' `vectors` under their positive `weights` [columns, 1]; 0 for an empty row."""
    totals = graph.dot(jnp.hstack([weights * vectors, weights]))
    return totals[:, :-1] / jnp.where(graph.length[:, None] > 0, totals[:, -1:], 1)
