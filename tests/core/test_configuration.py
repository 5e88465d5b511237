import ast

import pytest
from manual import ROOT

from common.data.settings import NAMES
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
        ("configs/fmgan.py:demo", {"train.epochs": "-1"}, "at least 0"),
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
    assert load_config("configs/fmgan.py:ml1m_paper").data.min_rating == 3


def test_a_folder_on_the_way_may_have_py_in_its_name(tmp_path):
    (folder := tmp_path / ".pyenv").mkdir()
    (folder / "fmgan.py").write_bytes((ROOT / "configs" / "fmgan.py").read_bytes())
    assert load_config(f"{folder / 'fmgan.py'}:demo") == load_config("configs/fmgan.py:demo")


@pytest.mark.parametrize("model", list(models.MODELS))
def test_every_preset_loads_and_survives_json(model):
    for preset in NAMES:
        config = model_config(model, preset)
        assert parse_config(config.as_json()) == config
        assert config.data.test_fraction == (0 if preset == "custom" else 0.2)


def test_imports_run_one_way():
    levels = {
        "launch": 4,
        "configs": 4,
        "gan_recsys": 3,
        "fmgan_jax": 2,
        "mbsgan_jax": 2,
        "common.baselines": 2,
        "common": 1,
    }

    def package(module):
        return next((name for name in levels if f"{module}.".startswith(f"{name}.")), None)

    for path in (path for name in levels for path in (ROOT / name).rglob("*.py")):
        importer = package(".".join(path.relative_to(ROOT).parts))
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom) and (imported := package(node.module)):
                assert imported == importer or levels[imported] < levels[importer], f"{path} imports {node.module}"
