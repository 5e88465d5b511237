"""From training data on the host to the tables that a model reads on the device."""

import jax
import numpy as np

from common.data.dataset import TrainingData
from common.data.events import Events
from common.data.interactions import Interactions
from common.model.records import Model, Query, Tables
from common.model.rows import Rows

_MOST_DEVIATIONS = 3.0  # so that one huge count cannot drown the rest of a history


def make_tables(model: Model, data: TrainingData) -> Tables:
    tables: Tables = {"history": history_rows(data.pairs), "friends": Rows.of(data.trust)}
    if model.schedule.choices:
        tables["choice"] = np.float32(model.schedule.choices[0])
    tables |= model.learning.prepare(data)
    if model.corrects and data.is_ordered and "sequence" not in tables:
        tables["sequence"] = sequence_rows(data)
    return jax.device_put(tables)


def everyone(tables: Tables) -> Query:
    """All known users."""
    users = len(tables["history"].start)
    user, zeros = jax.device_put((np.arange(users, dtype=np.int32), np.zeros(users, np.int32)))
    inputs = tables.get("inputs", tables)
    return Query(user, inputs["history"], tables["friends"]._replace(length=zeros), inputs.get("sequence"))


def with_inputs(tables: Tables, data: TrainingData) -> Tables:
    """The same tables, but users are scored from `data`, which the model has not learnt from."""
    sequence = {"sequence": sequence_rows(data)} if "sequence" in tables else {}
    return tables | {"inputs": {"history": history_rows(data.pairs), **sequence}}


def history_rows(rows: Interactions) -> Rows:
    """Each user's positive items, valued by the rating's z-score among that user's, so that any scale reads alike."""
    rows = rows.positives()
    rated, users = rows.rated(), rows.shape[0]
    count = np.maximum(np.bincount(rated.user, minlength=users), 1)
    mean = (np.bincount(rated.user, rated.rating, users) / count).astype(np.float32)
    centred = np.nan_to_num(rows.rating - mean[rows.user], copy=False)
    spread = np.sqrt(np.bincount(rows.user, centred**2, users) / count).astype(np.float32)
    standard = centred / np.where(spread > 0, spread, np.float32(1))[rows.user]
    return Rows.of(rows.matrix(standard.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)))


def sequence_rows(data: TrainingData) -> Rows:
    """Each user's events with positive items, oldest first, valued by how long before the user's last they happened.

    A model that reads order returns this from `prepare`, as "sequence". Queries then have it too.
    """
    events: Events = data.in_order
    length = np.bincount(events.user, minlength=events.shape[0])
    time = np.zeros(len(events)) if events.time is None else events.time
    age = time[np.cumsum(length)[events.user] - 1] - time
    return Rows.of_entries(length, events.item, age)
