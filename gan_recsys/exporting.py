"""Users' and items' vectors, for a vector index or another program."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from common.errors import InputError
from common.evaluation.ranking import rank
from common.model.records import Query
from gan_recsys.run import Run

_USERS_AT_ONCE = 512
_SAMPLE, _PLACES = 1000, 10  # the users and the length of the lists that the vectors are checked on


class Exported(NamedTuple):
    """A user's vector times an item's is a score. The last number of each is 1 for a user, and an item's bias."""

    users: pd.DataFrame  # user, vector
    items: pd.DataFrame  # item, vector
    overlap: float  # the share of the model's top 10 that the products alone also put there


def export(run: Run) -> Exported:
    scorer, vectors = run.scorer, run.scorer.scoring.vectors
    if vectors is None:
        raise InputError(f"This {run.config.model_name} model does not score by vectors, so it has none to export.")

    @jax.jit
    def of_users(weights: Any, everyone: Query, users: jax.Array) -> jax.Array:
        with jax.default_matmul_precision("highest"):
            return jnp.pad(vectors.query(weights, everyone.take(users)), ((0, 0), (0, 1)), constant_values=1)

    batches = np.resize(
        np.arange(len(run.users), dtype=np.int32), (-(-len(run.users) // _USERS_AT_ONCE), _USERS_AT_ONCE)
    )
    users = np.vstack([of_users(scorer.weights, scorer.audience.query, batch) for batch in batches])[: len(run.users)]
    table, bias = jax.device_get(vectors.items(scorer.weights))
    items = np.column_stack([table, np.broadcast_to(np.float32(bias), len(table))])

    sample = np.random.default_rng(0).permutation(len(run.users))[:_SAMPLE]
    own = scorer.top(sample, _PLACES).columns
    theirs = rank(_product, (users, items), len(items), scorer.audience, sample, _PLACES).columns
    is_shared = (own[:, :, None] == theirs[:, None]).any(2)
    return Exported(
        pd.DataFrame({"user": run.users.ids, "vector": list(users)}),
        pd.DataFrame({"item": run.items.ids, "vector": list(items)}),
        float(is_shared.mean()),
    )


def _product(tables: tuple[jax.Array, jax.Array], query: Query) -> jax.Array:
    return tables[0][query.user] @ tables[1].T
