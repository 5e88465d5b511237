"""Ratings from a model that only ranks, so that its MAE and RMSE can stand beside a rating head's."""

import jax
import numpy as np

from common.data.dataset import Interactions
from common.evaluation.ratings import errors, fit_biases
from common.evaluation.scorer import Scorer
from common.training.model import Query

_BATCH = 256


def calibrated_errors(scorer: Scorer, test: Interactions) -> dict[str, float]:
    """The errors of biases plus a line in the model's standardised score, both fitted on the training rows."""
    seen, biases = scorer.seen, fit_biases(scorer.seen)
    on_seen, on_test = _standard_scores(scorer, seen, test)
    residual = seen.rating - biases.predict(seen.user, seen.item)
    (slope, offset), *_ = np.linalg.lstsq(np.column_stack([on_seen, np.ones(len(seen))]), residual)
    predicted = biases.predict(test.user, test.item) + slope * on_test + offset
    return errors(scorer.on_scale(predicted), test.rating)


def _standard_scores(scorer: Scorer, *parts: Interactions) -> list[np.ndarray]:
    """Each row's score as a z-score among its user's scores, or 0 for an item outside the catalogue."""
    score, (users, items) = jax.jit(scorer.model.score), scorer.seen.shape
    found = [np.zeros(len(part), np.float32) for part in parts]
    for first in range(0, users, _BATCH):
        index = np.minimum(np.arange(first, first + _BATCH, dtype=np.int32), users - 1)
        query = Query(jax.device_put(index), *(scorer.tables[name].take(index) for name in ("history", "friends")))
        scores = np.asarray(score(scorer.weights, query))
        mean, spread = scores.mean(1), np.maximum(scores.std(1), 1e-12)
        for part, values in zip(parts, found, strict=True):
            rows = np.arange(*np.searchsorted(part.user, [first, first + _BATCH]))
            rows = rows[part.item[rows] < items]
            row = part.user[rows] - first
            values[rows] = (scores[row, part.item[rows]] - mean[row]) / spread[row]
    return found
