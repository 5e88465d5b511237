"""Our recipe: beside playing the paper's games, each generator predicts links that are hidden from it."""

from dataclasses import replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from common.data.dataset import Shape
from common.model.hiding import hide
from common.model.optimiser import adamw, train_states
from common.model.records import (
    Batch,
    ItemVectors,
    Learning,
    Model,
    Params,
    Query,
    Scoring,
    SharedPass,
    States,
    Tables,
    Vectors,
)
from common.model.rows import Rows
from mbsgan_jax import game, ratings
from mbsgan_jax.generators import ItemGenerator, SocialGenerator
from mbsgan_jax.likelihood import likelihood_loss
from mbsgan_jax.profile import Profile
from mbsgan_jax.recency import with_recency
from mbsgan_jax.sampling import sample_pairs
from mbsgan_jax.settings import Settings, schedule
from mbsgan_jax.spaces import make_spaces
from mbsgan_jax.tasks import Task, hide_trust, item_task, social_task

_SOCIAL_DRAWS = 128  # the users beyond the head that a step scores
_BLANK_SHARE = 0.1  # of users with neighbours show no items at all, which teaches serving from friends alone
_DISCRIMINATOR_WIDTH = 7  # with the bias, a row is one vector register; a wider one only costs time

Frozen = tuple[Params, Tables]


def build(settings: Settings, shape: Shape) -> Model:
    model = Model(_learning(settings, shape), _scoring(settings, shape), schedule(settings, shape))
    return with_recency(model) if settings.recency else model


def _learning(settings: Settings, shape: Shape) -> Learning:
    weights, (item_generator, social_generator) = game.spaces(settings, shape), _generators(settings, shape)
    # The rare targets, which have no vector in the generator, share one in the discriminator.
    targets = {"social": min(settings.social_vectors + 1, shape.users), "item": min(settings.vectors + 1, shape.items)}
    judged = weights if settings.adversarial_weight else {}
    discriminators = {space: game.Discriminator(targets[space], _DISCRIMINATOR_WIDTH) for space in judged}
    generators = tuple(f"{space}_generator" for space in weights)

    def init(key: Array, tables: Tables) -> States:
        keys, user, base = iter(jax.random.split(key, 4)), jnp.zeros(1, jnp.int32), jnp.zeros((1, settings.width))
        profile = _profile(settings, shape, user, tables["history"].take(user), tables["neighbours"].take(user))
        networks = {"item_generator": item_generator.init(next(keys), profile, tables["item"])}
        if "social" in weights:
            networks["social_generator"] = social_generator.init(next(keys), base, profile, tables["social"], None)
        for space, discriminator in discriminators.items():
            networks[f"{space}_discriminator"] = discriminator.init(next(keys), base, user[:, None])
        steps = -(-shape.users // schedule(settings, shape).batch_size)
        return train_states(
            adamw(settings.learning_rate, settings.decay / (steps * settings.learning_rate)), **networks
        )

    def begin_epoch(params: Params, tables: Tables, key: Array) -> Tables:
        """The histories with hidden items valued 0, and with each item marked -1 if hidden and 1 if not."""
        history = hide(_weighted(settings, tables["history"]), settings.hidden_share, key)
        trust = hide_trust(tables, settings.hidden_trust if "social" in weights else 0, jax.random.fold_in(key, 1))
        shown, marks = jnp.maximum(history.values, 0), jnp.where(history.values < 0, -1.0, 1.0)
        return trust | {"shown": history.with_values(shown), "marks": history.with_values(marks)}

    def generate(params: Params, tables: Tables, batch: Batch) -> dict[str, Any]:
        """A round of each game, and under "likelihood" the weighted sum of both likelihood losses."""
        user, k = batch.index, settings.k
        # Each call to the random generator is slow to compile, so one serves all of a user's draws, and one the step's.
        draws = batch.uniform(0, 4 * k + settings.width + 1)
        item_pairs, social_pairs, dropout, blank = jnp.split(draws, [2 * k, 4 * k, 4 * k + settings.width], 1)
        bands = jax.random.uniform(batch.shared_key, (settings.draws + _SOCIAL_DRAWS,))
        dropout = (dropout >= settings.dropout) / (1 - settings.dropout)
        neighbours = tables["shown_neighbours"].take(user)
        blank = (blank[:, 0] < _BLANK_SHARE) & (neighbours.length > 0)
        profile = _profile(settings, shape, user, tables["shown"].take(user).emptied(blank), neighbours)

        task = item_task(tables, user, blank, bands[: settings.draws])
        base, mapped, logits = item_generator.apply(params["item_generator"], profile, tables["item"], task, dropout)
        played, likelihood = _play(mapped, logits, task, sample_pairs(tables["item"]["sampling"], user, item_pairs))
        if "social" not in weights:
            return {"item": played, "likelihood": likelihood}
        space = tables["social"]
        task = social_task(tables, user, settings.hidden_trust, bands[settings.draws :])
        mapped, logits, whole = social_generator.apply(params["social_generator"], base, profile, space, task)
        social, social_likelihood = _play(mapped, logits, task, sample_pairs(space["sampling"], user, social_pairs))
        social_likelihood += task.weight * likelihood_loss(whole, task.hidden, task.shown)
        return {"item": played, "social": social, "likelihood": likelihood + weights["social"] * social_likelihood}

    *of_discriminators, of_generators = game.updates(settings, weights, discriminators, generators)

    def generator_loss(params: Params, generated: dict[str, Any], tables: Tables, batch: Batch) -> Array:
        return generated["likelihood"] + of_generators.loss(params, generated, tables, batch)

    updates = (*of_discriminators, of_generators._replace(loss=generator_loss))
    return Learning(partial(make_spaces, settings), init, updates, SharedPass(generators, generate), begin_epoch)


def _play(user: Array, logits: Array, task: Task, pairs: tuple[Array, Array, Array]) -> tuple[game.Round, Array]:
    """A round in which no shown target is proposed, and the likelihood loss [batch]."""
    played = game.play(user, logits, task.pool.columns, pairs, barred=task.shown)
    return played, task.weight * likelihood_loss(logits, task.hidden, task.shown)


def _scoring(settings: Settings, shape: Shape) -> Scoring[Frozen]:
    item_generator, social_generator = _generators(replace(settings, dtype="float32"), shape)

    def serve(frozen: Frozen, query: Query) -> tuple[Profile, Array, Array, Array]:
        """The profiles, their base and mapped vectors, and their logits for all items."""
        (params, tables), history = frozen, _weighted(settings, query.history)
        profile = _profile(
            settings, shape, query.user, history, tables["neighbours"].take(query.user), query.new_friends
        )
        base, mapped, logits = item_generator.apply(params["item_generator"], profile, tables["item"])
        return profile, base, mapped, logits

    def item_vectors(frozen: Frozen) -> ItemVectors:
        own = frozen[0]["item_generator"]["params"]["generator"]
        rare = shape.items - len(own["bias"])
        return ItemVectors(jnp.pad(own["vectors"], ((0, rare), (0, 0))), jnp.pad(own["bias"], (0, rare)))

    def score_friends(frozen: Frozen, query: Query) -> Array:
        (params, tables), (profile, base, _, _) = frozen, serve(frozen, query)
        *_, logits = social_generator.apply(params["social_generator"], base, profile, tables["social"], None)
        return logits[:, tables["social"]["rank"]]

    vectors = Vectors(lambda frozen, query: serve(frozen, query)[2], item_vectors)
    return Scoring(
        freeze=lambda params, tables: (params, tables),
        score=lambda frozen, query: serve(frozen, query)[3],
        serves_new_users=True,
        vectors=vectors,
        score_friends=score_friends if "social" in game.spaces(settings, shape) else None,
        rater=ratings.rater(vectors, settings.vectors),
    )


def _generators(settings: Settings, shape: Shape) -> tuple[Any, Any]:
    """Typed Any because Flax declares one return type for `apply`, whatever the module returns."""
    return ItemGenerator(settings, shape.items), SocialGenerator(settings, shape.users)


def _weighted(settings: Settings, history: Rows) -> Rows:
    """An item weighs more the higher the user rated it."""
    return history.with_values(jnp.maximum(1 + settings.rating_weight * history.values, 0))


def _profile(settings: Settings, shape: Shape, user: Array, history: Rows, *neighbours: Rows) -> Profile:
    shown = history.left_of(settings.vectors) if settings.vectors < shape.items else history
    degree = sum((rows.dot(jnp.ones((shape.users, 1))) for rows in neighbours), jnp.ones(1))
    return Profile(user, shown, neighbours, 1 + shown.dot(jnp.ones((shape.items, 1))), degree)
