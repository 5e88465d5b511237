"""The blend: FMGAN or MBSGAN with the correction, under settings for the part of its evidence that is EASE."""

from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar

from common.data.dataset import Shape, TrainingData
from common.model.records import DirectLinks, Model
from common.model.ridge import usual_l2
from common.settings import AUTO, auto, filled, parse, setting
from fmgan_jax import model as fmgan
from mbsgan_jax import model as mbsgan

_PARTNERS = {"fmgan": fmgan, "mbsgan": mbsgan}


@dataclass(frozen=True)
class Settings:
    corrected_by_default: ClassVar[bool] = True

    # EASE's ridge penalty λ. Auto goes by the mean length of a history.
    l2: float = auto(float, at_least=0, search=(3.0, 10_000.0))
    # How many of the most popular items EASE links.
    max_size: int = setting(DirectLinks().items, at_least=1, memory=True)
    # The generator's model, and changes to its defaults, as in "hidden=512;dropout=0.5".
    partner: str = setting("fmgan", choices=tuple(_PARTNERS))
    partner_settings: str = setting("")

    @property
    def social(self) -> bool:
        return self.partner == "mbsgan"


def sized(settings: Settings, data: TrainingData) -> Settings:
    """All of the partner's settings are spelt out, so that a stored run depends on none of its defaults."""
    own = asdict(_PARTNERS[settings.partner].sized(_partner_settings(settings), data))
    spelt = ";".join(f"{key}={AUTO if value is None else value}" for key, value in own.items())
    return filled(replace(settings, partner_settings=spelt), l2=usual_l2(data.shape))


def variant(settings: Settings, shape: Shape) -> list[str]:
    return [settings.partner, *_PARTNERS[settings.partner].variant(_partner_settings(settings), shape)]


def build(settings: Settings, shape: Shape) -> Model:
    partner = _PARTNERS[settings.partner].build(_partner_settings(settings), shape)
    return partner._replace(direct_links=DirectLinks(settings.max_size, settings.l2))


def _partner_settings(settings: Settings) -> Any:
    parts = (part.partition("=") for part in settings.partner_settings.split(";") if part)
    return parse(_PARTNERS[settings.partner].Settings, {key: value for key, _, value in parts}, "the partner's ")
