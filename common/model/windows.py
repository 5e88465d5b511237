"""Windows on users' events in order, and their positions laid end to end so that padding costs almost nothing."""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from common.data.dataset import TrainingData
from common.data.events import pair_keys
from common.data.ragged import gather
from common.model.records import Batch, Learning, Query, Tables
from common.model.rows import Rows
from common.model.tables import sequence_rows

MOST_EARLIER = 512  # events before a window that a network reads; it bounds the cost of a very long history
_DEVIATIONS = 2.5  # of a batch's number of events, for which there is room above the mean


class Windows(NamedTuple):
    """A batch of stretches of sequences."""

    events: Rows  # at most `length` each
    earlier: Rows  # all of the user's events before those
    length: int

    def items(self) -> Array:
        """int32 [batch, length]. Past the end of a window they are 0."""
        return self.events.padded(self.length, 0)

    def just_before(self) -> Rows:
        """The latest of the earlier events."""
        count = jnp.minimum(self.earlier.length, MOST_EARLIER)
        return self.earlier._replace(start=self.earlier.start + self.earlier.length - count, length=count)


def latest(query: Query, length: int) -> Windows:
    """Each user's last events."""
    assert query.sequence is not None
    return _cut(query.sequence, jnp.maximum(query.sequence.length - length, 0), query.sequence.length, length)


def _cut(sequence: Rows, begin: Array, end: Array, length: int) -> Windows:
    events = sequence._replace(start=sequence.start + begin, length=end - begin)
    return Windows(events, sequence._replace(length=begin), length)


def window_tables(data: TrainingData, length: int) -> Tables:
    """The sequences, each user's windows, and what may be predicted after each event.

    A target is any event if repeats may be listed, and otherwise the first of a pair.
    """
    events, users = data.in_order, data.pairs.shape[0]
    targets = (
        np.arange(len(events))
        if data.repeats
        else np.sort(np.unique(pair_keys(events.user, events.item), return_index=True)[1])
    )
    start, last = np.searchsorted(events.user, np.arange(users)), np.zeros(users, np.int64)
    last[events.user[targets]] = targets
    inputs = np.maximum(last - start, 0)  # the events that a target follows
    # A long history gets one more window than it fills, so that its cuts can fall anywhere.
    count = np.where(inputs > length, -(-inputs // length) + 1, inputs > 0)
    count[0] += not count.any()  # an epoch cannot be empty
    tables = {
        "input_count": inputs,
        "first_input": np.cumsum(inputs) - inputs,
        "window_user": np.repeat(np.arange(users), count),
        "window_number": gather(np.zeros(users, int), count),
        "targets": targets,
        "next_target": np.append(np.searchsorted(targets, gather(start, inputs), side="right"), 0),  # by input
        "targets_end": np.searchsorted(targets, last, side="right"),
    }
    return {name: table.astype(np.int32) for name, table in tables.items()} | {"sequence": sequence_rows(data)}


def over_windows(learning: Learning, length: int) -> Learning:
    """The same learning, with the windows of `window_tables` for examples. Each epoch cuts long histories anew."""

    def begin_epoch(params: Any, tables: Tables, key: Array) -> Tables:
        offsets = jax.random.randint(key, tables["input_count"].shape, 0, length)
        return {"offsets": jnp.where(tables["input_count"] > length, offsets, 0)}

    return learning._replace(begin_epoch=begin_epoch, examples=lambda tables: len(tables["window_user"]))


def of_batch(tables: Tables, batch: Batch, length: int) -> Windows:
    user = tables["window_user"][batch.index]
    begin, inputs = tables["window_number"][batch.index] * length - tables["offsets"][user], tables["input_count"][user]
    return _cut(tables["sequence"].take(user), jnp.clip(begin, 0, inputs), jnp.clip(begin + length, 0, inputs), length)


def draw_targets(
    tables: Tables,
    batch: Batch,
    windows: Windows,
    positions: "Positions",
    horizon: float = 1,
    uniform: Array | float = 0,
) -> Array:
    """For each position, a later event of its user: a geometric number of targets ahead, with a mean of `horizon`."""
    user = tables["window_user"][batch.index]
    first = tables["next_target"][
        (tables["first_input"][user] + windows.earlier.length)[positions.window] + positions.step
    ]
    if horizon == 1:
        return tables["targets"][first]
    ahead = (jnp.log1p(-uniform) / math.log(1 - 1 / horizon)).astype(jnp.int32)
    return tables["targets"][first + ahead % jnp.maximum(tables["targets_end"][user][positions.window] - first, 1)]


def mean_window(tables: Tables) -> float:
    """The mean number of events in a window."""
    return len(tables["next_target"]) / len(tables["window_user"])


class Positions(NamedTuple):
    """The events of a batch of windows, end to end in a fixed number of places."""

    window: Array  # int32 [places]
    step: Array  # int32 [places]: from the start of the window
    place: Array  # int32 [batch, length]: where each event is, or the number of places

    @classmethod
    def of(cls, windows: Windows, places: int) -> "Positions":
        """Events that do not fit are left out. They are the last ones, so no other depends on them."""
        lengths, steps = windows.events.length, jnp.arange(windows.length)
        ends = jnp.cumsum(lengths)
        window = jnp.minimum(jnp.searchsorted(ends, jnp.arange(places), side="right"), len(ends) - 1)
        step = jnp.minimum(jnp.arange(places) - (ends - lengths)[window], windows.length - 1)
        place = jnp.where(steps < lengths[:, None], (ends - lengths)[:, None] + steps, places)
        return cls(window, step, place)

    def pack(self, padded: Array) -> Array:
        """[batch, length, ...] -> [places, ...]."""
        return padded[self.window, self.step]

    def unpack(self, packed: Array) -> Array:
        """[places, ...] -> [batch, length, ...], with zeros past the end of each window."""
        return jnp.take(packed, self.place, axis=0, fill_value=0)

    def last(self, packed: Array, windows: Windows) -> Array:
        """[places, ...] -> [batch, ...]: each window's last event, or zeros if it is empty."""
        step = jnp.maximum(windows.events.length - 1, 0)
        return jnp.take(packed, self.place[jnp.arange(len(step)), step], axis=0, fill_value=0)

    def total(self, values: Array) -> Array:
        """[places] -> [batch]: the sum over each window."""
        return self.unpack(values).sum(axis=1)


def places_for(tables: Tables, batch: int, length: int) -> int:
    """Room for a batch's events in all but about one step in a hundred.

    Lengths are at most `length`, and spread about as far as their mean, or as its distance from `length`.
    """
    mean = mean_window(tables)
    spread = min(mean, math.sqrt(mean * max(length - mean, 0)))
    return min(batch * length, math.ceil(batch * mean + _DEVIATIONS * spread * math.sqrt(batch)))


class Dropout(NamedTuple):
    """Dropout at each place, from the examples' own keys. Each stream gives other masks."""

    keys: Array | None = None  # [places]; none in scoring
    rate: float = 0.0

    @classmethod
    def of(cls, batch: Batch, positions: Positions, rate: float) -> "Dropout":
        return cls(jax.vmap(jax.random.fold_in)(batch.keys[positions.window], positions.step), rate)

    def __call__(self, values: Array, stream: int) -> Array:
        """[places, width] -> the same. A random byte decides on each unit, as drawing bits is slow on a CPU."""
        if self.keys is None or not self.rate:
            return values
        (places, width), level = values.shape, min(round(256 * self.rate), 255)
        words = jax.vmap(lambda key: jax.random.bits(jax.random.fold_in(key, stream), (-(-width // 4),)))(self.keys)
        kept = jax.lax.bitcast_convert_type(words, jnp.uint8).reshape(places, -1)[:, :width] >= level
        return jnp.where(kept, values * (256 / (256 - level)), 0)
