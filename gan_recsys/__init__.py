"""Adversarial recommenders in JAX: `fit` a model or `load` a saved one, then ask it to `recommend`."""

from gan_recsys.shadowing import check_not_shadowed

check_not_shadowed()

from common.errors import DivergedError, InputError  # noqa: E402
from common.training.code import note_sources  # noqa: E402
from gan_recsys.comparison import compare  # noqa: E402
from gan_recsys.fitting import fit  # noqa: E402
from gan_recsys.recommender import Recommender, load  # noqa: E402

__all__ = ["DivergedError", "InputError", "Recommender", "compare", "fit", "load"]

note_sources()
