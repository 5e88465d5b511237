"""Tiny data sets whose right answers are known: four communities, each with its own items."""

import numpy as np
import pandas as pd

USERS, ITEMS, COMMUNITIES = 160, 48, 4
QUIET = [f"u{user}" for user in range(USERS, USERS + 40)]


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


def quiet_ratings():
    """The QUIET users all rate one item of no community, so only their friends can show where they belong."""
    return pd.DataFrame({"user": QUIET, "item": f"i{ITEMS}", "rating": 3.0})


def trust(users=USERS, seed=0):
    """Each of the first `users` users trusts 4 others in their community, none of them quiet."""
    rng = np.random.default_rng(seed)
    rows = [
        (f"u{user}", f"u{(user + COMMUNITIES * step) % USERS}")
        for user in range(users)
        for step in rng.choice(np.arange(1, USERS // COMMUNITIES), 4, replace=False)
    ]
    return pd.DataFrame(rows, columns=["user", "friend"])


def walks(length=6, seed=0):
    """Each user goes round the items of their community, from a random start. Only order shows what comes next."""
    start = np.random.default_rng(seed).integers(ITEMS // COMMUNITIES, size=USERS)
    rows = [
        (f"u{user}", f"i{(user % COMMUNITIES + COMMUNITIES * (start[user] + step)) % ITEMS}", step + user / 1000)
        for user in range(USERS)
        for step in range(length)
    ]
    return pd.DataFrame(rows, columns=["user", "item", "time"])


def after(items):
    """The item that follows each in a walk."""
    return [f"i{(int(item[1:]) + COMMUNITIES) % ITEMS}" for item in items]
