"""The `train` section of a config."""

from dataclasses import dataclass

from common.settings import setting


@dataclass(frozen=True)
class TrainSettings:
    # The most epochs to train with validation. 0 leaves it to the model.
    epochs: int = setting(0, at_least=0)
    # Examples in a step, over all devices. 0 leaves it to the model.
    batch_size: int = setting(0, at_least=0)
    # Stop after this many epochs without a better validation NDCG@20. 0 leaves it to the model.
    patience: int = setting(0, at_least=0)
    # Epochs between validations. 0 gives about twenty validations in the model's own number of epochs.
    validate_every: int = setting(0, at_least=0)
    # Early stopping watches a fixed sample of this many users. The reported figures cover all users.
    validation_users: int = setting(4096, at_least=1)
    # From the best epoch, training goes on with the validation rows added, for this share of the epochs it took.
    final_share: float = setting(0.25, above=0)
    # The least time between checkpoints, which are written at the end of an epoch.
    checkpoint_seconds: float = setting(15.0, at_least=0)
