"""Interactions as integer codes, and a data set split into training, validation and test rows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse


@dataclass(frozen=True)
class Interactions:
    """Distinct (user, item) pairs, sorted by user and then by item."""

    user: np.ndarray  # int32 [rows]
    item: np.ndarray  # int32 [rows]
    rating: np.ndarray  # float32 [rows], on the data's own scale; all 1 if the data has no ratings
    positive: np.ndarray  # bool [rows]; a row below `data.min_rating` is seen but not positive
    shape: tuple[int, int]  # users, items

    def __len__(self) -> int:
        return len(self.user)

    def select(self, rows: np.ndarray) -> Self:
        """The rows that a boolean mask or an index array picks."""
        return type(self)(self.user[rows], self.item[rows], self.rating[rows], self.positive[rows], self.shape)

    def positives(self) -> Self:
        return self if self.positive.all() else self.select(self.positive)

    def matrix(self, values: np.ndarray | None = None) -> sparse.csr_array:
        """A users x items matrix with one stored entry per row: 1, or its element of `values` (even if that is 0)."""
        starts = np.searchsorted(self.user, np.arange(self.shape[0] + 1, dtype=np.int32)).astype(np.int32)
        values = np.ones(len(self), np.float32) if values is None else values
        return sparse.csr_array((values, self.item, starts), shape=self.shape)


@dataclass(frozen=True)
class Dataset:
    """One split of one data set. Nothing here but `test` depends on the test rows."""

    users: pd.Index  # ids by code; users known only from the trust file come last
    items: pd.Index  # ids by code, from the most to the least popular in `train`
    known: Interactions  # every row that is not a test row: what the final model learns from
    train: Interactions  # `known` less `validation`
    validation: Interactions  # may be empty
    test: Interactions  # may be empty; wider than `items` where it names items that `known` lacks
    trust: sparse.csr_array  # float32 [users, users], 1 where the row's user trusts the column's; may be empty
    rated: bool  # whether the data has ratings
    protocol: dict[str, Any]  # how the rows were split, and their counts, as JSON values
