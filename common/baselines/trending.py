"""Trending: everybody gets the items with the most events of late."""

from dataclasses import dataclass

from common.data import trend
from common.data.dataset import Shape, TrainingData
from common.evaluation.scorer import by_trend
from common.model.records import Learning, Model, Scoring, Tables
from common.model.sequences import check_has_times
from common.settings import setting


@dataclass(frozen=True)
class Settings:
    # An event counts half after this many periods. A period is a 64th of the events.
    half_life: float = setting(trend.USUAL_HALF_LIFE, above=0, search=(0.3, 30.0))


def prepare(settings: Settings, data: TrainingData) -> Tables:
    check_has_times(data, "This model")
    return dict(zip(("trend", "trend_row"), trend.when_asked(data, [settings.half_life]), strict=True))


def build(settings: Settings, shape: Shape) -> Model:
    return Model(
        Learning(lambda data: prepare(settings, data)),
        Scoring(lambda params, tables: (tables["trend"], tables["trend_row"]), by_trend, serves_new_users=True),
    )
