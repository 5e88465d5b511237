"""Kinds of event, and how much each says for or against an item."""

import logging
import math
import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from common.errors import InputError

logger = logging.getLogger(__name__)

# A verdict outweighs an intention, and that a glance. A kind of weight 0 says nothing, so its rows are skipped.
_USUAL = {
    0: "impression search",
    1: "view viewitem pageview pv detail click read watch play listen open visit rate rating review comment",
    2: "cart addtocart carts wishlist addtowishlist bookmark save share checkout begincheckout download",
    3: "purchase buy order orders transaction like love favorite favourite fav star thumbsup upvote",
    -2: "removefromcart skip",
    -3: "dislike unlike thumbsdown downvote hide refund return cancel",
}


def plain_kind(kind: str) -> str:
    """A kind without its case and punctuation: "Add to cart" gives "addtocart"."""
    return re.sub(r"[\W_]", "", kind.casefold())


def weights_by_kind(setting: str) -> dict[str, float]:
    """The usual weights, changed by `data.event_weights`."""
    weights = {kind: float(weight) for weight, kinds in _USUAL.items() for kind in kinds.split()}
    for part in filter(str.strip, setting.split(",")):
        kind, _, number = part.replace(":", "=").rpartition("=")
        try:
            weight = float(number)
        except ValueError:
            weight = math.nan
        if not (plain_kind(kind) and math.isfinite(weight)):
            raise InputError(f"data.event_weights must be like view=1,purchase=3,refund=-3, but it has {part!r}.")
        weights[plain_kind(kind)] = weight
    return weights


def read_kinds(
    codes: np.ndarray, spellings: Iterable[str], skipped: np.ndarray, setting: str, source: str
) -> tuple[pd.Categorical, np.ndarray]:
    """The kinds of the rows that count, and which rows do not: those `skipped` already, and those that weigh 0.

    A row's kind is `spellings[code]`, or none for a code of -1.
    """
    weights, plain = weights_by_kind(setting), [plain_kind(str(kind)) for kind in spellings]
    kind, weight = (
        pd.Categorical([*plain, None])[codes],
        np.array([*(weights.get(one, np.nan) for one in plain), 1])[codes],
    )
    if len(strange := kind[np.isnan(weight) & ~skipped].unique()):
        raise InputError(
            f"{source} has kinds of event with no usual weight: {', '.join(strange[:8])[:120]}. "
            f"Weigh each, as in data.event_weights={strange[0][:20]}=1,refund=-3, or set data.event_column=none."
        )
    if count := np.sum((weight == 0) & ~skipped):
        logger.info(f"Skipped {count:,} rows of {source}, whose kinds of event weigh 0.")
    skipped = skipped | (weight == 0)
    return kind[~skipped].remove_unused_categories(), skipped
