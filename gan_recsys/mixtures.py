"""Baselines with additions that make them more accurate. Being other methods, they have names of their own."""

from typing import Any

_POPULARITY = {"model.popularity_power": 0.5, "model.l2": 0.025, "model.learning_rate": 0.02}
_LIKELIHOOD = {"model.likelihood_weight": 1.0, "model.learning_rate": 0.03, "model.decay": 2.0, "model.warm_up": 10}

MIXTURES: dict[str, dict[str, Any]] = {
    "bpr+popularity": _POPULARITY,
    "sbpr+bpr": _POPULARITY | {"model.social_share": 0.2},
    "rsgan+bpr": _POPULARITY | {"model.social_share": 0.05},
    "ganrec+bpr": _POPULARITY | {"model.hard_share": 0.05},
    "irgan+likelihood": _LIKELIHOOD,
    "daso+likelihood": _LIKELIHOOD,
}
