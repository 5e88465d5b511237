"""FMGAN. The preset names a data set, and NAME_paper follows the paper to the letter.

python -m launch.main --config=configs/fmgan.py:ml1m
"""

from ml_collections import ConfigDict

from common.config import preset_config
from fmgan_jax.model import Settings

# Table 2 of the paper: the hidden width, the learning rate and the batch size.
_TABLE_2 = {
    "ml100k_paper": (1983, 1e-4, 64),
    "ml1m_paper": (4418, 3e-4, 128),
    "cfgan_ml100k_paper": (1983, 1e-4, 64),
    "cfgan_ciao_paper": (1616, 7e-5, 64),
}
_DATA_SETS = (
    "demo",
    "custom",
    "ml100k",
    "ml1m",
    "cfgan_ml100k",
    "cfgan_ciao",
    "filmtrust",
    "douban",
    "ciao",
    "epinions",
)
PRESETS = (*_DATA_SETS, *_TABLE_2)


def get_config(preset: str) -> ConfigDict:
    if preset == "cfgan_ciao":
        # With 20 ratings a user, the generator needs more regularisation, and the validation rows are worth more.
        settings = Settings(hidden=512, learning_rate=4e-3, decay=0.15, dropout=0.5, hidden_share=0.5)
        config = preset_config(preset, PRESETS, "fmgan", settings)
        config.train.final_share = 0.75
        return config
    if preset not in _TABLE_2:
        return preset_config(preset, PRESETS, "fmgan", Settings())
    hidden, learning_rate, batch_size = _TABLE_2[preset]
    config = preset_config(preset, PRESETS, "fmgan", paper_settings(hidden, learning_rate))
    config.data.min_rating = 3.0
    config.train.batch_size = batch_size
    return config


def paper_settings(hidden: int, learning_rate: float) -> Settings:
    """The paper's equations, with none of the default's additions."""
    return Settings(
        objective="paper",
        user_embedding="id",
        filter_span="joint",
        filter_start="random",
        hidden=hidden,
        discriminator_hidden=hidden,
        adversarial_weight=1.0,
        reconstruction_weight=0.3,
        rating_weight=0.0,
        learning_rate=learning_rate,
        decay=0.0,
        dropout=0.0,
        averaging=0.0,
    )
