"""MBSGAN as a Model: how the four networks learn, and how users are scored."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from flax.training.train_state import TrainState
from jax import Array

from common.data.rows import Rows
from common.errors import InputError
from common.training.model import Batch, Model, Params, Query, Rater, Shape, States, Tables, Update
from common.training.optimiser import adamw
from mbsgan_jax import losses, ratings
from mbsgan_jax.mapping import Person
from mbsgan_jax.networks import Discriminator, Generator, ItemGenerator
from mbsgan_jax.sampling import sample_pairs
from mbsgan_jax.settings import Settings, schedule, sized
from mbsgan_jax.spaces import make_spaces
from mbsgan_jax.tasks import Task, hide, item_task, social_task

__all__ = ["Settings", "build"]

_ITEM_DRAWS, _SOCIAL_DRAWS = 256, 128  # the targets beyond the head that a step scores
_BLANK_SHARE = 0.1  # of users with a circle show no items at all, which teaches serving from friends alone
_BLOCK = 256  # users mapped together for the rating head


class Round(NamedTuple):
    """One generator's move in its game, and the draws that it is judged against."""

    user: Array  # [batch, width]: mapped vectors
    logits: Array  # [batch, k]: the candidates'
    targets: Array  # int32 [batch, 3 k]: positives, candidates and negatives
    plays: Array  # bool [batch]: whether the user has a positive and a negative
    likelihood_loss: Array | float  # [batch]


def build(settings: Settings, shape: Shape) -> Model:
    if settings.paper and not settings.adversarial_weight:
        raise InputError(
            "model.adversarial_weight must be above 0 with model.objective=paper, which has no other loss."
        )
    mbsgan = _MBSGAN(settings, shape)
    generators = tuple(f"{space}_generator" for space in mbsgan.spaces)
    updates = [
        Update(f"{space}_discriminator", (f"{space}_discriminator",), partial(mbsgan.discriminator_loss, space))
        for space in mbsgan.discriminators
    ]
    plan, vectors = schedule(shape), jax.jit(mbsgan.vectors)
    return Model(
        score=mbsgan.score,
        prepare=lambda positives, trust, seed: make_spaces(mbsgan.settings, positives, trust),
        init=mbsgan.init,
        updates=(*updates, Update("generators", generators, mbsgan.generator_loss)),
        generate=mbsgan.generate,
        generators=generators,
        begin_epoch=mbsgan.begin_epoch,
        examples=lambda tables: int(tables["history"].length.sum()) if settings.paper else shape.users,
        epochs=plan.epochs,
        batch_size=plan.batch_size,
        patience=plan.patience,
        warm_up=0 if settings.paper else plan.warm_up,
        averaging=settings.averaging,
        size_settings="model.width and model.vectors",
        serves_new_users=not settings.paper,
        score_friends=mbsgan.score_friends if "social" in mbsgan.spaces else None,
        rater=Rater(lambda weights, rows: ratings.fit(rows, *vectors(weights)), ratings.predict),
    )


class _MBSGAN:
    """The Model's functions, which share the settings and the networks' definitions."""

    def __init__(self, settings: Settings, shape: Shape) -> None:
        social, settings = sized(settings, shape, shape.links), sized(settings, shape, shape.interactions)
        self.settings, self.shape = settings, shape
        self.spaces = ("social", "item") if settings.social_game and shape.links else ("item",)
        # Typed Any because Flax declares one return type for `apply`, whatever the module returns.
        self.item_generator: Any = ItemGenerator(settings, shape.users, shape.items)
        self.item_scorer: Any = self.item_generator.clone(settings=replace(settings, dtype="float32"))
        self.social_generator: Any = Generator(social, shape.users)
        self.social_scorer: Any = self.social_generator.clone(settings=replace(social, dtype="float32"))
        judges = {"social": Discriminator(social, shape.users), "item": Discriminator(settings, shape.items)}
        self.discriminators = {space: judges[space] for space in self.spaces if settings.adversarial_weight}
        self.optimiser = _optimiser(settings, -(-shape.users // schedule(shape).batch_size))

    def init(self, key: Array, tables: Tables) -> States:
        keys, user = iter(jax.random.split(key, 4)), jnp.zeros(1, jnp.int32)
        person = self._person(user, tables["history"].take(user), tables["circle"].take(user))
        base = jnp.zeros((1, self.settings.width))
        networks = {"item_generator": self.item_generator.init(next(keys), person, tables["item"])}
        if "social" in self.spaces:
            networks["social_generator"] = self.social_generator.init(next(keys), base, person, tables["social"], None)
        for space, discriminator in self.discriminators.items():
            networks[f"{space}_discriminator"] = discriminator.init(next(keys), base, user[:, None])
        return {name: TrainState.create(apply_fn=None, params=own, tx=self.optimiser) for name, own in networks.items()}

    def begin_epoch(self, params: Params, tables: Tables, key: Array) -> Tables:
        return hide(self._weighted(tables["history"]), self.settings.hidden_share, key)

    def generate(self, params: Params, tables: Tables, batch: Batch) -> dict[str, Round]:
        """A round of each game. The paper's examples are interactions, of which only the user counts."""
        settings, k = self.settings, self.settings.k
        user = tables["history"].row_of(batch.index) if settings.paper else batch.index
        # Each call to the random generator is slow to compile, so one serves all of a user's draws, and one the step's.
        draws = batch.uniform(0, 4 * k + settings.width + 1)
        *pairs, dropout, blank = jnp.split(draws, [2 * k, 4 * k, 4 * k + settings.width], 1)
        bands = jax.random.uniform(batch.shared_key, (_ITEM_DRAWS + _SOCIAL_DRAWS,))
        dropout = (dropout >= settings.dropout) / (1 - settings.dropout)
        shown, circle = tables["shown"].take(user), tables["circle"].take(user)
        blank = (blank[:, 0] < _BLANK_SHARE) & (circle.length > 0)
        person = self._person(user, shown._replace(length=shown.length * ~blank), circle)

        task = None if settings.paper else item_task(tables, user, blank, bands[:_ITEM_DRAWS])
        base, mapped, logits = self.item_generator.apply(
            params["item_generator"], person, tables["item"], task, dropout
        )
        rounds = {"item": _play(mapped, logits, task, sample_pairs(tables["item"]["pools"], user, pairs[0]))}
        if "social" in self.spaces:
            space = tables["social"]
            task = None if settings.paper else social_task(space, user, bands[_ITEM_DRAWS:])
            mapped, logits = self.social_generator.apply(params["social_generator"], base, person, space, task)
            rounds["social"] = _play(mapped, logits, task, sample_pairs(space["pools"], user, pairs[1]))
        return rounds

    def discriminator_loss(
        self, space: str, params: Params, rounds: dict[str, Round], tables: Tables, batch: Batch
    ) -> Array:
        return rounds[space].plays * losses.discriminator_loss(*self._judge(space, params, rounds[space]))

    def generator_loss(self, params: Params, rounds: dict[str, Round], tables: Tables, batch: Batch) -> Array:
        total = jnp.zeros(len(batch.index))
        for space, played in rounds.items():
            loss = played.likelihood_loss
            if self.discriminators:
                positive, candidate, _ = self._judge(space, params, played)
                game = played.plays * losses.generator_loss(played.logits, positive, candidate)
                loss += self.settings.adversarial_weight * game
            total += loss * (self.settings.social_weight if space == "social" else 1)
        return total

    def _judge(self, space: str, params: Params, played: Round) -> list[Array]:
        scores: Any = self.discriminators[space].apply(params[f"{space}_discriminator"], played.user, played.targets)
        return jnp.hsplit(scores, 3)

    def score(self, weights: Any, query: Query) -> Array:
        return self._serve(weights, query)[-1]

    def score_friends(self, weights: Any, query: Query) -> Array:
        params, tables = weights
        person, base, _, _ = self._serve(weights, query)
        _, logits = self.social_scorer.apply(params["social_generator"], base, person, tables["social"], None)
        return logits[:, tables["social"]["rank"]]

    def vectors(self, weights: Any) -> tuple[Array, Array]:
        """Every user's mapped vector, and the vectors of the items that have one."""
        params, tables = weights

        def mapped(user: Array) -> Array:
            return self._serve(weights, Query(user, tables["history"].take(user), tables["friends"].take(user)))[2]

        blocks = jnp.arange(-(-self.shape.users // _BLOCK) * _BLOCK).reshape(-1, _BLOCK)
        users = jax.lax.map(mapped, blocks).reshape(blocks.size, -1)[: self.shape.users]
        return users, params["item_generator"]["params"]["generator"]["vectors"]

    def _serve(self, weights: Any, query: Query) -> Any:
        """The person, their base and mapped vectors, and their logits for all items."""
        params, tables = weights
        # A new user has no row among the circles, and brings their friends instead.
        brought = query.friends._replace(length=query.friends.length * (query.user >= self.shape.users))
        person = self._person(query.user, self._weighted(query.history), tables["circle"].take(query.user), brought)
        return person, *self.item_scorer.apply(params["item_generator"], person, tables["item"])

    def _weighted(self, history: Rows) -> Rows:
        """An item weighs more the higher the user rated it."""
        return history.with_values(jnp.maximum(1 + self.settings.rating_weight * history.values, 0))

    def _person(self, user: Array, history: Rows, *circle: Rows) -> Person:
        shown = history.left_of(self.settings.vectors) if self.settings.vectors < self.shape.items else history
        return Person(user, shown, circle, 1 + shown.dot(jnp.ones((self.shape.items, 1))))


def _play(user: Array, logits: Array, task: Task | None, pairs: tuple[Array, Array, Array]) -> Round:
    """Proposes the top k of `logits`. Where there are fewer than k columns, each is proposed."""
    positives, negatives, plays = pairs
    k = min(positives.shape[1], logits.shape[1])
    eligible = logits if task is None else jnp.where(task.shown, -jnp.inf, logits)
    columns = jax.lax.top_k(jax.lax.stop_gradient(eligible), k)[1]
    targets = jnp.hstack([positives[:, :k], columns if task is None else task.target[columns], negatives[:, :k]])
    likelihood = 0.0 if task is None else task.weight * losses.likelihood_loss(logits, task.hidden, task.shown)
    return Round(user, jnp.take_along_axis(logits, columns, 1), targets, plays, likelihood)


def _optimiser(settings: Settings, steps_per_epoch: int) -> optax.GradientTransformation:
    if settings.paper:
        return optax.chain(optax.add_decayed_weights(settings.l2), optax.adam(settings.learning_rate))
    return adamw(settings.learning_rate, settings.decay / (steps_per_epoch * settings.learning_rate))
