"""The generator's move in its game with the discriminator that corrects it: it learns to rank as both do together."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from common.correction.discriminator import NEVER, corrections
from common.evaluation.scorer import Scorer
from common.model.optimiser import train_states
from common.model.records import Batch, Learning, Params, Tables, Update
from common.training import devices
from common.training.correcting import candidates_of

_EPOCHS, _BATCH_SIZE = 2, 256
_RATE = 1e-3  # a fraction of the generators' own, since the targets are only what the two networks already believe


def learn_from_discriminator(scorer: Scorer, seed: int) -> Params:
    """The generator's parameters after a round. `scorer` has vectors and a correction."""
    scoring, vectors = scorer.scoring, scorer.scoring.vectors
    assert vectors is not None

    def by_vectors(params: Params, tables: Tables, user: Array) -> Array:
        weights, items = scoring.freeze(params, tables["own"]), tables["items"][user]
        table, bias = vectors.items(weights)
        bias = jnp.broadcast_to(bias, len(table))
        return jnp.einsum("bw,bcw->bc", vectors.query(weights, tables["query"].take(user)), table[items]) + bias[items]

    def loss(params: Params, generated: None, tables: Tables, batch: Batch) -> Array:
        """The cross-entropy over a user's candidates. Terms of the score that are not vectors' stay as they were."""
        user = batch.index
        logits = tables["logits"][user] + by_vectors(params, tables, user) - by_vectors(tables["before"], tables, user)
        return optax.softmax_cross_entropy(logits / tables["unit"], tables["wanted"][user])

    learning = Learning(
        updates=(Update("round", tuple(scorer.params), loss),), examples=lambda tables: len(tables["items"])
    )
    runner = devices.EpochRunner(learning, _BATCH_SIZE, seed)
    states = train_states(optax.adam(_RATE), **jax.tree.map(jnp.copy, scorer.params))
    states, tables = runner.replicate((states, _lessons(scorer)))
    for number in range(_EPOCHS):
        states, params, _ = runner(states, tables, number)
    return devices.on_one_device(params)


def _lessons(scorer: Scorer) -> Tables:
    """Each user's candidates, their logits, and their chances under both networks' logits."""
    fitted, parts = scorer.correction["discriminator"], []
    unit, correct = fitted["scales"]["unit"], jax.jit(corrections)
    for users, found in candidates_of(scorer, scorer.correction["evidence"], np.arange(scorer.seen.shape[0])):
        logits = np.maximum(found.logits, NEVER)
        parts.append((found.items, logits, jax.nn.softmax((logits + correct(fitted, found, users)) / unit)))
    items, logits, wanted = map(np.concatenate, zip(*parts, strict=True))
    generator = {"own": scorer.tables, "query": scorer.audience.query, "before": scorer.params}
    return generator | {"items": items, "logits": logits, "wanted": wanted, "unit": unit}
