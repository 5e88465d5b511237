"""Buy again: a user's own items, by their decayed count times a power of their trend, and then the trending ones."""

from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
from jax import Array

from common.baselines import trending
from common.data.dataset import Shape, TrainingData
from common.evaluation.scorer import by_trend
from common.model.records import Learning, Model, Query, Scoring, Tables
from common.model.sequences import check_has_times
from common.model.tables import sequence_rows
from common.settings import auto, filled, setting

_SHARE_OF_SPAN = 0.25
_UNSEEN = 1e-3  # the count of an item that the user lacks, which puts it after nearly all of their own


@dataclass(frozen=True)
class Settings(trending.Settings):
    # A user's own event counts half after this many seconds. Auto is a quarter of the time that the data spans.
    own_half_life: float = auto(float, above=0)
    trend_power: float = setting(0.5, above=0, search=(0.1, 1.5))


def sized(settings: Settings, data: TrainingData) -> Settings:
    check_has_times(data, "buy_again")
    return filled(settings, own_half_life=_SHARE_OF_SPAN * float(np.ptp(np.asarray(data.events.time))) or 1.0)


def build(settings: Settings, shape: Shape) -> Model:
    def prepare(data: TrainingData) -> Tables:
        return trending.prepare(settings, data) | {"sequence": sequence_rows(data)}

    def score(trend: tuple[Array, Array], query: Query) -> Array:
        assert query.sequence is not None
        own = query.sequence.with_values(0.5 ** (query.sequence.values / settings.own_half_life)).dense(shape.items)
        return jnp.log(own + _UNSEEN) + settings.trend_power * by_trend(trend, query)

    return Model(Learning(prepare), Scoring(lambda params, tables: (tables["trend"], tables["trend_row"]), score, True))
