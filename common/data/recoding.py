"""A data set under an earlier run's codes, so that the run's weights still fit it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from common.data.dataset import Dataset
from common.data.events import Events
from common.data.ids import Vocabulary
from common.data.interactions import Interactions


def with_earlier_codes(dataset: Dataset, users: Vocabulary, items: Vocabulary) -> Dataset:
    """New ids take the codes that are left, in their own order."""
    user, item = _codes(dataset.users, users), _codes(dataset.items, items)
    by_user = np.argsort(user)

    def of_items(codes: np.ndarray) -> np.ndarray:
        """Items that only test rows have stay past the catalogue."""
        return np.where(codes < len(item), item.take(codes, mode="clip"), codes)

    def of_pairs(rows: Interactions) -> Interactions:
        rows = replace(rows, user=user[rows.user], item=of_items(rows.item))
        return rows.select(np.lexsort((rows.item, rows.user)))

    events: Events = replace(dataset.events, user=user[dataset.events.user], item=item[dataset.events.item])
    order = events.order()
    return replace(
        dataset,
        users=dataset.users[by_user],
        items=dataset.items[np.argsort(item)],
        events=events.select(order),
        validates=dataset.validates[order],
        newcomers=replace(dataset.newcomers, item=of_items(dataset.newcomers.item)).sorted(),
        known=of_pairs(dataset.known),
        train=of_pairs(dataset.train),
        validation=of_pairs(dataset.validation),
        test=of_pairs(dataset.test),
        trust=dataset.trust[by_user][:, by_user].sorted_indices(),
        test_links=dataset.test_links[by_user][:, by_user].sorted_indices(),
    )


def _codes(ids: pd.Index, earlier: Vocabulary) -> np.ndarray:
    codes = earlier.codes(ids)
    is_placed = (codes >= 0) & (codes < len(ids))
    codes[~is_placed] = np.setdiff1d(np.arange(len(ids)), codes[is_placed])
    return codes
