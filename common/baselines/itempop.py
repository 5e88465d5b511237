"""Most popular: everybody gets the items that the most users have."""

from dataclasses import dataclass

import numpy as np

from common.data.dataset import Shape
from common.evaluation.scorer import same_for_all
from common.model.records import (
    Learning,
    Model,
    Scoring,
)


@dataclass(frozen=True)
class Settings:
    pass


def build(settings: Settings, shape: Shape) -> Model:
    return Model(
        Learning(lambda data: {"logits": np.log1p(data.positives.sum(0), dtype=np.float32)}),
        Scoring(lambda params, tables: tables["logits"], same_for_all, serves_new_users=True),
    )
