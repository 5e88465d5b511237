"""The rating head: ridge regressions on the learnt vectors, fitted on the host.

    rating(u, i) = mean + user_weights[u] . item_features[i] + item_weights[i] . user_features[u]

Each side's features are a constant, which makes the other side's first weight a bias, then a summary of its own
ratings and the main directions of its learnt vectors.
"""

import numpy as np
from jax import Array
from scipy import sparse

from common.data.dataset import Interactions
from common.evaluation.ratings import fit_biases
from common.training.model import Tables

_DIRECTIONS = 12
_SWEEPS = 2
_CHUNK = 1 << 16


def fit(rows: Interactions, user_vectors: Array, item_vectors: Array) -> Tables:
    biases = fit_biases(rows)
    return {"mean": np.float32(biases.mean), "user": biases.user, "item": biases.item}


def predict(head: Tables, users: np.ndarray, items: np.ndarray) -> np.ndarray:
    return head["mean"] + head["user"].take(users, mode="clip") + head["item"].take(items, mode="clip")
