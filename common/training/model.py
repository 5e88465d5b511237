"""What a model is: a record of pure functions. The loop owns keys, padding, devices, stopping and checkpoints.

A model's module holds a frozen dataclass `Settings` and a function `build(settings, shape) -> Model`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
from flax.training.train_state import TrainState
from jax import Array
from scipy import sparse

from common.data.dataset import Interactions
from common.data.rows import Rows

Params = dict[str, Any]  # each network's parameters, by the network's name
States = dict[str, TrainState]
Tables = dict[str, Any]  # arrays and Rows that are computed from the data and have no gradient
Loss = Callable[[Params, Any, Tables, "Batch"], Array]  # (params, generated, tables, batch) -> loss [batch]


class Shape(NamedTuple):
    """The size of the data, from which a model sizes itself."""

    users: int
    items: int
    interactions: int
    links: int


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


class Query(NamedTuple):
    """A batch of users to score."""

    user: Array  # int32 [batch]; the user count stands for a user whom the model has not met
    history: Rows  # [batch] rows of positive items, valued as in `tables["history"]`
    friends: Rows  # [batch] rows of trusted users


class Update(NamedTuple):
    """One gradient step on the named networks, with all others held still."""

    name: str
    networks: tuple[str, ...]
    loss: Loss
    active: Callable[[Array], Array] | None = None  # whether it runs in an epoch; by default, always


def game(discriminator_loss: Loss, generator_loss: Loss) -> tuple[Update, Update]:
    """The step of a GAN whose networks are named "discriminator" and "generator"."""
    return Update("discriminator", ("discriminator",), discriminator_loss), Update(
        "generator", ("generator",), generator_loss
    )


class Rater(NamedTuple):
    """A rating head, fitted on the host once the model is trained."""

    fit: Callable[[Any, Interactions], Tables]  # (weights, rated rows) -> head
    predict: Callable[[Tables, Any, Any], Any]  # (head, users [pairs], items [pairs]) -> ratings [pairs]


class Model(NamedTuple):
    """A recommender. A closed-form model needs only `prepare` and `score`.

    Tables always hold two Rows besides what `prepare` adds: "history", each user's positive items valued by their
    standardised rating (0 without ratings), and "friends", each user's trusted users valued 1.
    """

    # (weights, query) -> float32 logits [batch, items], where weights come from `freeze`.
    score: Callable[[Any, Query], Array]
    # On the host: (binary users x items matrix, binary users x users trust matrix, seed) -> more tables.
    prepare: Callable[[sparse.csr_array, sparse.csr_array, int], Tables] = lambda positives, trust, seed: {}
    # (key, tables) -> the networks.
    init: Callable[[Array, Tables], States] = lambda key, tables: {}
    # A step runs these in order, each seeing the changes made by those before it.
    updates: tuple[Update, ...] = ()
    # A step first runs `generate` once and hands the result to every loss. The update of `generators`, of which there
    # may be only one, differentiates through it; to the other updates it is a constant.
    generate: Callable[[Params, Tables, Batch], Any] = lambda params, tables, batch: None
    generators: tuple[str, ...] = ()
    # On the device, before each epoch: (params, tables, key) -> more tables, for that epoch alone.
    begin_epoch: Callable[[Params, Tables, Array], Tables] = lambda params, tables, key: {}
    # The number of examples in an epoch.
    examples: Callable[[Tables], int] = lambda tables: len(tables["history"].start)
    # Work done once for all the users to be scored: (params, tables) -> weights.
    freeze: Callable[[Params, Tables], Any] = lambda params, tables: (params, tables)

    # The schedule, where `train.epochs`, `train.batch_size` and `train.patience` leave it to the model.
    epochs: int = 0
    batch_size: int = 256
    patience: int = 20
    # The first epochs, such as pre-training, which validation may neither pick as the best nor stop in.
    warm_up: int = 0
    # Scoring uses a moving average of the parameters, which keeps this share of itself each epoch.
    averaging: float = 0.0
    # Candidates for the number `tables["choice"]`. Training uses the first; validation then picks the best.
    choices: tuple[float, ...] = ()
    # Named when the networks would not fit in memory.
    size_settings: str = "the model's width"

    # Whether `score` can serve a user from a history alone.
    serves_new_users: bool = False
    # (weights, query) -> float32 logits [batch, users].
    score_friends: Callable[[Any, Query], Array] | None = None
    rater: Rater | None = None
