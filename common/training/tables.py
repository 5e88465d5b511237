"""From interactions on the host to the tables that a model reads on the device."""

import jax
import numpy as np
from scipy import sparse

from common.data.dataset import Dataset, Interactions
from common.data.rows import Rows
from common.training.model import Model, Shape, Tables

_MOST_DEVIATIONS = 3.0


def shape_of(dataset: Dataset) -> Shape:
    return Shape(len(dataset.users), len(dataset.items), int(dataset.known.positive.sum()), dataset.trust.nnz)


def make_tables(model: Model, rows: Interactions, trust: sparse.csr_array, seed: int) -> Tables:
    """All that a model sees of the data, so rows left out of `rows` cannot reach training."""
    tables = {"history": history_rows(rows), "friends": Rows.of(trust)}
    if model.choices:
        tables["choice"] = np.float32(model.choices[0])  # type: ignore[assignment]
    return jax.device_put(tables | model.prepare(rows.positives().matrix(), trust, seed))


def history_rows(rows: Interactions) -> Rows:
    """Each user's positive items, valued by the rating's z-score among that user's, so that any scale reads alike."""
    rows = rows.positives()
    count = np.maximum(np.bincount(rows.user, minlength=rows.shape[0]), 1)
    centred = rows.rating - (np.bincount(rows.user, rows.rating, len(count)) / count).astype(np.float32)[rows.user]
    spread = np.sqrt(np.bincount(rows.user, centred**2, len(count)) / count).astype(np.float32)
    standard = centred / np.where(spread > 0, spread, np.float32(1))[rows.user]
    return Rows.of(rows.matrix(standard.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)))
