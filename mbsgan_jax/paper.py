"""Our reconstruction of MBSGAN (Zhang et al., 2023), whose algorithm is missing. docs/mbsgan.md lists the choices.

Equations 1 and 2 are in mapping.py, equation 5 in sampling.py, and the discriminators and the losses in game.py.
"""

from dataclasses import replace
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from jax import Array
from scipy import sparse

from common.data.dataset import Shape, TrainingData
from common.errors import InputError
from common.model.optimiser import train_states
from common.model.records import (
    Batch,
    ItemVectors,
    Learning,
    Model,
    Params,
    Query,
    SharedPass,
    States,
    Tables,
    Vectors,
    by_vectors,
)
from mbsgan_jax import ratings, shared_tables
from mbsgan_jax.game import SMALL, Discriminator, Round, play, product, spaces, updates
from mbsgan_jax.mapping import Mapping
from mbsgan_jax.sampling import sample_pairs, sampling_tables
from mbsgan_jax.settings import Settings, schedule

_DROPOUT = 2  # a stream of the examples' keys, after one for each space. The paper's rate is 0.


class Generator(nn.Module):
    """Equations 3 and 10: the mapped user's vector times the target's, plus the target's bias."""

    settings: Settings
    targets: int

    @nn.compact
    def __call__(self, base: Array, chosen: Array | None = None) -> tuple[Array, Array]:
        """Base vectors -> mapped vectors [batch, width], and logits of all targets or of those `chosen` [batch, n]."""
        user = Mapping(name="mapping")(base) if self.settings.mapping else base
        vectors = self.param("vectors", SMALL, (self.targets, self.settings.width))
        bias = self.param("bias", nn.initializers.zeros, (self.targets,))
        if chosen is None:
            return user, product(user, vectors, self.settings.dtype) + bias
        return user, jnp.sum(user[:, None] * vectors[chosen], 2) + bias[chosen]


def build(settings: Settings, shape: Shape) -> Model:
    if not settings.adversarial_weight:
        raise InputError(
            "model.adversarial_weight must be above 0 with model.objective=paper, which has no other loss."
        )
    weights, targets = spaces(settings, shape), {"social": shape.users, "item": shape.items}
    base: Any = nn.Embed(shape.users, settings.width, embedding_init=SMALL)
    generators: dict[str, Any] = {space: Generator(settings, targets[space]) for space in weights}
    discriminators = {space: Discriminator(targets[space], settings.width) for space in weights}
    trained_together = ("base", *(f"{space}_generator" for space in weights))

    def prepare(data: TrainingData) -> Tables:
        by_popularity, selves = settings.sampling == "popularity", sparse.eye_array(shape.users, format="csr")
        return {
            "item": sampling_tables(data.positives, data.positives, by_popularity),
            "social": sampling_tables(data.trust, data.trust + selves, by_popularity),
        }

    def init(key: Array, tables: Tables) -> States:
        keys, user, vector = iter(jax.random.split(key, 5)), jnp.zeros(1, jnp.int32), jnp.zeros((1, settings.width))
        networks = {"base": base.init(next(keys), user)}
        for space in weights:
            networks[f"{space}_generator"] = generators[space].init(next(keys), vector)
            if not settings.shared_tables:
                networks[f"{space}_discriminator"] = discriminators[space].init(next(keys), vector, user[:, None])
        return train_states(
            optax.chain(optax.add_decayed_weights(settings.l2), optax.adam(settings.learning_rate)), **networks
        )

    def generate(params: Params, tables: Tables, batch: Batch) -> dict[str, Round]:
        """The examples are interactions, of which only the user counts."""
        user, rounds = tables["history"].row_of(batch.index), {}
        vectors = base.apply(params["base"], user) * batch.dropout_mask(_DROPOUT, settings.dropout, settings.width)
        for stream, space in enumerate(weights):
            mapped, logits = generators[space].apply(params[f"{space}_generator"], vectors)
            pairs = sample_pairs(tables[space], user, batch.uniform(stream, 2 * settings.k))
            played = play(mapped, logits, jnp.arange(targets[space]), pairs)
            # The same logits again, by a path whose gradient does not pass over every target.
            candidates = jnp.hsplit(played.targets, 3)[1]
            logits = generators[space].apply(params[f"{space}_generator"], vectors, candidates)[1]
            rounds[space] = played._replace(logits=logits)
        return rounds

    def judge(space: str, params: Params, user: Array, chosen: Array) -> Array:
        return generators[space].apply(params[f"{space}_generator"], base.apply(params["base"], user), chosen)[1]

    def serve(space: str, frozen: tuple[Params, Tables], query: Query) -> tuple[Array, Array]:
        exact: Any = Generator(replace(settings, dtype="float32"), targets[space])
        return exact.apply(frozen[0][f"{space}_generator"], base.apply(frozen[0]["base"], query.user))

    vectors: Vectors[tuple[Params, Tables]] = Vectors(
        lambda frozen, query: serve("item", frozen, query)[0],
        lambda frozen: ItemVectors(*(frozen[0]["item_generator"]["params"][name] for name in ("vectors", "bias"))),
    )
    learning = Learning(
        prepare,
        init,
        updates(settings, weights, discriminators, trained_together),
        SharedPass(trained_together, generate),
        examples=lambda tables: int(tables["history"].length.sum()),
    )
    if settings.shared_tables:
        learning = learning._replace(updates=shared_tables.updates(weights, judge), generate=SharedPass((), generate))
    scoring = by_vectors(lambda params, tables: (params, tables), vectors)._replace(
        score_friends=(lambda frozen, query: serve("social", frozen, query)[1]) if "social" in weights else None,
        rater=ratings.rater(vectors, shape.items),
    )
    return Model(learning, scoring, schedule(settings, shape)._replace(warm_up=0))
