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
from mbsgan_jax import losses, ratings
from mbsgan_jax.mapping import Person
from mbsgan_jax.networks import Discriminator, Generator, ItemGenerator
from mbsgan_jax.sampling import Columns, sample_columns, sample_pairs
from mbsgan_jax.settings import Settings, schedule, sized
from mbsgan_jax.spaces import HEAD, make_spaces

__all__ = ["Settings", "build"]

_COLUMNS = {"item": (HEAD, 256), "social": (128, 128)}  # a step scores this many head targets, and draws as many others
_STREAMS = {"item": 0, "social": 1, "dropout": 2}  # of the examples' keys


class Round(NamedTuple):
    """One generator's move in its game, and the draws that it is judged against."""

    user: Array  # [batch, width]: mapped vectors
    logits: Array  # [batch, k]: the candidates'
    targets: Array  # int32 [batch, 3 k]: positives, candidates and negatives
    plays: Array  # bool [batch]: whether the user has a positive and a negative
    likelihood_loss: Array  # [batch]


def build(settings: Settings, shape: Shape) -> Model:
    if settings.paper and not settings.adversarial_weight:
        raise InputError(
            "model.adversarial_weight must be above 0 with model.objective=paper, which has no other loss."
        )
    settings = sized(settings, shape)
    mbsgan = _MBSGAN(settings, shape)
    generators = tuple(f"{space}_generator" for space in mbsgan.spaces)
    updates = [
        Update(f"{space}_discriminator", (f"{space}_discriminator",), partial(mbsgan.discriminator_loss, space))
        for space in mbsgan.discriminators
    ]
    plan = schedule(shape)
    return Model(
        score=mbsgan.score,
        prepare=lambda positives, trust, seed: make_spaces(settings, positives, trust),
        init=mbsgan.init,
        updates=(*updates, Update("generators", generators, mbsgan.generator_loss)),
        generate=mbsgan.generate,
        generators=generators,
        begin_epoch=mbsgan.hide,
        examples=lambda tables: int(tables["history"].length.sum()) if settings.paper else shape.users,
        epochs=plan.epochs,
        batch_size=plan.batch_size,
        patience=plan.patience,
        averaging=settings.averaging,
        size_settings="model.width and model.vectors",
        serves_new_users=not settings.paper,
        score_friends=mbsgan.score_friends if "social" in mbsgan.spaces else None,
        rater=Rater(lambda weights, rows: ratings.fit(rows, *mbsgan.vectors(weights)), ratings.predict),
    )


class _MBSGAN:
    """The Model's functions, which share the settings and the networks' definitions."""

    def __init__(self, settings: Settings, shape: Shape) -> None:
        self.settings, self.shape = settings, shape
        self.targets = {"social": shape.users, "item": shape.items}
        self.spaces = ("social", "item") if settings.social_game and shape.links else ("item",)
        self.item_generator = ItemGenerator(settings, shape.users, shape.items)
        self.item_scorer = self.item_generator.clone(settings=replace(settings, dtype="float32"))
        self.social_generator = Generator(settings, shape.users)
        self.social_scorer = self.social_generator.clone(settings=self.item_scorer.settings)
        self.discriminators = {
            space: Discriminator(settings, self.targets[space]) for space in self.spaces if settings.adversarial_weight
        }
        self.optimiser = _optimiser(settings, -(-shape.users // schedule(shape).batch_size))

    def init(self, key: Array, tables: Tables) -> States:
        keys, user = iter(jax.random.split(key, 4)), jnp.zeros(1, jnp.int32)
        person = self._known(tables, user, tables["history"])
        base = jnp.zeros((1, self.settings.width))
        networks = {"item_generator": self.item_generator.init(next(keys), person, tables["item"])}
        if "social" in self.spaces:
            networks["social_generator"] = self.social_generator.init(next(keys), base, person, tables["social"], None)
        for space, discriminator in self.discriminators.items():
            networks[f"{space}_discriminator"] = discriminator.init(next(keys), base, user[:, None])
        return {name: TrainState.create(apply_fn=None, params=own, tx=self.optimiser) for name, own in networks.items()}

    def hide(self, params: Params, tables: Tables, key: Array) -> Tables:
        """The histories for one epoch: as the generators see them, and with each item marked 1 if shown, else -1."""
        history = self._weighted(tables["history"])
        shown = jax.random.uniform(key, history.values.shape) >= self.settings.hidden_share
        return {"shown": history.with_values(history.values * shown), "marks": history.with_values(2.0 * shown - 1)}

    def generate(self, params: Params, tables: Tables, batch: Batch) -> dict[str, Round]:
        """A round of each game. The paper's examples are interactions, of which only the user counts."""
        settings = self.settings
        user = tables["history"].row_of(batch.index) if settings.paper else batch.index
        person = self._known(tables, user, tables["shown"])
        dropout = (batch.uniform(_STREAMS["dropout"], settings.width) >= settings.dropout) / (1 - settings.dropout)
        columns, marks = self._draw("item", tables, batch, user)
        base, mapped, logits = self.item_generator.apply(
            params["item_generator"], person, tables["item"], columns, marks < 0, dropout
        )
        rounds = {"item": self._round("item", tables, batch, user, mapped, logits, columns, marks)}
        if "social" in self.spaces:
            columns, marks = self._draw("social", tables, batch, user)
            mapped, logits = self.social_generator.apply(
                params["social_generator"], base, person, tables["social"], columns
            )
            rounds["social"] = self._round("social", tables, batch, user, mapped, logits, columns, marks)
        return rounds

    def _draw(self, space: str, tables: Tables, batch: Batch, user: Array) -> tuple[Columns | None, Array]:
        """The step's columns, and marks [batch, columns]: 1 for those to leave out and -1 for those to predict."""
        if self.settings.paper:
            return None, jnp.zeros((1, 1))
        key = jax.random.fold_in(batch.shared_key, _STREAMS[space])
        columns = sample_columns(key, self.targets[space], *_COLUMNS[space])
        if space == "item":
            return columns, tables["marks"].take(user).dense(len(columns.target), columns.place)
        trusted = tables["social"]["links"].take(user).dense(len(columns.target), columns.place)
        return columns, (columns.target == tables["social"]["rank"][user, None]) - trusted

    def _round(
        self,
        space: str,
        tables: Tables,
        batch: Batch,
        user: Array,
        mapped: Array,
        logits: Array,
        columns: Columns | None,
        marks: Array,
    ) -> Round:
        k = min(self.settings.k, logits.shape[1])
        candidates = jax.lax.top_k(jnp.where(marks > 0, -jnp.inf, jax.lax.stop_gradient(logits)), k)[1]
        chosen = jnp.take_along_axis(logits, candidates, 1)
        likelihood = jnp.zeros(len(user))
        if columns is not None:
            candidates = columns.target[candidates]
            links = (tables["history"] if space == "item" else tables["social"]["links"]).length[user]
            # Between a sum, which the most active users would rule, and a mean, which is noisy for the least active.
            likelihood = losses.likelihood_loss(logits, marks < 0, marks > 0) * (1.0 + links) ** -0.5
        positives, negatives, plays = sample_pairs(tables[space]["pools"], user, batch.uniform(_STREAMS[space], 2, k))
        return Round(mapped, chosen, jnp.hstack([positives, candidates, negatives]), plays, likelihood)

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

        def mapped(weights: Any, user: Array) -> Array:
            return self._serve(
                weights, Query(user, weights[1]["history"].take(user), weights[1]["friends"].take(user))
            )[2]

        blocks = jnp.arange(-(-self.shape.users // 256) * 256).reshape(-1, 256)
        users = jax.jit(lambda weights, blocks: jax.lax.map(partial(mapped, weights), blocks))(weights, blocks)
        items = weights[0]["item_generator"]["params"]["generator"]["vectors"]
        return users.reshape(blocks.size, -1)[: self.shape.users], items

    def _serve(self, weights: Any, query: Query) -> Any:
        """The person, their base and mapped vectors, and their logits for all items."""
        params, tables = weights
        person = self._person(tables, query._replace(history=self._weighted(query.history)))
        return person, *self.item_scorer.apply(params["item_generator"], person, tables["item"])

    def _weighted(self, history: Rows) -> Rows:
        """An item weighs more the higher the user rated it."""
        return history.with_values(jnp.maximum(1 + self.settings.rating_weight * history.values, 0))

    def _known(self, tables: Tables, user: Array, histories: Rows) -> Person:
        return self._person(tables, Query(user, histories.take(user), tables["friends"].take(user)))

    def _person(self, tables: Tables, query: Query) -> Person:
        shown = query.history.left_of(self.settings.vectors)
        size = 1 + shown.dot(jnp.ones((self.shape.items, 1)))
        return Person(query.user, shown, (query.friends, tables["followers"].take(query.user)), size)


def _optimiser(settings: Settings, steps_per_epoch: int) -> optax.GradientTransformation:
    if settings.paper:
        return optax.chain(optax.add_decayed_weights(settings.l2), optax.adam(settings.learning_rate))

    def matrices(params: Any) -> Any:
        return jax.tree.map(lambda param: param.ndim > 1, params)

    weight_decay = settings.decay / (steps_per_epoch * settings.learning_rate)
    return optax.adamw(settings.learning_rate, b2=0.99, weight_decay=weight_decay, mask=matrices)
