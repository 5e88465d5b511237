"""Ratings from a model that only ranks, so that its MAE and RMSE can stand beside a rating head's."""

import jax
import numpy as np

from common.data.interactions import Interactions
from common.evaluation.ratings import errors, fit_biases
from common.evaluation.scorer import Scorer

_BATCH = 256


def calibrated_errors(scorer: Scorer, test: Interactions) -> dict[str, float]:
    """The errors of biases plus a line in the model's standardised score, both fitted on the training rows."""
    seen, test = scorer.seen.rated(), test.rated()
    biases = fit_biases(seen)
    on_seen, on_test = _standard_scores(scorer, seen, test)
    residual = seen.rating - biases.predict(seen.user, seen.item)
    (slope, offset), *_ = np.linalg.lstsq(np.column_stack([on_seen, np.ones(len(seen))]), residual)
    predicted = biases.predict(test.user, test.item) + slope * on_test + offset
    return errors(scorer.on_scale(predicted), test.rating) | {"rated_rows": len(test)}


def _standard_scores(scorer: Scorer, *parts: Interactions) -> list[np.ndarray]:
    """Each row's score as a z-score among its user's scores, or 0 for an item outside the catalogue."""
    score, (users, items) = jax.jit(scorer.scoring.score), scorer.seen.shape
    found = [np.zeros(len(part), np.float32) for part in parts]
    for first in range(0, users, _BATCH):
        index = np.minimum(np.arange(first, first + _BATCH, dtype=np.int32), users - 1)
        scores = np.asarray(score(scorer.weights, scorer.audience.query.take(jax.device_put(index))))
        mean, spread = scores.mean(1), np.maximum(scores.std(1), 1e-12)
        for part, values in zip(parts, found, strict=True):
            rows = np.arange(*np.searchsorted(part.user, [first, first + _BATCH]))
            rows = rows[part.item[rows] < items]
            row = part.user[rows] - first
            values[rows] = (scores[row, part.item[rows]] - mean[row]) / spread[row]
    return found
