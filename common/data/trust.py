"""Trust links in the user's own ids to a sparse graph."""

import logging
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from common.data.events import pair_keys
from common.data.ids import Vocabulary
from common.errors import InputError

logger = logging.getLogger(__name__)


class Links(NamedTuple):
    """Rows of a trust file: each user trusts the friend beside them."""

    source: str  # how messages name it
    user: pd.Categorical
    friend: pd.Categorical
    weight: np.ndarray

    def people(self) -> Vocabulary:
        return Vocabulary(self.user.categories).extended(self.friend.categories)


def friendships(links: Links) -> Links:
    """The distinct links that mean friendship.

    Self-loops go, and so does every pair that has a weight of 0 or less on any of its rows.
    """
    people = links.people()
    user, friend = people.codes(links.user), people.codes(links.friend)
    pair = pd.Series(pair_keys(user, friend))
    loop = user == friend
    distrust = pair.isin(pair[links.weight <= 0]).to_numpy() & ~loop
    repeated = pair.duplicated().to_numpy() & ~(loop | distrust)
    kept = ~(loop | distrust | repeated)
    logger.info(
        f"Trust: kept {kept.sum():,} links; dropped {loop.sum():,} self-loops, {repeated.sum():,} repeats "
        f"and {distrust.sum():,} rows of pairs with a zero or negative weight."
    )
    users, friends = (ids[kept].remove_unused_categories() for ids in (links.user, links.friend))
    return Links(links.source, users, friends, links.weight[kept])


def trust_graph(links: Links, raters: Vocabulary) -> tuple[Vocabulary, sparse.csr_array]:
    """The raters followed by users known only from `links`, and who trusts whom among them: [users, users]."""
    links = friendships(links)
    if not len(links.user):
        raise InputError(f"{links.source} has no link between two different users with a weight above 0.")
    people = links.people().ids
    users = raters.extended(people)
    if len(users) == len(raters) + len(people):
        raise InputError(
            f"{links.source} shares no user id with the ratings: it has ids such as {str(people[0])!r}, "
            f"and they have ids such as {str(raters.ids[0])!r}."
        )
    if len(users) > len(raters):
        logger.info(f"Trust: {len(users) - len(raters):,} users have links but no ratings.")
    ends = users.codes(links.user), users.codes(links.friend)
    return users, sparse.csr_array((np.ones(len(links.user), np.float32), ends), shape=(len(users), len(users)))
