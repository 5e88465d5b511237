"""MBSGAN: which recipe the settings ask for."""

from common.data.dataset import Shape
from common.model.records import Model
from mbsgan_jax import hidden_links, paper
from mbsgan_jax.settings import Settings, sized

__all__ = ["Settings", "build", "sized", "variant"]

_RECIPES = {"hidden_links": hidden_links.build, "paper": paper.build}


def variant(settings: Settings, shape: Shape) -> list[str]:
    if settings.objective != "paper":
        return ["our recipe"]
    return ["our reconstruction of the paper", *(["shared tables"] if settings.shared_tables else [])]


def build(settings: Settings, shape: Shape) -> Model:
    return _RECIPES[settings.objective](settings, shape)
