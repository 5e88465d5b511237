"""The optimiser that the models share."""

from typing import Any

import jax
import optax


def adamw(learning_rate: float, weight_decay: float = 0.0) -> optax.GradientTransformation:
    """AdamW at a constant rate, so that a run can be lengthened. The decay spares biases and other vectors."""

    def matrices(params: Any) -> Any:
        return jax.tree.map(lambda param: param.ndim > 1, params)

    return optax.adamw(learning_rate, b2=0.99, weight_decay=weight_decay, mask=matrices)
