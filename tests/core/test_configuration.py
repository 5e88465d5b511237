import ast

import pytest
from manual import ROOT

from common.data.loading import load_dataset
from common.data.settings import NAMES, DataSettings
from common.errors import InputError
from gan_recsys import models
from gan_recsys.configuration import load_config, model_config, parse_config


@pytest.mark.parametrize(
    ("spec", "overrides", "message"),
    [
        ("configs/fmgan.py:ml1n", {}, "Did you mean 'ml1m'"),
        ("configs/fmgan.py", {}, "Choose from: .*ml1m"),
        ("configs/fmgun.py:demo", {}, "Did you mean 'configs/fmgan.py'"),
        ("configs/fmgan.py:demo", {"train.epoch": "3"}, "Did you mean 'train.epochs'"),
        ("configs/fmgan.py:demo", {"trian.epochs": "3"}, "Did you mean 'train.epochs'"),
        ("configs/fmgan.py:demo", {"train.epochs": "-1"}, "at least 1"),
        ("configs/fmgan.py:demo", {"train.epochs": "2.5"}, "whole number"),
        ("configs/fmgan.py:demo", {"data.test_fraction": "1"}, "below 1"),
        ("configs/fmgan.py:demo", {"data.test_fraction": "nan"}, "finite"),
        ("configs/fmgan.py:demo", {"model.filter": "maybe"}, "true or false"),
        ("configs/fmgan.py:demo", {"model.condition": "none"}, "Choose from: history"),
        ("configs/fmgan.py:demo", {"model.name": "ease"}, "configs/baselines.py"),
        ("configs/baselines.py:demo", {"model.name": "itempap"}, "Did you mean 'itempop'"),
    ],
)
def test_mistakes_are_named(spec, overrides, message):
    with pytest.raises(InputError, match=message):
        load_config(spec, overrides)


def test_overrides_take_the_type_of_the_setting():
    config = load_config("configs/fmgan.py:custom", {"data.test_fraction": "0.5", "model.filter": "False", "seed": "3"})
    assert (config.data.test_fraction, config.model.filter, config.seed) == (0.5, False, 3)


def test_a_config_is_found_from_any_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert load_config("configs/fmgan.py:ml1m_paper").model.hidden == 4418


def test_a_folder_on_the_way_may_have_py_in_its_name(tmp_path):
    (folder := tmp_path / ".pyenv").mkdir()
    (folder / "fmgan.py").write_bytes((ROOT / "configs" / "fmgan.py").read_bytes())
    assert load_config(f"{folder / 'fmgan.py'}:demo") == load_config("configs/fmgan.py:demo")


@pytest.mark.parametrize("model", list(models.MODELS))
def test_every_preset_loads_and_survives_json(model):
    for preset in NAMES:
        config = model_config(model, preset)
        assert parse_config(config.as_json()) == config
        assert config.data.test_share == {"custom": 0, "ciao_future": 0.1}.get(preset, 0.2)


@pytest.mark.parametrize(
    ("model", "name"), [("mbsgan", "decay"), ("ease", "l2"), ("ials", "alpha"), ("cfgan", "zr_weight")]
)
def test_zero_is_zero_where_it_can_be_a_real_value(model, name):
    dataset = load_dataset(DataSettings(), social=True)

    def resolved(value):
        return getattr(models.resolve(model_config(model, "demo", {f"model.{name}": value}), dataset)[0].model, name)

    assert resolved("0") == 0 and resolved("auto") > 0


def test_zero_still_means_auto_where_it_cannot():
    assert load_config("configs/fmgan.py:demo", {"train.epochs": 0, "model.hidden": 0}) == load_config(
        "configs/fmgan.py:demo"
    )


# A package may import only those in earlier groups.
LAYERS = [
    {"common.errors"},
    {"common.settings", "common.files"},
    {"common.data"},
    {"common.model"},
    {"common.correction"},
    {"common.evaluation"},
    {"common.training"},
    {"common.config"},
    {"common.baselines", "fmgan_jax", "mbsgan_jax"},
    {"configs"},
    {"gan_recsys"},
    {"launch"},
]


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_run_one_way():
    levels = {name: level for level, names in enumerate(LAYERS) for name in names}

    def package(module):
        return next((name for name in levels if f"{module}.".startswith(f"{name}.")), None)

    for path in (path for top in {name.partition(".")[0] for name in levels} for path in (ROOT / top).rglob("*.py")):
        importer = package(".".join(path.relative_to(ROOT).with_suffix("").parts))
        for module in imports_of(path):
            imported = package(module)
            assert imported in (None, importer) or levels[imported] < levels[importer], f"{path} imports {module}"
            assert importer != "common.data" or module.partition(".")[0] not in ("jax", "flax", "optax")
