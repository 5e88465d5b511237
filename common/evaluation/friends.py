"""Suggested friends, judged on links that were held out, beside the simplest ways to suggest them."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy import sparse

from common.evaluation import metrics
from common.evaluation.evaluator import CUTOFFS
from common.evaluation.ranking import Lists
from common.evaluation.scorer import Scorer
from common.evaluation.statistics import paired_p_values
from common.model.records import Query
from common.model.rows import Rows

# A rival's score is a weighted sum of three counts: common neighbours, trusts the user, and trusted by.
_TIES = 1e-3  # lets the next count order ties and no more, as the last is scaled to 1 at most
RIVALS = {"common_neighbours": (1, 0, _TIES), "most_trusted": (0, 0, 1), "trusts_back": (1, 1 / _TIES, _TIES)}


def report_friends(scorer: Scorer, held_out: sparse.csr_array) -> dict[str, Any]:
    """Over the users who have a held-out link. Each rival's "p" is that of a paired test against the model."""
    users, trust = np.flatnonzero(np.diff(held_out.indptr)), scorer.data.trust
    if not len(users) or scorer.scoring.score_friends is None:
        return {}
    relevant, trusted_by = held_out[users], trust.sum(0)
    graph = Rows.of(trust.maximum(trust.T)), Rows.of(trust.T.tocsr()), trusted_by / max(trusted_by.max(), 1)

    def by_user(lists: Lists) -> dict[str, np.ndarray]:
        hits, counts = metrics.find_hits(lists.columns, relevant), np.diff(relevant.indptr)
        return {f"{name}@{k}": each for k in CUTOFFS for name, each in metrics.accuracy(hits, counts, k).items()}

    found = {"model": by_user(scorer.top_friends(users, max(CUTOFFS)))}
    for name, weights in RIVALS.items():
        found[name] = by_user(scorer.rank_users(_by_counts, (graph, np.float32(weights)), users, max(CUTOFFS)))
    p_values = paired_p_values({name: figures["ndcg@20"] for name, figures in found.items()}, "model")
    means = {name: {key: float(each.mean()) for key, each in figures.items()} for name, figures in found.items()}
    return {"users": len(users), **means["model"]} | {name: means[name] | {"p": p_values[name]} for name in RIVALS}


def _by_counts(given: tuple[tuple[Rows, Rows, Array], Array], query: Query) -> Array:
    (neighbours, trusters, trusted_by), (of_common, of_trusting, of_trusted) = given
    ones = jnp.ones(len(query.user))
    scores = trusters.take(query.user).add_to(ones[:, None] * of_trusted * trusted_by, scale=of_trusting * ones)
    return neighbours.take(query.user).add_product_to(neighbours, scores, of_common * ones)
