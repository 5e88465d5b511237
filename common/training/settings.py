"""The `train` section of a config."""

from dataclasses import dataclass, replace

from common.model.records import Model
from common.settings import auto, filled, setting

_VALIDATIONS = 20  # in a run: enough to find the best epoch, at about a tenth of the time


@dataclass(frozen=True)
class TrainSettings:
    # The most epochs to train with validation. Here and in the next two, auto leaves it to the model.
    epochs: int = auto(int, at_least=1)
    # Examples in a step, over all devices.
    batch_size: int = auto(int, at_least=1)
    # Stop after this many epochs without a better validation NDCG@20.
    patience: int = auto(int, at_least=1)
    # Epochs between validations. Auto gives about twenty validations in the model's own number of epochs.
    validate_every: int = auto(int, at_least=1)
    # Early stopping watches a fixed sample of this many users. The reported figures cover all users.
    validation_users: int = setting(4096, at_least=1)
    # From the best epoch, training goes on with the validation rows added, for this share of the epochs it took.
    final_share: float = auto(float, above=0)
    # Under `model.correction`: the most rounds in which the generator learns from the discriminator.
    rounds: int = setting(0, at_least=0)
    # The least time between checkpoints, which are written at the end of an epoch.
    checkpoint_seconds: float = setting(15.0, at_least=0)


def scheduled(settings: TrainSettings, model: Model) -> TrainSettings:
    """The settings with the model's own schedule in place of each auto. A closed-form model has no epochs."""
    epochs, batch_size, patience, *_ = model.schedule
    every = max(round(epochs / _VALIDATIONS), 1)
    settings = filled(settings, epochs=epochs, batch_size=batch_size, patience=patience, validate_every=every)
    settings = filled(settings, final_share=model.schedule.final_share)
    return settings if model.learning.updates else replace(settings, epochs=0)
