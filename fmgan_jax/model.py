"""FMGAN: which recipe the settings ask for."""

from dataclasses import replace

from common.data.dataset import Shape
from common.model.records import Model
from fmgan_jax import hidden_items, paper, whole_history
from fmgan_jax.settings import Settings, sized

__all__ = ["Settings", "build", "sized"]


def build(settings: Settings, shape: Shape) -> Model:
    if settings.objective == "hidden_items":
        return hidden_items.build(settings, shape)
    return (paper if has_no_additions(settings) else whole_history).build(settings, shape)


def has_no_additions(settings: Settings) -> bool:
    return settings == replace(settings, **paper.SETTINGS)
