"""Errors of predicted ratings, and the bias-only predictor that a rating head has to beat."""

from typing import NamedTuple

import numpy as np

from common.data.interactions import Interactions

_SWEEPS = 15


class Biases(NamedTuple):
    """rating = mean + user's bias + item's bias. Each array ends in a 0 for codes past the known ones."""

    mean: float
    user: np.ndarray  # [users + 1]
    item: np.ndarray  # [items + 1]

    def predict(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        return self.mean + self.user.take(users, mode="clip") + self.item.take(items, mode="clip")


def fit_biases(rows: Interactions, shrinkage: float = 5.0) -> Biases:
    """Ridge regression by alternation. Each bias acts as if it also had `shrinkage` ratings at the mean."""
    mean = float(rows.rating.mean(dtype=np.float64))
    users, items = (size + 1 for size in rows.shape)
    user_weight = np.bincount(rows.user, minlength=users) + shrinkage
    item_weight = np.bincount(rows.item, minlength=items) + shrinkage
    centred = rows.matrix(rows.rating - np.float32(mean))
    rated = rows.matrix()
    user_total, item_total = centred.sum(1), centred.sum(0)
    user, item = np.zeros(users, np.float32), np.zeros(items, np.float32)
    for _ in range(_SWEEPS):
        item[:-1] = (item_total - user[:-1] @ rated) / item_weight[:-1]
        user[:-1] = (user_total - rated @ item[:-1]) / user_weight[:-1]
    return Biases(mean, user, item)


def errors(predicted: np.ndarray, actual: np.ndarray) -> dict[str, float]:
    """Mean absolute error and root mean squared error."""
    gap = np.asarray(predicted, np.float64) - actual
    return {"mae": float(np.abs(gap).mean()), "rmse": float(np.sqrt(np.mean(gap**2)))}
