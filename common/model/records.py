"""What a model is: three records of pure functions, for how it learns, how it scores and its schedule.

A model's module holds a frozen dataclass `Settings` and a function `build(settings, shape) -> Model`. If any setting
is auto, it also has `sized(settings, data) -> Settings`, which fills those in before `build` sees them. If
a run can depart from the method of its name, `variant(settings, shape) -> list[str]` says how, for every table.

The loop owns keys, padding, devices, stopping and checkpoints.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
from flax.training.train_state import TrainState
from jax import Array

from common.data.dataset import TrainingData
from common.data.interactions import Interactions
from common.model.rows import Rows

Params = dict[str, Any]  # each network's variables, by the network's name
States = dict[str, TrainState]
Tables = dict[str, Any]  # arrays and Rows that are computed from the data and have no gradient


class Batch(NamedTuple):
    """One device's share of a step."""

    # int32 [batch]: the examples, which are users unless the model counts others.
    index: Array  # type: ignore[assignment]
    keys: Array  # [batch]: one PRNG key per example, the same on any number of devices
    shared_key: Array  # one PRNG key per step, the same on every device
    epoch: Array  # int32, from 0

    def uniform(self, stream: int, *shape: int) -> Array:
        """Numbers [batch, *shape] in [0, 1) from the examples' own keys. Different streams are independent."""
        return jax.vmap(lambda key: jax.random.uniform(jax.random.fold_in(key, stream), shape))(self.keys)

    def dropout_mask(self, stream: int, rate: float, width: int) -> Array | float:
        """Factors [batch, width] that zero a share `rate` of the units and keep their mean."""
        return (self.uniform(stream, width) >= rate) / (1 - rate) if rate else 1.0


Loss = Callable[[Params, Any, Tables, Batch], Array]  # (params, generated, tables, batch) -> loss [batch]


class Update(NamedTuple):
    """One gradient step on the named networks, with all others held still."""

    name: str
    networks: tuple[str, ...]
    loss: Loss
    first_epoch: int = 0  # it is skipped in earlier ones


def game(discriminator_loss: Loss, generator_loss: Loss) -> tuple[Update, Update]:
    """The step of a GAN whose networks are named "discriminator" and "generator"."""
    discriminator = Update("discriminator", ("discriminator",), discriminator_loss)
    return discriminator, Update("generator", ("generator",), generator_loss)


class SharedPass(NamedTuple):
    """A forward pass that a step runs once, and hands to every loss as `generated`.

    The one update that trains `networks` differentiates through it. To the other updates it is a constant.
    """

    networks: tuple[str, ...] = ()
    run: Callable[[Params, Tables, Batch], Any] = lambda params, tables, batch: None


class Learning(NamedTuple):
    """How a model learns. A closed-form model needs only `prepare`.

    Beside what `prepare` adds, tables hold "history": each user's positive items, valued by their standardised rating
    (0 with no rating), and "friends": each user's trusted users, valued 1.
    """

    # On the host, before each stage of training.
    prepare: Callable[[TrainingData], Tables] = lambda data: {}
    # (key, tables) -> the networks.
    init: Callable[[Array, Tables], States] = lambda key, tables: {}
    # A step runs these in order, each seeing the changes made by those before it.
    updates: tuple[Update, ...] = ()
    generate: SharedPass = SharedPass()
    # On the device, before each epoch: (params, tables, key) -> more tables, for that epoch alone.
    begin_epoch: Callable[[Params, Tables, Array], Tables] = lambda params, tables, key: {}
    # The number of examples in an epoch.
    examples: Callable[[Tables], int] = lambda tables: len(tables["history"].start)


class Query(NamedTuple):
    """A batch of users to score."""

    user: Array  # int32 [batch]; the user count stands for a user whom the model has not met
    history: Rows  # [batch] rows of positive items, valued as in `tables["history"]`
    new_friends: Rows  # [batch] rows of the users whom a request adds, and who had no link with the user in training
    sequence: Rows | None = None  # [batch] rows as in `tables["sequence"]`, for a model that has that table

    def take(self, index: Array) -> "Query":
        sequence = None if self.sequence is None else self.sequence.take(index)
        return Query(self.user[index], self.history.take(index), self.new_friends.take(index), sequence)


class ItemVectors(NamedTuple):
    vectors: Array  # [items, width]
    bias: Array | float = 0.0  # [items]


class Vectors[Weights](NamedTuple):
    """A vector for each query and for each item, such that their product plus the item's bias is a score."""

    query: Callable[[Weights, Query], Array]  # -> [batch, width]
    items: Callable[[Weights], ItemVectors]

    def score(self, weights: Weights, query: Query) -> Array:
        vectors, bias = self.items(weights)
        return self.query(weights, query) @ vectors.T + bias


class Rater[Weights](NamedTuple):
    """A rating head, fitted on the host once the model is trained."""

    fit: Callable[[Weights, Interactions], Tables]  # from the rated rows
    predict: Callable[[Tables, np.ndarray, np.ndarray], np.ndarray]  # (head, users, items) -> ratings [pairs]


class Scoring[Weights](NamedTuple):
    """How a model scores. `Weights` is whatever its `freeze` returns."""

    # Work done once for all the users to be scored.
    freeze: Callable[[Params, Tables], Weights]
    # -> float32 logits [batch, items].
    score: Callable[[Weights, Query], Array]
    # Whether a history alone is enough to score a user.
    serves_new_users: bool = False
    # Where the model has them. `score` may add other terms to their product.
    vectors: Vectors[Weights] | None = None
    # -> float32 logits [batch, users].
    score_friends: Callable[[Weights, Query], Array] | None = None
    rater: Rater[Weights] | None = None


def tables_alone(params: Params, tables: Tables) -> Tables:
    """The `freeze` of a model that scores from its tables as they are. Unlike any other, it copies nothing."""
    return tables


def by_vectors[Weights](
    freeze: Callable[[Params, Tables], Weights], vectors: Vectors[Weights], serves_new_users: bool = False
) -> Scoring[Weights]:
    """The scoring of a model whose score is nothing but the product of its vectors."""
    return Scoring(freeze, vectors.score, serves_new_users, vectors)


class Schedule(NamedTuple):
    """How long a model trains, and what validation chooses. `train` settings replace those of their names."""

    epochs: int = 0
    batch_size: int = 256
    patience: int = 20
    # The first epochs, such as pre-training, which validation may neither pick as the best nor stop in.
    warm_up: int = 0
    # Scoring uses a moving average of the parameters, which keeps this share of itself each epoch.
    averaging: float = 0.0
    # Whether an epoch adds to that average the mean over its steps, and not just the last. It suits long epochs.
    averages_steps: bool = False
    # The finish's length, as a share of the best epoch's number.
    final_share: float = 0.25
    # Candidates for the number `tables["choice"]`. Training uses the first; validation then picks the best.
    choices: tuple[float, ...] = ()
    # Whether the best epoch is that of the lowest RMSE of predicted ratings, and not of the highest NDCG@20.
    by_rmse: bool = False


class DirectLinks(NamedTuple):
    """The part of the correction's evidence that is EASE."""

    items: int = 4096  # the most popular, whose solve takes about a second
    l2: float | None = None  # by default, EASE's own


class Model(NamedTuple):
    learning: Learning
    scoring: Scoring[Any]
    schedule: Schedule = Schedule()
    corrects: bool = False  # `model.correction`, which the run sets
    direct_links: DirectLinks = DirectLinks()
