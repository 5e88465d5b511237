"""FMGAN. The preset names a data set, and NAME_paper follows the paper's equations and its Table 2.

python -m launch.main --config=configs/fmgan.py:ml1m
"""

from dataclasses import replace

from ml_collections import ConfigDict

from common.config import preset_config
from common.data.settings import NAMES
from fmgan_jax import paper
from fmgan_jax.model import Settings

# Table 2 of the paper: the hidden width, the learning rate and the batch size.
_TABLE_2 = {
    "ml100k_paper": (1983, 1e-4, 64),
    "ml1m_paper": (4418, 3e-4, 128),
    "cfgan_ml100k_paper": (1983, 1e-4, 64),
    "cfgan_ciao_paper": (1616, 7e-5, 64),
}
# Where validation rows favour a wider generator than the one sized from the data: model, then train settings.
_TUNED = {
    "ml1m": (
        Settings(
            hidden=512,
            learning_rate=6e-3,
            decay=0.08,
            dropout=0.5,
            adversarial_weight=0.1,
            rating_weight=0.3,
            averaging=0.92,
        ),
        {"epochs": 56, "final_share": 0.35},
    ),
    "cfgan_ciao": (
        Settings(hidden=512, learning_rate=4e-3, decay=0.15, dropout=0.5, hidden_share=0.5),
        {"final_share": 0.75},  # with 20 ratings a user, the validation rows are worth a long finish
    ),
}
PRESETS = (*NAMES, *_TABLE_2)


def get_config(preset: str) -> ConfigDict:
    if preset not in _TABLE_2:
        settings, training = _TUNED.get(preset, (Settings(), {}))
        config = preset_config(preset, PRESETS, "fmgan", settings)
        config.train.update(training)
        return config
    hidden, learning_rate, batch_size = _TABLE_2[preset]
    config = preset_config(preset, PRESETS, "fmgan", paper_settings(hidden, learning_rate))
    config.train.batch_size = batch_size
    return config


def paper_settings(hidden: int, learning_rate: float) -> Settings:
    """The paper's equations, with none of the default's additions."""
    settings = Settings(hidden=hidden, discriminator_hidden=hidden, learning_rate=learning_rate, **paper.SETTINGS)
    return replace(settings, adversarial_weight=1.0, reconstruction_weight=0.3, averaging=0.0)
