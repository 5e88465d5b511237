"""Figures on users who are new in the test period, served from their first events."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from common.data.dataset import TrainingData
from common.data.events import Events
from common.data.interactions import merge
from common.data.ragged import places_by_time
from common.data.settings import DataSettings
from common.evaluation.evaluator import Evaluator
from common.evaluation.scorer import Scorer

FIRST_EVENTS = 5  # at most, and never more than half of a user's: about what a first visit shows


def report_newcomers(scorer: Scorer, events: Events, settings: DataSettings) -> dict[str, Any]:
    """Empty if there are no such users, or if the model cannot serve them."""
    if not (len(events) and events.time is not None and scorer.data.has_trends and scorer.scoring.serves_new_users):
        return {}
    (users, _), (known_users, items) = events.shape, scorer.seen.shape
    place = places_by_time(events.user, events.time, np.random.default_rng(0))
    is_first = place < np.minimum(np.bincount(events.user) // 2, FIRST_EVENTS)[events.user]
    first = replace(events.select(is_first & (events.item < items)), shape=(users, items))
    nobody = sparse.csr_array((users, known_users), dtype=np.float32)
    data = TrainingData(merge(first, settings), first, nobody, repeats=settings.repeats)
    later = merge(events.select(~is_first), settings)
    evaluator = Evaluator(data.pairs, later if settings.repeats else later.without(data.pairs))
    return evaluator.beside_rivals(scorer, audience=scorer.audience_of(data, np.full(users, known_users)))
