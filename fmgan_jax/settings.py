"""FMGAN's settings, and the rule that sizes those left at 0."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from common.settings import setting
from common.training.model import Shape

_PAIRS_IN_A_RUN = 1_800_000_000  # users x items x epochs
_STEPS_IN_A_RUN = 3000
_MOST_ITEMS_AT_FULL_WIDTH = 50_000


@dataclass(frozen=True)
class Settings:
    # "hidden_items" hides part of each history and predicts it. "paper" rebuilds the whole history (equation 13).
    objective: str = setting("hidden_items", choices=("hidden_items", "paper"))
    # What the generator reads: the history, a random 80% of it, or uniform noise.
    condition: str = setting("history", choices=("history", "negative_sampling", "noise"))
    # A user's vector is the sum of the vectors of the items in their history, or is looked up by their id.
    user_embedding: str = setting("history", choices=("history", "id"))
    embedding_size: int = setting(10, at_least=1)

    filter: bool = setting(True)
    # "halves" filters the embedding and the condition apart, "joint" as one signal.
    filter_span: str = setting("halves", choices=("halves", "joint"))
    filter_start: str = setting("identity", choices=("identity", "random"))

    # The generator's number of dense layers, and their width; 0 sizes it from the data.
    depth: int = setting(2, at_least=2)
    hidden: int = setting(0, at_least=0, search=[128, 256, 512])
    # The discriminator's width; 0 makes it as wide as the generator.
    discriminator_hidden: int = setting(16, at_least=0)

    # The weights of the generator's two losses. An adversarial weight of 0 leaves the discriminator out.
    adversarial_weight: float = setting(1.0, at_least=0)
    reconstruction_weight: float = setting(1.0, at_least=0)
    # With "hidden_items": the mean share of a history that is hidden, and how much a rating changes an item's weight.
    hidden_share: float = setting(0.4, above=0, below=1, search=(0.15, 0.6))
    rating_weight: float = setting(0.2, at_least=0)

    # 0 sizes it from the data.
    learning_rate: float = setting(0.0, at_least=0, search=(3e-3, 3e-2))
    # Weight decay: how much the weights shrink in an epoch at the model's own learning rate and batch size.
    decay: float = setting(0.1, at_least=0, search=(0.03, 0.3))
    dropout: float = setting(0.35, at_least=0, below=1, search=(0.2, 0.7))
    # Scoring uses a moving average of the weights, which keeps this share of itself each epoch.
    averaging: float = setting(0.94, at_least=0, below=1)
    # The precision of the large matrix products in training. Weights and scores are always float32.
    dtype: str = setting("float32", choices=("float32", "bfloat16"))


class Schedule(NamedTuple):
    epochs: int
    batch_size: int
    patience: int
    learning_rate: float
    weight_decay: float  # AdamW's


def schedule(settings: Settings, shape: Shape) -> Schedule:
    """About eight steps or more an epoch, and fewer epochs where they are costly or hold many steps."""
    batch_size = min(max(math.ceil(shape.users / 8), 8), 256)
    steps = math.ceil(shape.users / batch_size)
    # Averaging once an epoch cannot smooth out the noise of many large steps.
    own_rate = min(0.01, 0.04 / math.sqrt(steps))
    affordable = max(_PAIRS_IN_A_RUN // (shape.users * shape.items), 50)
    epochs = 150 if settings.objective == "paper" else min(affordable, max(_STEPS_IN_A_RUN // steps, 10), 120)
    # The decay is tied to the model's own rate, so that another rate changes the speed and not the regularisation.
    weight_decay = settings.decay / (steps * own_rate)
    return Schedule(epochs, batch_size, epochs // 2, settings.learning_rate or own_rate, weight_decay)


def sized(settings: Settings, shape: Shape) -> Settings:
    """The settings with both networks' widths filled in."""
    hidden = settings.hidden or (256 if shape.items <= _MOST_ITEMS_AT_FULL_WIDTH else 128)
    return replace(settings, hidden=hidden, discriminator_hidden=settings.discriminator_hidden or hidden)
