"""MBSGAN. The preset names a data set, and NAME_paper follows the paper's equations and its Table 2.

python -m launch.main --config=configs/mbsgan.py:filmtrust
"""

from ml_collections import ConfigDict

from common.config import preset_config
from common.data.settings import NAMES
from mbsgan_jax.model import Settings

# Table 2 of the paper: k, the L2 weight, the batch size, the learning rate and the epochs (for Epinions, Ciao's).
_TABLE_2 = {
    "filmtrust_paper": (15, 1e-6, 512, 5e-5, 30),
    "douban_paper": (15, 1e-7, 512, 5e-5, 30),
    "ciao_paper": (20, 2e-5, 1024, 5e-4, 40),
    "epinions_paper": (20, 2e-5, 1024, 5e-4, 40),
}
PRESETS = (*NAMES, *_TABLE_2)


def get_config(preset: str) -> ConfigDict:
    if preset not in _TABLE_2:
        return preset_config(preset, PRESETS, "mbsgan", Settings())
    k, l2, batch_size, learning_rate, epochs = _TABLE_2[preset]
    config = preset_config(preset, PRESETS, "mbsgan", paper_settings(k, l2, learning_rate))
    config.train.batch_size, config.train.epochs, config.train.patience = batch_size, epochs, epochs
    return config


def paper_settings(k: int, l2: float, learning_rate: float) -> Settings:
    """The paper's equations, with none of the default's additions."""
    return Settings(
        objective="paper",
        width=32,
        k=k,
        adversarial_weight=1.0,
        social_weight=1.0,
        learning_rate=learning_rate,
        l2=l2,
        dropout=0.0,
        averaging=0.0,
    )
