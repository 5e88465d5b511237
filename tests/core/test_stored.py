"""Run folders that a release wrote, on generated data. They must keep giving their lists: never write them again."""

import json
import shutil
import tarfile

import pandas as pd
import pytest
from manual import ROOT

import gan_recsys
from gan_recsys.configuration import load_config

pytestmark = pytest.mark.xdist_group("stored")

# Commit 199a0dd wrote each folder in this archive, and beside it what that run answered to the REQUESTS.
ARCHIVE = ROOT / "tests" / "stored" / "format-1" / "all-models.tar.xz"
REQUESTS = {
    "lists": lambda model: model.recommend(top_n=3),
    "visitor": lambda model: model.recommend(history=pd.DataFrame({"user": "visitor", "item": ["1", "2"]}), top_n=3),
    "friends": lambda model: model.suggest_friends(top_n=2),
    "ratings": lambda model: model.predict_ratings(pd.DataFrame({"user": ["0", "5"], "item": ["1", "2"]})),
}
with tarfile.open(ARCHIVE) as archive:
    RUNS = [name.removesuffix(".json") for name in archive.getnames() if name.endswith(".json") and "/" not in name]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("format-1")
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder, filter="data")
    return folder


def test_the_archive_has_every_model_and_both_papers():
    assert len([name for name in RUNS if "-" not in name]) == 17 + 2


@pytest.mark.parametrize("name", RUNS)
def test_every_model_of_format_1_gives_its_answers(name, stored, tmp_path):
    model = gan_recsys.load(stored / name)
    model.save(tmp_path / "format-2")
    again = gan_recsys.load(tmp_path / "format-2")
    assert again.metrics == model.metrics and len(again.curves) == len(model.curves)
    for request, expected in json.loads((stored / f"{name}.json").read_bytes()).items():
        for loaded in (model, again):
            pd.testing.assert_frame_equal(
                REQUESTS[request](loaded), pd.DataFrame(expected), check_dtype=False, atol=1e-4
            )


def test_a_folder_of_format_1_is_never_changed_and_needs_no_training_json(stored, tmp_path):
    folder = shutil.copytree(stored / "ease", tmp_path / "run")
    (folder / "model" / "training.json").unlink()
    model = gan_recsys.load(folder)
    model.save(folder)
    with pytest.raises(gan_recsys.InputError, match="other code"):
        gan_recsys.fit(model="ease", preset="demo", workdir=folder)
    assert len(model.recommend()) and json.loads((folder / "run.json").read_bytes())["format"] == 1


def test_a_tuned_config_of_format_1_keeps_its_meaning(stored):
    assert "'model.l2': 0.0" in (stored / "best.py").read_text()
    assert gan_recsys.fit(model=load_config(str(stored / "best.py"))).run.config.model.l2 > 100
    with pytest.raises(gan_recsys.InputError, match="tuned on another split"):
        gan_recsys.fit(model=load_config(str(stored / "best.py"), {"data.split_seed": 1}))


@pytest.mark.parametrize("name", ["format-1/fmgan", "format-1/mbsgan"])
def test_a_released_format_still_opens(name):
    stored = ROOT / "tests" / "stored"
    lists = gan_recsys.load(stored / name).recommend(top_n=2)
    pd.testing.assert_frame_equal(lists, pd.read_csv(stored / f"{name}.csv"), check_dtype=False, atol=1e-4)
