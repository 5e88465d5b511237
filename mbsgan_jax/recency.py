"""Recency and trend for a model of sets of items. Validation chooses how much of each, and may choose none."""

from itertools import product

import jax
import jax.numpy as jnp
from jax import Array

from common.data import trend
from common.data.dataset import TrainingData
from common.evaluation.scorer import by_trend
from common.model import windows
from common.model.records import Model, Params, Query, Tables
from common.model.rows import Rows
from common.model.tables import sequence_rows

_RECENT = 5  # events, which stand for what a user wants now
# Each choice is the share of the scores from the recent events alone, and the weight of the trend's log count.
_CHOICES = tuple(product((0.0, 0.3, 0.6), (0.0, 0.3, 0.6, 1.0)))
_FINAL_SHARE = 1.0  # the validation rows are the latest, and a short finish would barely move the average


def with_recency(model: Model) -> Model:
    """For a model whose weights are (params, tables)."""

    def prepare(data: TrainingData) -> Tables:
        log_counts, row = trend.when_asked(data, [trend.USUAL_HALF_LIFE])
        return model.learning.prepare(data) | {"sequence": sequence_rows(data), "trend": log_counts, "trend_row": row}

    def score(frozen: tuple[Params, Tables], query: Query) -> Array:
        tables, logits = frozen[1], model.scoring.score(frozen, query)
        share, weight = jnp.array(_CHOICES)[tables["choice"].astype(jnp.int32)]

        def mixed() -> Array:
            return (1 - share) * logits + share * model.scoring.score(frozen, query._replace(history=_recent(query)))

        return jax.lax.cond(share > 0, mixed, lambda: logits) + weight * by_trend(
            (tables["trend"], tables["trend_row"]), query
        )

    choices = tuple(map(float, range(len(_CHOICES))))
    return Model(
        model.learning._replace(prepare=prepare),
        model.scoring._replace(score=score),
        model.schedule._replace(choices=choices, final_share=_FINAL_SHARE),
    )


def _recent(query: Query) -> Rows:
    """The items of each user's last events, as a history with no ratings."""
    latest = windows.latest(query, _RECENT).events
    items = jnp.sort(latest.padded(_RECENT, jnp.iinfo(jnp.int32).max), axis=1).ravel()
    return Rows(_RECENT * jnp.arange(len(query.user)), latest.length, items, jnp.zeros(len(items)))
