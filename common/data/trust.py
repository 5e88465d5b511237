"""Trust links in the user's own ids to a sparse graph."""

import logging

import numpy as np
import pandas as pd
from scipy import sparse

from common.data.encoding import pair_keys
from common.data.ids import codes, extended
from common.errors import InputError

logger = logging.getLogger(__name__)


def friendships(links: pd.DataFrame) -> pd.DataFrame:
    """The distinct links of `read_trust` that mean friendship: columns user and friend.

    Self-loops go, and so does every pair that has a weight of 0 or less on any of its rows.
    """
    people = _people(links)
    user, friend = codes(links["user"], people), codes(links["friend"], people)
    pair = pd.Series(pair_keys(user, friend))
    loop = user == friend
    distrust = pair.isin(pair[links["weight"].to_numpy() <= 0]).to_numpy() & ~loop
    repeated = pair.duplicated().to_numpy() & ~(loop | distrust)
    kept = links.loc[~(loop | distrust | repeated), ["user", "friend"]]
    logger.info(
        f"Trust: kept {len(kept):,} links; dropped {loop.sum():,} self-loops, {repeated.sum():,} repeats "
        f"and {distrust.sum():,} rows of pairs with a zero or negative weight."
    )
    return kept.assign(**{name: kept[name].cat.remove_unused_categories() for name in ("user", "friend")})


def trust_graph(links: pd.DataFrame, raters: pd.Index) -> tuple[pd.Index, sparse.csr_array]:
    """The raters followed by users known only from `links`, and who trusts whom among them: [users, users]."""
    source = links.attrs["source"]
    links = friendships(links)
    if links.empty:
        raise InputError(f"{source} has no link between two different users with a weight above 0.")
    people = _people(links)
    users = extended(raters, people)
    if len(users) == len(raters) + len(people):
        raise InputError(
            f"{source} shares no user id with the ratings: it has ids such as {str(people[0])!r}, "
            f"and they have ids such as {str(raters[0])!r}."
        )
    if len(users) > len(raters):
        logger.info(f"Trust: {len(users) - len(raters):,} users have links but no ratings.")
    ends = codes(links["user"], users), codes(links["friend"], users)
    return users, sparse.csr_array((np.ones(len(links), np.float32), ends), shape=(len(users), len(users)))


def _people(links: pd.DataFrame) -> pd.Index:
    return extended(links["user"].cat.categories, links["friend"].cat.categories)
