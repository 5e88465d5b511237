"""A model with its weights and the rows it learnt from: all that it takes to rank and to rate."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy import sparse

from common.correction.discriminator import corrected
from common.data import trend
from common.data.dataset import TrainingData
from common.data.interactions import Interactions
from common.evaluation.ranking import Audience, Lists, Score, rank
from common.model.records import Params, Query, Scoring, Tables, tables_alone
from common.model.rows import Rows
from common.model.tables import everyone, history_rows, sequence_rows

_UNIT_USERS, _UNIT_PLACES = 256, 20  # one batch of the shortest lists, which costs no further compiling


@lru_cache(maxsize=4)
def _jit(freeze: Any) -> Any:
    """JAX keeps a program for as long as its function lives, so it gets one that dies on leaving this cache."""
    return jax.jit(partial(freeze))


@dataclass(frozen=True)
class Scorer:
    scoring: Scoring[Any]
    params: Params
    tables: Tables
    data: TrainingData  # the rows that it is given as input, which it has learnt from unless `tables` has "inputs"
    head: Tables = field(default_factory=dict)  # the rating head, if one is fitted
    correction: Tables = field(default_factory=dict)  # the "discriminator" and its "evidence", if it corrects the lists

    @property
    def seen(self) -> Interactions:
        return self.data.pairs

    @cached_property
    def weights(self) -> Any:
        if self.scoring.freeze is tables_alone:
            return self.tables
        with jax.default_matmul_precision("highest"):
            return _jit(self.scoring.freeze)(self.params, self.tables)

    @cached_property
    def audience(self) -> Audience:
        """The known users, with the items that each may not be given."""
        query = everyone(self.tables)
        is_history = self.seen.positive.all() and not self.data.repeats
        return Audience(query, query.history if is_history else Rows.of(self.data.barred.matrix()))

    def audience_of(self, data: TrainingData, user: np.ndarray) -> Audience:
        """Users described by rows of their own, with the model's code for each. Their `trust` holds new friends."""
        sequence = sequence_rows(data) if "sequence" in self.tables else None
        query = Query(jax.device_put(user.astype(np.int32)), history_rows(data.pairs), Rows.of(data.trust), sequence)
        return Audience(query, Rows.of(data.barred.matrix())).subset(np.arange(len(user)))

    @cached_property
    def popularity(self) -> np.ndarray:
        """The number of users for whom each item is a positive."""
        return np.bincount(self.seen.positives().item, minlength=self.seen.shape[1])

    @cached_property
    def rating_range(self) -> tuple[float, float]:
        ratings = self.seen.rated().rating
        return float(ratings.min(initial=np.inf)), float(ratings.max(initial=-np.inf))

    def penalty(self, strength: float) -> np.ndarray | None:
        """An offset that moves an item down the list as if its rank were multiplied by its popularity ** `strength`."""
        return -np.float32(strength * self._unit) * np.log1p(self.popularity, dtype=np.float32) if strength else None

    @cached_property
    def _unit(self) -> float:
        """How far a score falls for each e-fold of rank, near the top of a list. Every model has a scale of its own."""
        users = np.unique(np.linspace(0, self.seen.shape[0] - 1, _UNIT_USERS).astype(np.int32))
        scores = np.ma.masked_invalid(self.top(users, _UNIT_PLACES).scores)
        log_rank = np.ma.array(np.broadcast_to(np.log1p(np.arange(scores.shape[1])), scores.shape), mask=scores.mask)
        return float((scores.std(1) / log_rank.std(1)).mean() or 1)

    def top(
        self, rows: np.ndarray, n: int, audience: Audience | None = None, offset: np.ndarray | None = None
    ) -> Lists:
        """The model's lists for rows of the audience, by default the known users."""
        if not self.correction:
            return self.generator_alone(rows, n, audience, offset)
        score, weights = corrected(self.scoring.score, self.data.repeats), (self.weights, self.correction)
        return rank(score, weights, self.seen.shape[1], audience or self.audience, rows, n, offset)

    def generator_alone(
        self, rows: np.ndarray, n: int, audience: Audience | None = None, offset: np.ndarray | None = None
    ) -> Lists:
        """Like `top`, with no correction."""
        return rank(self.scoring.score, self.weights, self.seen.shape[1], audience or self.audience, rows, n, offset)

    def most_popular(
        self, rows: np.ndarray, n: int, audience: Audience | None = None, offset: np.ndarray | None = None
    ) -> Lists:
        """Like `top`, with log(1 + popularity) as everybody's score."""
        logits = np.log1p(self.popularity, dtype=np.float32)
        return rank(same_for_all, logits, len(logits), audience or self.audience, rows, n, offset)

    def trending(
        self, rows: np.ndarray, n: int, audience: Audience | None = None, offset: np.ndarray | None = None
    ) -> Lists:
        """Like `top`, with everybody's score the item's trend."""
        return rank(by_trend, self._trend, self.seen.shape[1], audience or self.audience, rows, n, offset)

    @cached_property
    def _trend(self) -> tuple[Array, Array]:
        return jax.device_put(trend.when_asked(self.data, [trend.USUAL_HALF_LIFE]))

    def top_friends(self, rows: np.ndarray, n: int) -> Lists:
        """The users that each known user is likeliest to trust, other than themselves and those they trust already."""
        assert self.scoring.score_friends is not None
        return self.rank_users(self.scoring.score_friends, self.weights, rows, n)

    def rank_users(self, score: Score, weights: Any, rows: np.ndarray, n: int) -> Lists:
        """Like `top_friends`, by any score."""
        barred = Rows.of(self.data.trust + sparse.eye_array(self.seen.shape[0], format="csr"))
        return rank(score, weights, self.seen.shape[0], self.audience._replace(barred=barred), rows, n)

    def ratings(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        """The rating head's predictions, kept within the scale of the data."""
        assert self.scoring.rater is not None
        return self.on_scale(np.asarray(self.scoring.rater.predict(self.head, users, items)))

    def on_scale(self, ratings: np.ndarray) -> np.ndarray:
        return ratings.clip(*self.rating_range)


def by_trend(weights: tuple[Array, Array], query: Query) -> Array:
    """From what `trend.when_asked` gives for one half-life."""
    log_counts, row = weights
    return log_counts[row[query.user], 0]


def same_for_all(logits: Array, query: Query) -> Array:
    return jnp.broadcast_to(logits, (len(query.user), len(logits)))
