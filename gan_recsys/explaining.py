"""Why an item is recommended: how far its score falls without each item of the history."""

import jax.numpy as jnp
import numpy as np

from common.data.events import Events
from gan_recsys.audience import audience_of
from gan_recsys.run import Run

_EVENTS_AT_ONCE = 2**21  # over all copies of a history, whose number grows with its length


def effects(run: Run, events: Events, user: int, item: int) -> tuple[np.ndarray, np.ndarray]:
    """The items among one user's `events`, and how much higher `item` scores with each than without it."""
    held = np.unique(events.item)
    left_out = np.insert(held, 0, -1)  # the first copy is whole
    parts = np.array_split(left_out, min(1 + len(left_out) * len(events) // _EVENTS_AT_ONCE, len(left_out)))
    scores = np.concatenate([_scores_without(run, events, user, item, part) for part in parts])
    return held, scores[0] - scores[1:]


def _scores_without(run: Run, events: Events, user: int, item: int, left_out: np.ndarray) -> np.ndarray:
    """Each is the score of a list that allows only `item`, so it has the correction in it."""
    copies = events.of_users(np.zeros(len(left_out), np.int32))
    audience = audience_of(run, copies.select(copies.item != left_out[copies.user]), np.full(len(left_out), user))
    audience = audience._replace(barred=audience.barred.emptied(jnp.array(True)))
    only_item = np.where(np.arange(len(run.items)) == item, 0, -np.inf).astype(np.float32)
    return run.scorer.top(np.arange(len(left_out)), 1, audience, only_item).scores[:, 0]
