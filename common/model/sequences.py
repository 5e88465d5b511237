"""What the networks over events in order share. Each maps (windows, positions, dropout) to vectors [places, width]."""

import math
from typing import Any

import jax.numpy as jnp
from jax import Array

from common.data.dataset import Shape, TrainingData
from common.errors import InputError
from common.model import windows
from common.model.records import Params, Query, Schedule, Tables
from common.model.tables import everyone
from common.model.windows import Dropout, Positions

_LONG_HISTORY = 30  # events, on average. Shorter ones need a shorter window and more dropout.
_EVENTS_IN_A_STEP, _FEWEST_STEPS = 2048, 16  # small data gets smaller steps, so that an epoch has enough of them
_STEPS_IN_A_RUN, _EPOCHS = 7000, (3, 40)  # validation figures level off after about that many steps
_PATIENCE = 5
_FINAL_SHARE = 0.5  # the validation rows are the latest, which matter most for lists that are for now


def check_has_times(data: TrainingData, model: str) -> None:
    if data.events.time is None:
        raise InputError(f"{model} needs times. If the rows are in the order of time, set data.time_column=order.")


def has_long_histories(shape: Shape) -> bool:
    return shape.events / shape.users > _LONG_HISTORY


def steps(shape: Shape) -> float:
    """About how many an epoch takes."""
    return max(shape.events / _EVENTS_IN_A_STEP, _FEWEST_STEPS)


def schedule(shape: Shape, window: int) -> Schedule:
    history = shape.events / shape.users
    count = shape.users if history <= window else shape.users * (history / window + 1.5)  # see `window_tables`
    epochs = min(max(round(_STEPS_IN_A_RUN / steps(shape)), _EPOCHS[0]), _EPOCHS[1])
    return Schedule(
        epochs, math.ceil(count / steps(shape)), _PATIENCE, averaging=0.5, averages_steps=True, final_share=_FINAL_SHARE
    )


def init(network: Any, key: Array, tables: Tables, window: int) -> Params:
    cut = windows.latest(everyone(tables).take(jnp.zeros(1, jnp.int32)), window)
    return network.init(key, cut, Positions.of(cut, window), Dropout())


def after_last_event(network: Any, variables: Params, query: Query, window: int) -> Array:
    """The network's vector [batch, width] after each user's last event, or zeros if they have none."""
    cut = windows.latest(query, window)
    positions = Positions.of(cut, len(query.user) * window)
    return positions.last(network.apply(variables, cut, positions, Dropout()), cut)
