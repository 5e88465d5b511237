"""A name means its method, and whatever departs from it has a label."""

import planted
import pytest

from common.data.loading import load_dataset
from gan_recsys import models
from gan_recsys.configuration import load_config, model_config
from gan_recsys.mixtures import MIXTURES
from gan_recsys.studies.comparing import _config_of

PUBLISHED = {"popularity_power": 0, "social_share": 1, "hard_share": 1, "likelihood_weight": 0, "rating_weight": 0}


@pytest.fixture(scope="module")
def dataset():
    data = model_config("itempop", "custom").data
    return load_dataset(data, social=True, ratings=planted.ratings(), trust=planted.trust())


def variant(entry, dataset, preset="filmtrust"):
    config = models.resolve(_config_of(entry, preset, {}), dataset)[0]
    return models.variant(config, dataset.shape)


@pytest.mark.parametrize("name", [name for name in models.MODELS if name not in ("fmgan", "mbsgan")])
def test_a_baseline_has_its_published_loss_by_default(name):
    settings = vars(model_config(name, "custom").model)
    assert settings == settings | {key: value for key, value in PUBLISHED.items() if key in settings}


@pytest.mark.parametrize("name", MIXTURES)
def test_a_mixture_has_a_label_that_its_method_lacks(name, dataset):
    method = name.partition("+")[0]
    assert _config_of(name, "custom", {}).model_name == method
    assert len(variant(name, dataset)) > len(variant(method, dataset))


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ("sbpr", ""),
        ("sbpr:model.social_share=0.5", "SBPR + BPR"),
        ("gcgan:model.max_items=9", "an adaptation, capped at 9 items"),
        ("fmgan", "our recipe"),
        ("fmgan:model.correction=false", "our recipe, generator alone"),
        ("fmgan:model.objective=paper", "the paper's loss with our additions"),
        ("mbsgan_paper", "our reconstruction of the paper"),
        ("blend:model.correction=false", "mbsgan, our recipe, generator alone"),
        ("ease:model.correction=true", "with our discriminator"),
    ],
)
def test_labels(entry, expected, dataset):
    assert variant(entry, dataset) == expected


@pytest.mark.parametrize("preset", ["ml100k", "ml1m", "cfgan_ml100k", "cfgan_ciao"])
def test_the_papers_row_in_a_comparison_is_its_preset(preset, dataset):
    row, own = _config_of("fmgan_paper", preset, {}), load_config(f"configs/fmgan.py:{preset}_paper")
    assert row == own and own.data == model_config("itempop", preset).data
    assert variant("fmgan_paper", dataset, preset=preset) == "paper"


def test_no_model_enters_a_comparison_with_settings_for_its_data_set():
    assert _config_of("fmgan", "ml1m", {}).model == model_config("fmgan", "custom").model


def test_the_papers_filter_runs_along_the_ids(dataset):
    assert list(dataset.items[dataset.final_data().id_order]) == [f"i{item}" for item in range(planted.ITEMS)]
