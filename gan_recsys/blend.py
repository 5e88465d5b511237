"""The blend: FMGAN or MBSGAN mixed with EASE."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from common.baselines import ease
from common.baselines.blend import blend
from common.data.dataset import Shape, TrainingData
from common.model.records import Model
from common.settings import AUTO, parse, setting
from fmgan_jax import model as fmgan
from mbsgan_jax import model as mbsgan

_PARTNERS = {"fmgan": fmgan, "mbsgan": mbsgan}


@dataclass(frozen=True)
class Settings(ease.Settings):
    # The model that EASE is mixed with, and changes to its defaults, as in "hidden=512;dropout=0.5".
    partner: str = setting("fmgan", choices=tuple(_PARTNERS))
    partner_settings: str = setting("")

    @property
    def social(self) -> bool:
        return self.partner == "mbsgan"


def sized(settings: Settings, data: TrainingData) -> ease.Settings:
    """All of the partner's settings are spelt out, so that a stored run depends on none of its defaults."""
    own = asdict(_PARTNERS[settings.partner].sized(_partner_settings(settings), data))
    own = {key: AUTO if value is None else value for key, value in own.items()}
    own |= {"recency": False} if "recency" in own else {}  # validation makes one choice, which here is EASE's share
    return ease.sized(replace(settings, partner_settings=";".join(f"{key}={own[key]}" for key in own)), data)


def variant(settings: Settings, shape: Shape) -> str:
    return ", ".join(filter(None, ("a blend with EASE", ease.variant(settings, shape))))


def build(settings: Settings, shape: Shape) -> Model:
    return blend(_PARTNERS[settings.partner].build(_partner_settings(settings), shape), ease.build(settings, shape))


def _partner_settings(settings: Settings) -> Any:
    parts = (part.partition("=") for part in settings.partner_settings.split(";") if part)
    return parse(_PARTNERS[settings.partner].Settings, {key: value for key, _, value in parts}, "the partner's ")
