"""Run with four devices: holds a model's gradients there to those on one. Adam would hide a wrong factor."""

import sys

import jax
import numpy as np
import optax
import planted

from common.data.loading import load_dataset
from common.model.tables import make_tables
from common.training.devices import EpochRunner
from gan_recsys import models
from gan_recsys.configuration import model_config

name, _, timed = sys.argv[1].partition(":")
config, ratings = (
    model_config(name, "custom", {"model.window": 4} if timed else {}),
    planted.walks() if timed else planted.ratings(),
)
dataset = load_dataset(config.data, social=True, ratings=ratings, trust=planted.trust())
_, model = models.resolve(config, dataset)
tables = make_tables(model, dataset.search_data())
summing = optax.chain(optax.trace(decay=1.0), optax.scale(0.0))  # keeps the gradients' sum and moves nothing


@jax.jit
def init(key, tables):
    return {
        name: state.replace(tx=summing, opt_state=summing.init(state.params))
        for name, state in model.learning.init(key, tables).items()
    }


def gradients(devices):
    runner = EpochRunner(model.learning, 55, 0, devices=devices)
    states, _, losses = runner(*runner.replicate((init(jax.random.key(0), tables), tables)), 0)
    return jax.tree.leaves(jax.device_get([losses, [state.opt_state for state in states.values()]]))


assert jax.device_count() == 4
one, four = gradients(jax.devices()[:1]), gradients(jax.devices())
assert sum(np.any(leaf) for leaf in one) > len(one) / 2
for expected, got in zip(one, four, strict=True):
    np.testing.assert_allclose(got, expected, atol=1e-6 + 1e-4 * np.abs(expected).max())
print("agree")
