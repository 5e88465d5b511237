"""ESRF (Yu et al., TKDE): a generator picks each user's neighbours, over whom a graph network spreads its vectors."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from common.baselines import pairs
from common.baselines.factors import Factors, factors_in, small_vectors
from common.baselines.layers import gumbel_softmax, interaction_graph, unit
from common.baselines.motifs import motif_graph
from common.baselines.neighbours import as_table, row_shares
from common.data.dataset import Shape, TrainingData
from common.model.optimiser import adamw, train_states
from common.model.records import (
    Batch,
    Model,
    Params,
    SharedPass,
    States,
    Tables,
    Update,
)
from common.model.rows import Rows
from common.settings import setting

_DEPTH = 2  # of both graph networks
_TEMPERATURE = 0.2
_HIDDEN = 16  # the generator's width
_PICKS = 4  # neighbours that it draws for each user in a step
_STEPS_IN_AN_EPOCH = 4  # each passes over the whole graph
_GAME_EPOCHS = 30


@dataclass(frozen=True)
class Settings(pairs.Settings):
    social: ClassVar[bool] = True

    # The length of a user's or an item's vector.
    factors: int = setting(32, at_least=1, search=[32, 64], memory=True)
    # The users among whom the generator picks: each user's strongest links in the motif graph.
    candidates: int = setting(16, at_least=1)
    # The epochs before the adversarial losses start.
    warm_up: int = setting(10, at_least=0)
    # The weight β of the discriminator's adversarial loss.
    adversarial_weight: float = setting(0.03, at_least=0, search=(3e-3, 0.3))


class Generated(NamedTuple):
    """What the updates share is the costly part of a step: the discriminator's pass over the graph."""

    final: Factors
    picked: Array  # [users, candidates]: the weight of each neighbour
    drawn: pairs.Pairs


class Generator(nn.Module):
    """A graph network over the motif graph."""

    @nn.compact
    def __call__(self, tables: Tables) -> Array:
        """Logits [picks, users, candidates]."""
        candidates = tables["candidates"]
        vectors = total = self.param("users", small_vectors, (len(candidates), _HIDDEN))
        selector = self.param("selector", nn.initializers.ones, (_PICKS, len(candidates)))
        for _ in range(_DEPTH):
            vectors = tables["motifs"].dot(vectors)
            total += unit(vectors)
        total /= _DEPTH + 1
        return jnp.sum(total[:, None] * total[candidates], 2) * selector[:, candidates]


def variant(settings: Settings, shape: Shape) -> list[str]:
    return ["an adaptation", *pairs.variant(settings, shape)]


def build(settings: Settings, shape: Shape) -> Model:
    generator: Any = Generator()

    def prepare(data: TrainingData) -> Tables:
        graph = row_shares(motif_graph(data.positives, data.trust, settings.candidates))
        candidates, strength = as_table(graph, settings.candidates)
        return interaction_graph(data) | {"motifs": Rows.of(graph), "candidates": candidates, "strength": strength}

    def init(key: Array, tables: Tables) -> States:
        return train_states(adamw(settings.learning_rate), generator=generator.init(key, tables))

    def draw(params: Params, tables: Tables, batch: Batch) -> Array:
        logits = generator.apply(params["generator"], tables)
        uniform = jax.random.uniform(batch.shared_key, logits.shape)
        return gumbel_softmax(logits, tables["strength"], uniform, _TEMPERATURE).mean(0)

    def generate(params: Params, tables: Tables, batch: Batch) -> Generated:
        picked = draw(params, tables, batch)
        return Generated(_spread(factors_in(params["factors"]), picked, tables), picked, pairs.draw(tables, batch))

    def discriminator_loss(params: Params, generated: Generated, tables: Tables, batch: Batch) -> Array:
        final, _, drawn = generated
        game = (drawn.valid & (batch.epoch >= settings.warm_up)) * jax.nn.softplus(-_lead(generated, tables))
        return (
            pairs.bpr_loss(final, drawn)
            + settings.l2 * pairs.penalty(final, drawn)
            + settings.adversarial_weight * game
        )

    def generator_loss(params: Params, generated: Generated, tables: Tables, batch: Batch) -> Array:
        lead = _lead(generated._replace(picked=draw(params, tables, batch)), tables)
        return generated.drawn.valid * jax.nn.softplus(lead)

    def final(params: Params, tables: Tables) -> Factors:
        logits = generator.apply(params["generator"], tables)
        expected = gumbel_softmax(logits, tables["strength"], jnp.full(1, 0.5), 1.0)  # equal noise is no noise
        return _spread(factors_in(params["factors"]), expected.mean(0), tables)

    updates = (
        Update("discriminator", ("factors",), discriminator_loss),
        Update("generator", ("generator",), generator_loss, first_epoch=settings.warm_up),
    )
    learning = pairs.learning(settings, shape, *updates, more_tables=prepare, more_networks=init)
    return Model(
        learning._replace(generate=SharedPass(("factors",), generate)),
        pairs.scoring(final),
        pairs.schedule(shape, _STEPS_IN_AN_EPOCH)._replace(
            epochs=settings.warm_up + _GAME_EPOCHS, warm_up=settings.warm_up
        ),
    )


def _spread(start: Factors, picked: Array, tables: Tables) -> Factors:
    """The discriminator's final vectors, given the weights `picked` [users, candidates] of each user's neighbours."""
    users, items, final = start.users, start.items, start
    for _ in range(_DEPTH):
        social = _neighbourhood(users, picked, tables)
        users, items = tables["to_users"].dot(items) + social, tables["to_items"].dot(users)
        final = Factors(final.users + unit(users), final.items + unit(items), final.bias)
    return final


def _neighbourhood(users: Array, picked: Array, tables: Tables) -> Array:
    return jnp.sum(picked[..., None] * users[tables["candidates"]], 1)


def _lead(generated: Generated, tables: Tables) -> Array:
    """[batch]: how much higher users score their positives than their neighbours do."""
    final, picked, drawn = generated
    difference = final.users - _neighbourhood(final.users, picked, tables)
    return jnp.sum(difference[drawn.users] * final.items[drawn.items[:, 0]], 1)
