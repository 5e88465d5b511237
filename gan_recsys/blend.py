"""The blend: FMGAN or MBSGAN, at its default settings, mixed with EASE."""

from dataclasses import dataclass

from common.baselines import ease
from common.baselines.blend import blend
from common.settings import setting
from common.training.model import Model, Shape
from fmgan_jax import model as fmgan
from mbsgan_jax import model as mbsgan

_PARTNERS = {"fmgan": fmgan, "mbsgan": mbsgan}


@dataclass(frozen=True)
class Settings(ease.Settings):
    # The model that EASE is mixed with. The other settings are EASE's.
    partner: str = setting("fmgan", choices=tuple(_PARTNERS))

    @property
    def social(self) -> bool:
        return self.partner == "mbsgan"


def build(settings: Settings, shape: Shape) -> Model:
    partner = _PARTNERS[settings.partner]
    return blend(partner.build(partner.Settings(), shape), ease.build(settings, shape))
