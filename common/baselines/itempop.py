"""Most popular: everybody gets the items that the most users have."""

from dataclasses import dataclass

import numpy as np

from common.evaluation.scorer import same_for_all
from common.training.model import Model, Shape


@dataclass(frozen=True)
class Settings:
    pass


def build(settings: Settings, shape: Shape) -> Model:
    return Model(
        prepare=lambda positives, trust, seed: {"logits": np.log1p(positives.sum(0), dtype=np.float32)},
        freeze=lambda params, tables: tables["logits"],
        score=same_for_all,
        serves_new_users=True,
    )
