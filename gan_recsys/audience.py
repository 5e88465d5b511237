"""Users described at request time, by a history and perhaps by their friends."""

import numpy as np
import pandas as pd
from scipy import sparse

from common.data.dataset import TrainingData
from common.data.events import RawEvents
from common.data.ids import Vocabulary
from common.data.interactions import merge
from common.data.trust import Links, friendships
from common.evaluation.ranking import Audience
from common.model.records import Query
from gan_recsys.run import Run
from gan_recsys.selection import report_unknown


def describe(run: Run, users: Vocabulary, history: RawEvents | None, links: Links | None, strict: bool) -> Audience:
    """A row for each of `users`. For a known user, `history` and `links` add to what the run has stored."""
    codes = run.users.codes(users.ids)
    events = run.events.of_users(codes)
    if history is not None:
        _report_unknown(history.item, run.items, "items in the history", strict)
        if events.time is not None:
            history = history.after(events.time.max(initial=0))
        events = events.followed_by(history.encode(users, run.items))
    friends = sparse.csr_array((len(users), len(run.users)), dtype=np.float32)
    if links is not None:
        friends = _new_friends(run, friendships(links), users, codes, strict)
    data = TrainingData(
        merge(events, run.config.data), events, friends, run.config.seed, repeats=run.config.data.repeats
    )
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
