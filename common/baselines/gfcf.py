"""GF-CF (Shen et al., CIKM 2021): a history filtered on the item graph, with nothing to train.

With X̃ the normalised ratings, D the items' degrees and V the smoothest eigenvectors of X̃ᵀX̃, a history x scores
x X̃ᵀX̃ + α x D^-½ V Vᵀ D^½.
"""

from dataclasses import dataclass

import jax.numpy as jnp
from jax import Array

from common.data import item_graph
from common.data.dataset import Shape, TrainingData
from common.model.memory import require_memory
from common.model.records import Learning, Model, Query, Scoring, Tables, tables_alone
from common.model.rows import Rows
from common.settings import setting

_COPIES = 5  # of the eigenvectors, while they are found


@dataclass(frozen=True)
class Settings:
    # The number of eigenvectors in the low-pass filter, and its weight α. Both defaults are the authors'.
    factors: int = setting(256, at_least=1, search=[16, 32, 64, 128, 256, 512], memory=True)
    low_pass_weight: float = setting(0.3, at_least=0, search=(0.05, 3.0))


def build(settings: Settings, shape: Shape) -> Model:
    def prepare(data: TrainingData) -> Tables:
        require_memory(_COPIES * 4 * settings.factors * (shape.users + shape.items))
        links, factors = item_graph.normalised(data.positives), item_graph.inverse_root(data.positives.sum(0))[:, None]
        vectors = item_graph.spectrum(data.positives, settings.factors, data.seed)
        return {"holders": Rows.of(links.T.tocsr()), "into": vectors * factors, "out_of": vectors / factors}

    def score(tables: Tables, query: Query) -> Array:
        history, batch = query.history.binary(), len(query.user)
        neighbours = history.add_product_to(tables["holders"], jnp.zeros((batch, shape.users)), jnp.ones(batch))
        low_pass = history.dot(tables["into"]) @ tables["out_of"].T
        return tables["holders"].dot(neighbours.T).T + settings.low_pass_weight * low_pass

    return Model(Learning(prepare), Scoring(tables_alone, score, serves_new_users=True))
