"""Events: who did what with which item, and when. They are the source of truth, so repeats are kept."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from common.data.ids import Vocabulary
from common.data.ragged import gather


@dataclass(frozen=True)
class FileForm:
    """What reading the training file showed. It decides what a later file, such as a history, leaves open."""

    names: dict[str, str] = field(default_factory=dict)  # the header's name for each role
    lists: bool = False  # whether a line was a user and all their items
    day_first: bool | None = None  # in dates such as 01/02/2024
    row_order: bool = False  # whether the times are only the rows' numbers


@dataclass(frozen=True)
class RawEvents:
    """Events as they were read, in the user's own ids. The columns are those of `Events`."""

    source: str  # how messages name it
    form: FileForm
    user: pd.Categorical
    item: pd.Categorical
    value: np.ndarray | None = None
    time: np.ndarray | None = None
    kind: pd.Categorical | None = None
    counts: bool = False

    def encode(self, users: Vocabulary, items: Vocabulary) -> "Events":
        """The events in codes. Those of other users or items are left out."""
        user, item = users.codes(self.user), items.codes(self.item)
        events = Events(user, item, (len(users), len(items)), self.value, self.time, self.kind, self.counts)
        return events.select((user >= 0) & (item >= 0)).sorted()

    def after(self, time: float) -> "RawEvents":
        """The events with times, if they have none: they follow `time` in the order of their rows."""
        return self if self.time is not None else replace(self, time=time + 1 + np.arange(len(self.user)))

    def encode_test(self, users: Vocabulary, items: Vocabulary) -> "Events":
        """As `encode`, but other items get codes past the catalogue, so that they count as misses."""
        return self.encode(users, self.wider_catalogue(users, items))

    def wider_catalogue(self, users: Vocabulary, items: Vocabulary) -> Vocabulary:
        """`items`, and then the others that `users` have here."""
        return items.extended(self.item[users.codes(self.user) >= 0].remove_unused_categories().categories)


@dataclass(frozen=True)
class Events:
    """Events in codes, sorted by user, item, time and value. A column that the data lacks is None."""

    user: np.ndarray  # int32 [events]
    item: np.ndarray  # int32 [events]
    shape: tuple[int, int]  # users, items
    value: np.ndarray | None = None  # float32 [events]: a rating or a count, or NaN for an unrated event
    time: np.ndarray | None = None  # float64 [events]: Unix seconds, or numbers in the file's own unit
    kind: pd.Categorical | None = None  # such as "view" or "purchase"
    counts: bool = False  # whether values add up, as plays do, where ratings replace each other

    def __len__(self) -> int:
        return len(self.user)

    def columns(self) -> dict[str, Any]:
        named = {name: getattr(self, name) for name in ("user", "item", "value", "time", "kind")}
        return {name: column for name, column in named.items() if column is not None}

    def select(self, rows: np.ndarray) -> Self:
        """The events that a boolean mask or an index array picks."""
        if rows.dtype == bool and rows.all():
            return self
        return replace(self, **{name: column[rows] for name, column in self.columns().items()})

    def order(self) -> np.ndarray:
        """The permutation that sorts the events. It leaves nothing to the order of the file's rows."""
        pair = pair_keys(self.user, self.item)
        order = np.argsort(pair)
        pair = pair[order]
        same = np.flatnonzero(pair[1:] == pair[:-1])
        if len(same):  # sorting by several keys is many times slower, so only the repeated pairs get it
            slots = np.union1d(same, same + 1)
            repeats = self.select(order[slots])
            keys = (None if repeats.kind is None else repeats.kind.codes, repeats.value, repeats.time, pair[slots])
            order[slots] = order[slots][np.lexsort([key for key in keys if key is not None])]
        return order

    def sorted(self) -> Self:
        return self.select(self.order())

    def of_users(self, codes: np.ndarray) -> Self:
        """The events of some users, who are numbered anew by their place in `codes`. A code of -1 has none."""
        start = np.searchsorted(self.user, codes)
        length = np.searchsorted(self.user, codes, side="right") - start
        user = np.repeat(np.arange(len(codes), dtype=np.int32), length)
        return replace(self.select(gather(start, length)), user=user, shape=(len(codes), self.shape[1]))

    def followed_by(self, later: "Events") -> "Events":
        """Both sets of events. Where either has no times, `later` comes after all of these."""
        first, second = (pd.DataFrame(events.columns()) for events in (self, later))
        if self.time is None:
            first["time"] = 0.0 if later.time is None else later.time.min(initial=1) - 1
        if later.time is None:
            second["time"] = first["time"].to_numpy().max(initial=0) + 1
        both = pd.concat([first, second])
        return Events.of(both, self.shape, self.counts or later.counts).sorted()

    @classmethod
    def of(cls, frame: pd.DataFrame, shape: tuple[int, int], counts: bool) -> Self:
        """The inverse of `columns`."""
        types = {"user": np.int32, "item": np.int32, "value": np.float32, "time": np.float64}
        columns: dict[str, Any] = {name: frame[name].to_numpy(kind) for name, kind in types.items() if name in frame}
        kind = pd.Categorical(frame["kind"]) if "kind" in frame else None
        return cls(**columns, shape=shape, kind=kind, counts=counts)


def pair_keys(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """One int64 for each pair of codes, which sorts as the pairs do."""
    return (first.astype(np.int64) << 32) + second
