"""Adversarial recommenders in JAX: `fit` a model or `load` a saved one, then ask it to `recommend`."""

from common.errors import DivergedError, InputError
from gan_recsys.fitting import fit
from gan_recsys.recommender import Recommender, load

__all__ = ["DivergedError", "InputError", "Recommender", "fit", "load"]
