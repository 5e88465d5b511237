"""The optimiser that the models share."""

from typing import Any

import jax
import optax
from flax.training.train_state import TrainState


def adamw(learning_rate: optax.ScalarOrSchedule, weight_decay: float = 0.0) -> optax.GradientTransformation:
    """The decay spares biases and other vectors. No rate depends on a run's length, so that it can be lengthened."""

    def matrices(params: Any) -> Any:
        return jax.tree.map(lambda param: param.ndim > 1, params)

    # A run has a few thousand steps, too few for the usual 0.999 to forget the first gradients.
    return optax.adamw(learning_rate, b2=0.99, weight_decay=weight_decay, mask=matrices)


def train_states(optimiser: optax.GradientTransformation, **networks: Any) -> dict[str, TrainState]:
    """A TrainState for each network's variables."""
    return {name: TrainState.create(apply_fn=None, params=own, tx=optimiser) for name, own in networks.items()}
