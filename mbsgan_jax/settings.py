"""MBSGAN's settings, and the rule that sizes those left at auto."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from common.data.dataset import Shape, TrainingData
from common.model.records import Schedule
from common.settings import auto, filled, setting

# The rules below were chosen on the validation rows of FilmTrust, Douban, Ciao, Epinions and CiteULike.
# Each pair is a range.
_WIDTHS = 32, 128  # about one number for each item of a mean history
HEAD = 1024  # the most popular items, which every step scores
_FEWEST_LINKS, _FEWEST_VECTORS = 5, 4096  # a rarer target has too few links to train one
# Where popularity is flat, the head holds under this share of the links of the items that have a vector. A step must
# then score more of the others, and their vectors, which get few gradients, must be wide and decay less.
_FLAT_SHARE, _DRAWS, _FLAT_DECAY = 1 / 3, (256, 1024), 0.05
_HIDDEN_ITEMS, _HIDDEN_SHARES = 10, (0.25, 0.4)  # a short history must hide more to have something to predict
_RATE_FOR_ONE_ROW, _RATES = 2.4, (0.005, 0.015)  # falls with the root of the rows, as an epoch holds more steps
_DECAY_FOR_ONE_ITEM, _DECAYS = 8, (0.1, 0.4)  # short histories overfit sooner
_STEPS_IN_AN_EPOCH, _BATCH_SIZES = 24, (16, 512)
_EPOCHS, _PATIENCE = 60, 6
# With this few users, validation is noisy enough to favour a barely trained model by chance. So it chooses late.
_FEW_USERS, _LATE_EPOCH = 5000, 20


@dataclass(frozen=True)
class Settings:
    social: ClassVar[bool] = True

    # "hidden_links" computes base vectors from histories and friends, and adds the likelihood of hidden links to the
    # generators' losses. "paper" looks base vectors up by id and trains on the games alone (equations 8, 9, 14, 15).
    objective: str = setting("hidden_links", choices=("hidden_links", "paper"))
    # The length of user and item vectors.
    width: int = auto(int, at_least=1, search=[32, 64, 128, 256], memory=True)
    # With "hidden_links": how many of the most popular items, and of the most trusted users, have a vector.
    vectors: int = auto(int, at_least=1, memory=True)
    social_vectors: int = auto(int, at_least=1)
    # With "hidden_links": how many items beyond the most popular a step scores.
    draws: int = auto(int, at_least=1)
    # Without the mappings, both spaces use the base vector itself.
    mapping: bool = setting(True)
    # Without the social game there is no social generator or discriminator. Friends still inform the item generator.
    social_game: bool = setting(True)
    # With "paper": whether each discriminator scores with its generator's vectors, or has its own.
    shared_tables: bool = setting(False)
    # With "hidden_links": the share of the trust links that is hidden, for the social generator to predict. At 0, it
    # predicts the links that it is shown, and has no term for who trusts the user.
    hidden_trust: float = setting(0.15, at_least=0, below=1)
    # With "hidden_links": whether the item generator has its direct terms from item to item.
    item_paths: bool = setting(True)
    # With "hidden_links": whether validation may add recency and trend. Auto is true where the split goes by time.
    recency: bool = auto(bool)

    # The number of candidates that a generator proposes.
    k: int = setting(15, at_least=1)
    # How the discriminators' positives and negatives are drawn.
    sampling: str = setting("popularity", choices=("popularity", "uniform"))
    # The weight of the games in the generators' loss. 0 leaves the discriminators out.
    adversarial_weight: float = setting(0.1, at_least=0)
    # The weight of the social generator's loss beside the item generator's.
    social_weight: float = setting(0.1, above=0)
    # With "hidden_links": the share of a history that is hidden.
    hidden_share: float = auto(float, above=0, below=1, search=(0.15, 0.5))
    # With "hidden_links": how much a rating changes an item's weight.
    rating_weight: float = setting(0.2, at_least=0, at_most=1)

    learning_rate: float = auto(float, above=0, search=(2e-3, 2e-2))
    # Weight decay, as the rate at which the weights shrink in an epoch.
    decay: float = auto(float, at_least=0, search=(0.05, 0.6))
    # With "paper", in place of the decay: the weight of the L2 penalty.
    l2: float = setting(0.0, at_least=0)
    dropout: float = setting(0.4, at_least=0, below=1, search=(0.1, 0.7))
    # Scoring uses a moving average of the weights, which keeps this share of itself each epoch.
    averaging: float = setting(0.9, at_least=0, below=1)
    # The precision of the large matrix products in training. Weights and scores are always float32.
    dtype: str = setting("float32", choices=("float32", "bfloat16"))

    @property
    def corrected_by_default(self) -> bool:
        return self.objective != "paper"


def sized(settings: Settings, data: TrainingData) -> Settings:
    shape, degrees = data.shape, np.sort(data.positives.sum(0))[::-1]
    settings = filled(
        settings, social_vectors=settings.vectors or _with_vectors(data.trust.sum(0)), vectors=_with_vectors(degrees)
    )
    is_flat = bool(degrees[:HEAD].sum() < _FLAT_SHARE * degrees[: settings.vectors].sum())
    return filled(
        settings,
        recency=data.is_ordered,
        width=_WIDTHS[1] if is_flat else _power_of_two(_clip(shape.mean_history, _WIDTHS)),
        draws=_DRAWS[is_flat],
        hidden_share=_clip(_HIDDEN_ITEMS / shape.mean_history, _HIDDEN_SHARES),
        learning_rate=_clip(_RATE_FOR_ONE_ROW / math.sqrt(shape.interactions), _RATES),
        decay=_FLAT_DECAY if is_flat else _clip(_DECAY_FOR_ONE_ITEM / shape.mean_history, _DECAYS),
    )


def schedule(settings: Settings, shape: Shape) -> Schedule:
    batch_size = _power_of_two(_clip(shape.users / _STEPS_IN_AN_EPOCH, _BATCH_SIZES))
    patience, warm_up = (_LATE_EPOCH + 1, _LATE_EPOCH) if shape.users < _FEW_USERS else (_PATIENCE, 0)
    return Schedule(_EPOCHS, batch_size, patience, warm_up, settings.averaging)


def _with_vectors(degrees: np.ndarray) -> int:
    return max(int(np.sum(degrees >= _FEWEST_LINKS)), _FEWEST_VECTORS)


def _clip(value: float, bounds: tuple[float, float]) -> float:
    return min(max(value, bounds[0]), bounds[1])


def _power_of_two(near: float) -> int:
    return 2 ** round(math.log2(near))
