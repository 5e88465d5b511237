"""FMGAN: which recipe the settings ask for."""

from dataclasses import replace

from common.data.dataset import Shape, TrainingData
from common.model.records import Model
from common.settings import filled
from fmgan_jax import hidden_items, many_items, next_items, paper, whole_history
from fmgan_jax.settings import Settings, is_pooled, sized_for_sets

__all__ = ["Settings", "build", "sized", "variant"]


def sized(settings: Settings, data: TrainingData) -> Settings:
    settings = filled(settings, objective="next_items" if data.is_ordered else "hidden_items")
    return next_items.sized(settings, data) if settings.objective == "next_items" else sized_for_sets(settings, data)


def variant(settings: Settings, shape: Shape) -> list[str]:
    if settings.objective != "paper":
        return ["our recipe"]
    return ["paper"] if has_no_additions(settings) else ["the paper's loss with our additions"]


def build(settings: Settings, shape: Shape) -> Model:
    if settings.objective == "next_items":
        return next_items.build(settings, shape)
    if settings.objective == "hidden_items":
        return (many_items if is_pooled(settings, shape) else hidden_items).build(settings, shape)
    return (paper if has_no_additions(settings) else whole_history).build(settings, shape)


def has_no_additions(settings: Settings) -> bool:
    return settings == replace(settings, **paper.SETTINGS)
