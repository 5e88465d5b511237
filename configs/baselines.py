"""The baselines, chosen by `model.name`. The other `model` settings are then that baseline's own.

The name may also be the path of a model's file.

python -m launch.main --config=configs/baselines.py:ml1m --config.model.name=ease
"""

from ml_collections import ConfigDict

from common.config import preset_config
from common.data.named import NAMED_SETS
from common.data.settings import NAMES


def get_config(preset: str, model: str = "itempop") -> ConfigDict:
    config = preset_config(preset, NAMES, model)
    if model == "blend" and preset in NAMED_SETS and "trust" in NAMED_SETS[preset].files:
        config.model.partner = "mbsgan"
    return config
