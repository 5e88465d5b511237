"""A data set split into training, validation and test rows, and the part of it that a model may learn from."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from common.data.events import Events, FileForm, pair_keys
from common.data.ids import in_order
from common.data.interactions import Interactions


class Shape(NamedTuple):
    """The size of the data."""

    users: int
    items: int
    interactions: int  # positive pairs
    links: int
    events: int = 0  # of the positive pairs, repeats and all

    @property
    def mean_history(self) -> float:
        return self.interactions / self.users


@dataclass(frozen=True)
class TrainingData:
    """All that a model sees of the data, so rows that are held out cannot reach it."""

    pairs: Interactions
    events: Events  # what the pairs were merged from
    trust: sparse.csr_array  # float32 [users, users], 1 where the row's user trusts the column's; may be empty
    seed: int = 0  # for whatever a model draws on the host
    split: str = "random"  # how rows were held out from these, which says what the lists are for
    repeats: bool = False  # `data.repeats`
    row_order: bool = False  # whether the times are only the rows' numbers
    item_ids: pd.Index | None = None  # by code

    @cached_property
    def positives(self) -> sparse.csr_array:
        """float32 [users, items], 1 for a positive."""
        return self.pairs.positives().matrix()

    @property
    def id_order(self) -> np.ndarray:
        """The items' codes in the order of their ids, which is the data's own. Codes themselves go by popularity."""
        assert self.item_ids is not None
        return self.item_ids.get_indexer(in_order(self.item_ids)).astype(np.int32)

    @property
    def has_times(self) -> bool:
        """Whether one user's events can be set beside another's in time."""
        return self.events.time is not None and not self.row_order

    @property
    def is_ordered(self) -> bool:
        """Whether lists are for what comes next. Under a random split they are not, so order says nothing."""
        return self.events.time is not None and self.split != "random"

    @property
    def has_trends(self) -> bool:
        """Whether lists are for a period after a moment in time, as opposed to each user's one next item."""
        return self.split in ("time", "latest")

    @property
    def barred(self) -> Interactions:
        """The pairs that are never listed."""
        return self.pairs.select(~self.pairs.positive) if self.repeats else self.pairs

    @cached_property
    def positive_events(self) -> Events:
        """The events of the pairs that are positives."""
        if self.pairs.positive.all():
            return self.events
        return self.events.select(self.pairs.positives().has(self.events.user, self.events.item))

    @cached_property
    def in_order(self) -> Events:
        """The positive events, by user and then by time.

        The seed orders those of one time, since their order in a file is an artefact that a model could learn.
        A hash does it, so that a user's order is the same whoever else is in a request.
        """
        events = self.positive_events
        time = np.zeros(len(events)) if events.time is None else events.time
        ties = pd.util.hash_array(
            pd.util.hash_array(time) + pair_keys(np.array(self.seed), events.item).astype(np.uint64)
        )
        return events.select(np.lexsort((ties, time, events.user)))

    @cached_property
    def shape(self) -> Shape:
        return Shape(*self.pairs.shape, int(self.pairs.positive.sum()), self.trust.nnz, len(self.positive_events))


@dataclass(frozen=True)
class Dataset:
    """One split of one data set. Only `test`, `test_links` and `newcomers` hold anything of the test rows.

    Unless `data.repeats` is set, held-out pairs are only those that the rows before them lack.
    """

    users: pd.Index  # ids by code; users known only from the trust file come last
    items: pd.Index  # ids by code, from the most to the least popular in `train`
    unseen_items: pd.Index  # the ids of the items that only `test` has, whose codes follow the others
    events: Events  # every event that is not held out for testing
    validates: np.ndarray  # bool [events]: whether it is held out for validation
    known: Interactions  # the pairs of all `events`: what the final model learns from
    train: Interactions  # the pairs of the events that are not held out
    validation: Interactions  # the pairs of those that are; may be empty
    test: Interactions  # may be empty, and wider than `items` where it names other items
    trust: sparse.csr_array
    test_links: sparse.csr_array  # held out of `trust`; may be empty
    newcomers: Events  # the test period's events of users who have no others, numbered among themselves
    form: FileForm
    protocol: dict[str, Any]  # how the rows were split, and their counts, as JSON values

    @cached_property
    def shape(self) -> Shape:
        return self.final_data().shape

    @property
    def rated(self) -> bool:
        """Whether there are ratings to predict."""
        return self.events.value is not None and bool((self.known.rated().rating != 1).any())

    def search_data(self, seed: int = 0) -> TrainingData:
        return self._data(self.train, self.events.select(~self.validates), seed, self.protocol["validation_split"])

    def final_data(self, seed: int = 0) -> TrainingData:
        split = "time" if self.protocol["validation_split"] == "latest" else self.protocol["validation_split"]
        return self._data(self.known, self.events, seed, split)

    def _data(self, pairs: Interactions, events: Events, seed: int, split: str) -> TrainingData:
        repeats = self.protocol["repeats"]
        return TrainingData(pairs, events, self.trust, seed, split, repeats, self.form.row_order, self.items)

    def digest(self) -> str:
        """Differs if any id, event or link differs, or falls on another side of the split."""
        digest = hashlib.sha256()
        for ids in (self.users, self.items):
            digest.update(_hashes(ids).tobytes())
        events = [getattr(column, "codes", column) for column in self.events.columns().values()]
        for column in (*events, self.validates, self.known.rating, self.test.user, self.test.item, self.test.rating):
            digest.update(len(column).to_bytes(8))
            digest.update(np.ascontiguousarray(column).data)
        digest.update(self.test.positive.tobytes())
        for part in self.trust.nonzero():
            digest.update(part.astype(np.int64).tobytes())
        return digest.hexdigest()

    def known_digest(self) -> str:
        """A digest of which pairs of ids are not test rows, whatever their codes."""
        pairs = pd.util.hash_array(_hashes(self.users)[self.known.user]) + _hashes(self.items)[self.known.item]
        return f"{pd.util.hash_array(pairs).sum():016x}"


def _hashes(ids: pd.Index) -> np.ndarray:
    return pd.util.hash_pandas_object(ids.astype(str)).to_numpy()
