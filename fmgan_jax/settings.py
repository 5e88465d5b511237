"""FMGAN's settings, and how the recipes over sets of items size those left at auto."""

import math
from dataclasses import dataclass, replace

from common.data.dataset import Shape, TrainingData
from common.model.records import Schedule
from common.settings import auto, filled, setting

_STEPS_IN_A_RUN = 3000  # after which validation figures level off
_FEWEST_EPOCHS, _MOST_EPOCHS = 10, 120
# With this few users, validation is noisy enough to favour a barely trained model by chance. So it chooses late.
_FEW_USERS = 2000
_STEPS_IN_AN_EPOCH = 8  # at least: the average of the weights moves only once an epoch
_SMALLEST_BATCH, _LARGEST_BATCH = 8, 256
_RATE_FOR_ONE_STEP, _HIGHEST_RATE = 0.04, 0.01
# For a catalogue that fits a pool, and for a larger one. Twice the width gains under 1%.
_WIDTHS, _AVERAGINGS = (256, 128), (0.94, 0.8)
_HEAD = 1024  # of a larger catalogue: a quarter of the usual pool
# Each step moves every item's vector, so a larger catalogue gets few steps, and large batches if need be.
_POOLED_STEPS_IN_AN_EPOCH, _POOLED_EPOCHS, _LARGEST_POOLED_BATCH = 32, 36, 4096


@dataclass(frozen=True)
class Settings:
    # "hidden_items" hides part of each history and predicts it. "paper" rebuilds the whole history (equation 13).
    # "next_items" predicts what follows each event. Auto is that where the split goes by time, and else the first.
    objective: str = auto(str, choices=("hidden_items", "next_items", "paper"))
    # What the generator reads: the history, a random 80% of it, or uniform noise.
    condition: str = setting("history", choices=("history", "negative_sampling", "noise"))
    # A user's vector is the sum of the vectors of the items in their history, or is looked up by their id.
    user_embedding: str = setting("history", choices=("history", "id"))
    embedding_size: int = setting(10, at_least=1)

    filter: bool = setting(True)
    # "halves" filters the embedding and the condition apart, "joint" as one signal.
    filter_span: str = setting("halves", choices=("halves", "joint"))
    filter_start: str = setting("identity", choices=("identity", "random"))

    # The generator's number of dense layers, and their width.
    depth: int = setting(2, at_least=2)
    hidden: int = auto(int, at_least=1, search=[64, 128, 256, 512], memory=True)
    # The discriminator's width; 0 makes it as wide as the generator.
    discriminator_hidden: int = setting(16, at_least=0, memory=True)

    # The weights of the generator's two losses. An adversarial weight of 0 leaves the discriminator out.
    adversarial_weight: float = auto(float, at_least=0)
    reconstruction_weight: float = setting(1.0, at_least=0)
    # With "hidden_items": the mean share of a history that is hidden, and how much a rating changes an item's weight.
    hidden_share: float = setting(0.4, above=0, below=1, search=(0.15, 0.6))
    rating_weight: float = setting(0.2, at_least=0)

    learning_rate: float = auto(float, above=0, search=(3e-3, 3e-2))
    # Weight decay: how much the weights shrink in an epoch at the model's own learning rate and batch size.
    decay: float = auto(float, at_least=0, search=(0.03, 0.3))
    dropout: float = auto(float, at_least=0, below=1, search=(0.1, 0.7))
    # Scoring uses a moving average of the weights, which keeps this share of itself each epoch.
    averaging: float = auto(float, at_least=0, below=1)
    # The precision of the large matrix products in training. Weights and scores are always float32.
    dtype: str = setting("float32", choices=("float32", "bfloat16"))

    # The most items that one step scores.
    pool: int = setting(4096, at_least=2)
    # With "hidden_items": how many of the most popular items the filter and the game span. Auto is all that fit a pool.
    head: int = auto(int, at_least=1, memory=True)
    # With "next_items": the most events that the filter spans.
    window: int = auto(int, at_least=1)
    # With "next_items": the number of generators, which learn apart and score by their mean.
    members: int = auto(int, at_least=1, memory=True)
    # With "next_items": how many events ahead the target lies, on average.
    horizon: float = auto(float, at_least=1)
    # With "next_items": whether scores have terms for what is trending, and for how often the user has had the item.
    trend: bool = auto(bool)
    own_counts: bool = auto(bool)

    @property
    def corrected_by_default(self) -> bool:
        return self.objective != "paper"


def is_pooled(settings: Settings, shape: Shape) -> bool:
    """Whether the catalogue goes beyond the head. A user's own vector and noise need every item in the first layer."""
    reads_history = settings.user_embedding == "history" and settings.condition != "noise"
    return settings.objective == "hidden_items" and reads_history and settings.head < shape.items


def sized_for_sets(settings: Settings, data: TrainingData) -> Settings:
    settings = filled(settings, head=data.shape.items if data.shape.items <= settings.pool else _HEAD)
    pooled = is_pooled(settings, data.shape)
    settings = filled(settings, hidden=_WIDTHS[pooled], averaging=_AVERAGINGS[pooled])
    settings = filled(
        settings, learning_rate=_own_rate(settings, data.shape), adversarial_weight=1.0, decay=0.1, dropout=0.35
    )
    return replace(settings, discriminator_hidden=settings.discriminator_hidden or settings.hidden)


def schedule(settings: Settings, shape: Shape, epochs: int | None = None) -> Schedule:
    """Unless `epochs` is given, there are fewer where they hold many steps."""
    most = _POOLED_EPOCHS if is_pooled(settings, shape) else _MOST_EPOCHS
    is_late = not epochs and shape.users < _FEW_USERS
    epochs = epochs or min(max(_STEPS_IN_A_RUN // _steps(settings, shape), _FEWEST_EPOCHS), most)
    patience, warm_up = epochs // 2, epochs // 2 if is_late else 0
    return Schedule(epochs, _batch_size(settings, shape), patience, warm_up, settings.averaging)


def weight_decay(settings: Settings, shape: Shape) -> float:
    """AdamW's. It is tied to the model's own rate, so another rate changes the speed and not the regularisation."""
    return settings.decay / (_steps(settings, shape) * _own_rate(settings, shape))


def _batch_size(settings: Settings, shape: Shape) -> int:
    size = min(max(math.ceil(shape.users / _STEPS_IN_AN_EPOCH), _SMALLEST_BATCH), _LARGEST_BATCH)
    if is_pooled(settings, shape):
        return min(max(size, math.ceil(shape.users / _POOLED_STEPS_IN_AN_EPOCH)), _LARGEST_POOLED_BATCH)
    return size


def _steps(settings: Settings, shape: Shape) -> int:
    return math.ceil(shape.users / _batch_size(settings, shape))


def _own_rate(settings: Settings, shape: Shape) -> float:
    """Averaging once an epoch cannot smooth out the noise of many large steps, so more steps get a lower rate."""
    return min(_HIGHEST_RATE, _RATE_FOR_ONE_STEP / math.sqrt(_steps(settings, shape)))
