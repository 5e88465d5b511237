"""MBSGAN's settings, and the rule that sizes those left at 0."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

from common.settings import setting
from common.training.model import Shape


@dataclass(frozen=True)
class Settings:
    social: ClassVar[bool] = True

    # "hidden_links" computes base vectors from histories and friends, and adds the likelihood of hidden links to the
    # generators' losses. "paper" looks base vectors up by id and trains on the games alone (equations 8, 9, 14, 15).
    objective: str = setting("hidden_links", choices=("hidden_links", "paper"))
    # The length of user and item vectors; 0 sizes it from the data.
    width: int = setting(0, at_least=0, search=[32, 64, 128, 256])
    # How many of the most popular items, and of the most trusted users, have a vector; 0 sizes it from the data.
    vectors: int = setting(0, at_least=0)
    # Without the mappings, both spaces use the base vector itself.
    mapping: bool = setting(True)
    # Without the social game there is no social generator or discriminator. Friends still inform the item generator.
    social_game: bool = setting(True)
    # With "hidden_links": whether the item generator has its direct terms from item to item.
    item_paths: bool = setting(True)

    # The number of candidates that a generator proposes.
    k: int = setting(15, at_least=1)
    # How the discriminators' positives and negatives are drawn.
    sampling: str = setting("popularity", choices=("popularity", "uniform"))
    # The weight of the games in the generators' loss. 0 leaves the discriminators out.
    adversarial_weight: float = setting(0.1, at_least=0)
    # The weight of the social generator's loss beside the item generator's.
    social_weight: float = setting(0.1, above=0)
    # With "hidden_links": the share of a history that is hidden; 0 sizes it from the data.
    hidden_share: float = setting(0.0, at_least=0, below=1, search=(0.15, 0.5))
    # With "hidden_links": how much a rating changes an item's weight.
    rating_weight: float = setting(0.2, at_least=0, at_most=1)

    # 0 sizes it from the data.
    learning_rate: float = setting(0.0, at_least=0, search=(2e-3, 2e-2))
    # Weight decay, as the rate at which the weights shrink in an epoch; 0 sizes it from the data.
    decay: float = setting(0.0, at_least=0, search=(0.05, 0.6))
    # With "paper", in place of the decay: the weight of the L2 penalty.
    l2: float = setting(0.0, at_least=0)
    dropout: float = setting(0.4, at_least=0, below=1, search=(0.1, 0.7))
    # Scoring uses a moving average of the weights, which keeps this share of itself each epoch.
    averaging: float = setting(0.9, at_least=0, below=1)
    # The precision of the large matrix products in training. Weights and scores are always float32.
    dtype: str = setting("float32", choices=("float32", "bfloat16"))

    @property
    def paper(self) -> bool:
        return self.objective == "paper"


class Schedule(NamedTuple):
    epochs: int
    batch_size: int
    patience: int
    warm_up: int


def schedule(shape: Shape) -> Schedule:
    """Few users get small batches, so that an epoch has enough steps.

    Their validation is noisy enough to favour a barely trained model by chance, so it chooses late and waits long.
    """
    patience, warm_up = (21, 20) if shape.users < 5000 else (6, 0)
    return Schedule(60, _power_of_two(shape.users / 24, 16, 512), patience, warm_up)


def sized(settings: Settings, shape: Shape, links: int) -> Settings:
    """The settings for a space with this many links, with every 0 that stands for "from the data" filled in.

    Long histories can train longer vectors, with less hidden and under less decay.
    """
    history = shape.interactions / shape.users
    everything = max(shape.users, shape.items)
    return replace(
        settings,
        width=settings.width or _power_of_two(history, 32, 128),
        vectors=settings.vectors or (everything if settings.paper else max(4096, links // 64)),
        hidden_share=settings.hidden_share or min(0.4, max(0.25, 10 / history)),
        learning_rate=settings.learning_rate or min(0.015, max(0.005, 2.4 / math.sqrt(shape.interactions))),
        decay=settings.decay or min(0.4, max(0.1, 8 / history)),
    )


def _power_of_two(near: float, least: int, most: int) -> int:
    return 2 ** round(math.log2(min(max(near, least), most)))
