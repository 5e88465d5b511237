"""What the models that predict ratings share: examples that are rated pairs, and lists by predicted rating."""

from collections.abc import Callable

import jax
import numpy as np
from jax import Array

from common.data.dataset import TrainingData
from common.data.interactions import Interactions
from common.errors import InputError
from common.model.records import Params, Query, Rater, Scoring, Tables

# (frozen, users' vectors, items' vectors) -> standardised ratings. The vectors broadcast against each other.
Rate = Callable[[Tables, Array, Array], Array]


def rated_pairs(data: TrainingData) -> Interactions:
    rated = data.pairs.rated()
    if not len(rated) or not np.ptp(rated.rating):
        raise InputError("This model predicts ratings, and the data has none that differ. Choose a model that ranks.")
    return rated


def examples(rated: Interactions) -> Tables:
    """Each example's user, item and standardised rating, and the scale."""
    mean, spread = np.float32(rated.rating.mean(dtype=np.float64)), np.float32(rated.rating.std(dtype=np.float64))
    pairs = {"user": rated.user, "item": rated.item, "rating": (rated.rating - mean) / spread}
    return {"pairs": pairs, "scale": {"mean": mean, "spread": spread}}


def count_examples(tables: Tables) -> int:
    return len(tables["pairs"]["user"])


def scoring(vectors: Callable[[Params, Tables], Tables], rate: Rate) -> Scoring[Tables]:
    """`vectors` gives those of all "users" and "items", and whatever else `rate` reads."""

    def predict(frozen: Tables, users: Array | np.ndarray, items: Array | np.ndarray | slice) -> Array:
        return frozen["mean"] + frozen["spread"] * rate(frozen, frozen["users"][users], frozen["items"][items])

    def score(frozen: Tables, query: Query) -> Array:
        """One user at a time, since each pair may have a hidden layer."""
        return jax.lax.map(lambda user: predict(frozen, user, slice(None)), query.user)

    rater: Rater[Tables] = Rater(
        lambda frozen, rows: jax.device_get(frozen), lambda head, users, items: np.asarray(predict(head, users, items))
    )
    return Scoring(lambda params, tables: vectors(params, tables) | tables["scale"], score, rater=rater)
