"""Users described at request time, by a history and perhaps by their friends."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from common.data.dataset import TrainingData
from common.data.events import Events, FileForm, RawEvents
from common.data.ids import Vocabulary, as_text, merge_spellings
from common.data.interactions import merge
from common.data.trust import Links, friendships
from common.evaluation.ranking import Audience
from common.model.records import Query
from gan_recsys.run import Run
from gan_recsys.selection import as_ids, report_unknown


def of_plain_lists(histories: Mapping[Any, Any]) -> RawEvents:
    """Events from each user's item ids, oldest first. A user with no items is still among the users."""
    lists = [as_ids(items, "item") for items in histories.values()]
    codes, users = merge_spellings(as_text(histories))
    item_codes, items = merge_spellings(as_text([item for own in lists for item in own]))
    user = pd.Categorical.from_codes(np.repeat(codes, [len(own) for own in lists]), users)
    return RawEvents("the history", FileForm(), user, pd.Categorical.from_codes(item_codes, items))


def describe(run: Run, users: Vocabulary, history: RawEvents | None, links: Links | None, strict: bool) -> Audience:
    """A row for each of `users`. For a known user, `history` and `links` add to what the run has stored."""
    codes = run.users.codes(users.ids)
    friends = None if links is None else _new_friends(run, friendships(links), users, codes, strict)
    return audience_of(run, events_of(run, users, history, strict), codes, friends)


def events_of(run: Run, users: Vocabulary, history: RawEvents | None, strict: bool) -> Events:
    """The users' stored events, and then those of `history`."""
    events = run.events.of_users(run.users.codes(users.ids))
    if history is None:
        return events
    _report_unknown(history.item, run.items, "items in the history", strict)
    if events.time is not None:
        history = history.after(events.time.max(initial=0))
    return events.followed_by(history.encode(users, run.items))


def audience_of(run: Run, events: Events, codes: np.ndarray, new_friends: sparse.csr_array | None = None) -> Audience:
    """A row for each user of `events`, whose code in the run is in `codes`, or is -1."""
    if new_friends is None:
        new_friends = sparse.csr_array((len(codes), len(run.users)), dtype=np.float32)
    settings = run.config.data
    data = TrainingData(merge(events, settings), events, new_friends, run.config.seed, repeats=settings.repeats)
    return run.scorer.audience_of(data, np.where(codes < 0, len(run.users), codes))


def is_informative(query: Query, known_users: int) -> np.ndarray:
    """Whether each row gives the model something to go on: a known user, a positive item or a friend."""
    return np.asarray((query.user < known_users) | (query.history.length + query.new_friends.length > 0))


def _new_friends(run: Run, links: Links, users: Vocabulary, codes: np.ndarray, strict: bool) -> sparse.csr_array:
    """The links that the stored graph does not have already, in either direction."""
    _report_unknown(links.friend, run.users, "friends", strict)
    row, friend = users.codes(links.user), run.users.codes(links.friend)
    row, friend = row[(row >= 0) & (friend >= 0)], friend[(row >= 0) & (friend >= 0)]
    is_new, trust = codes[row] < 0, run.scorer.data.trust
    if (known := ~is_new).any():
        is_new[known] = trust[codes[row[known]], friend[known]] + trust[friend[known], codes[row[known]]] == 0
    ones = np.ones(is_new.sum(), np.float32)
    return sparse.csr_array((ones, (row[is_new], friend[is_new])), (len(users), len(run.users)))


def _report_unknown(ids: pd.Categorical, known: Vocabulary, kind: str, strict: bool) -> None:
    report_unknown(ids.categories[known.codes(ids.categories) < 0], kind, strict)
