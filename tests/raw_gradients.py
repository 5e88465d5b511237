"""Run with four devices: holds a model's gradients there to those on one. Adam would hide a wrong factor."""

import sys

import jax
import numpy as np
import optax
import planted

from common.data.loading import load_dataset
from common.training.devices import EpochRunner
from common.training.tables import make_tables, shape_of
from gan_recsys import models
from gan_recsys.configuration import model_config

config = model_config(sys.argv[1], "custom")
dataset = load_dataset(config.data, social=True, ratings=planted.ratings(), trust=planted.trust())
model = models.build(config, shape_of(dataset))
tables = make_tables(model, dataset.train, dataset.trust, 0)
summing = optax.chain(optax.trace(decay=1.0), optax.scale(0.0))  # keeps the gradients' sum and moves nothing


@jax.jit
def init(key, tables):
    return {
        name: state.replace(tx=summing, opt_state=summing.init(state.params))
        for name, state in model.init(key, tables).items()
    }


def gradients(devices):
    runner = EpochRunner(model, 55, 0, devices)
    states, losses = runner(*runner.replicate((init(jax.random.key(0), tables), tables)), 0)
    return jax.tree.leaves(jax.device_get([losses, [state.opt_state for state in states.values()]]))


assert jax.device_count() == 4
one, four = gradients(jax.devices()[:1]), gradients(jax.devices())
assert sum(np.any(leaf) for leaf in one) > len(one) / 2
for expected, got in zip(one, four, strict=True):
    np.testing.assert_allclose(got, expected, atol=1e-6 + 1e-4 * np.abs(expected).max())
print("agree")
