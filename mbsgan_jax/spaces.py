"""Our recipe's tables of the interaction space and the social space, computed on the host from the training rows."""

import numpy as np
from scipy import sparse

from common.data import item_graph
from common.data.dataset import TrainingData
from common.data.events import pair_keys
from common.model.records import Tables
from common.model.rows import Rows
from mbsgan_jax.sampling import sampling_tables
from mbsgan_jax.settings import HEAD, Settings

_MOST_PASSED_ON = 256  # of a neighbour's targets, so that a very long row slows nobody else

# Degree normalisation: a link says less if its user has many, or if its target is popular. Each degree is first raised
# by a few links, so that one chance link of a rare user or target does not get the largest weight of all.
_USER_PRIOR, _TARGET_PRIOR, _SOURCE_PRIOR = 10, 20, 5
_TARGET_POWER = 0.6  # a little more than the symmetric 0.5, since the score has a term for popularity already
_TYPICAL_DEGREE = 60  # a target of this raised degree weighs 1, which keeps the counts near the scale of a logit


def make_spaces(settings: Settings, data: TrainingData) -> Tables:
    """Each space's tables, and each user's neighbours: those they trust and those who trust them.

    Items are already coded by popularity. The social space recodes its targets likewise: user u is target rank[u].
    """
    positives, trust = data.positives, data.trust
    order = np.argsort(-trust.sum(0), kind="stable")
    trusted, selves = trust[:, order].sorted_indices(), sparse.eye_array(len(order), format="csr")[:, order]
    neighbours = trust.maximum(trust.T).sorted_indices()
    item = _space(settings, positives, positives, passed_on=positives)
    social = _space(settings, trusted, trusted + selves, passed_on=neighbours[:, order].sorted_indices())
    item |= {"normalised_head": _passed_on(_normalised(positives)[:, :HEAD])}
    social |= {"links": Rows.of(trusted), "rank": np.argsort(order).astype(np.int32)}
    social |= {"trusters": Rows.of(trust.T.tocsr()[:, order]), "rests_on": _rests_on(neighbours, trust, order)}
    if settings.item_paths:
        item |= _co_ratings(positives, settings.vectors)
    return {"item": item, "social": social, "neighbours": Rows.of(neighbours)}


def _rests_on(neighbours: sparse.csr_array, trust: sparse.csr_array, order: np.ndarray) -> np.ndarray:
    """For each entry of `neighbours`, the entry of "links" that alone makes it one, or -1 if they trust the user."""
    user, neighbour = neighbours.nonzero()
    links = np.sort(pair_keys(*trust[:, order].nonzero()))
    entry = np.searchsorted(links, pair_keys(user, np.argsort(order)[neighbour]))
    return np.where(np.isin(pair_keys(neighbour, user), pair_keys(*trust.nonzero())), -1, entry).astype(np.int32)


def _space(
    settings: Settings, links: sparse.csr_array, barred: sparse.csr_array, passed_on: sparse.csr_array
) -> Tables:
    popularity = np.log1p(links.sum(0))
    return {
        "sampling": sampling_tables(links, barred, settings.sampling == "popularity"),
        "popularity": popularity - popularity[:HEAD].mean(),
        "normalised": _passed_on(_normalised(passed_on)),
    }


def _passed_on(links: sparse.csr_array) -> Rows:
    rows = Rows.of(links)
    return rows._replace(length=rows.length.clip(max=_MOST_PASSED_ON))


def _degree_weights(links: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Of users and of targets."""
    return (links.sum(1) + _USER_PRIOR) ** -0.5, ((links.sum(0) + _TARGET_PRIOR) / _TYPICAL_DEGREE) ** -_TARGET_POWER


def _normalised(links: sparse.csr_array) -> sparse.csr_array:
    return item_graph.scaled(links, *_degree_weights(links))


def _co_ratings(positives: sparse.csr_array, items: int) -> Tables:
    """How often each of the first `items` items is rated together with each head item: "co_ratings" [items, head].

    User u adds source[j] * user[u] * target[i] to entry (j, i). The factors are kept so that training can undo that.
    """
    user, target = _degree_weights(positives)
    source = (positives.sum(0)[:items] + _SOURCE_PRIOR) ** -0.5
    table = (positives[:, :items].T @ _normalised(positives)[:, :HEAD]).toarray(order="C") * source[:, None]
    return {"co_ratings": table, "source": source, "user": user, "target": target[:HEAD]}
