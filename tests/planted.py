"""A tiny data set whose right answers are known: four communities, each with its own items."""

import numpy as np
import pandas as pd

USERS, ITEMS, COMMUNITIES = 160, 48, 4


def community(ids):
    """Ids are a letter and a number."""
    return pd.Series(ids).str[1:].astype(int).to_numpy() % COMMUNITIES


def ratings(seed=0):
    """Each user rates 8 of the 12 items of their community."""
    rng = np.random.default_rng(seed)
    rows = [
        (f"u{user}", f"i{item}", float(rng.integers(1, 6)))
        for user in range(USERS)
        for item in rng.choice(np.arange(user % COMMUNITIES, ITEMS, COMMUNITIES), 8, replace=False)
    ]
    return pd.DataFrame(rows, columns=["user", "item", "rating"])


def trust(seed=0):
    """Each user trusts 4 others in their community."""
    rng = np.random.default_rng(seed)
    rows = [
        (f"u{user}", f"u{(user + COMMUNITIES * step) % USERS}")
        for user in range(USERS)
        for step in rng.choice(np.arange(1, USERS // COMMUNITIES), 4, replace=False)
    ]
    return pd.DataFrame(rows, columns=["user", "friend"])
