"""Tuning, comparing and reproducing."""

import dataclasses
import math
import sys

import numpy as np
import pandas as pd
import planted
import pytest
from manual import python_blocks, write_example_model

import gan_recsys
from common.data.loading import load_dataset
from common.data.settings import DataSettings
from common.training import code
from common.training.loop import Training
from gan_recsys import InputError, models
from gan_recsys.configuration import load_config, model_config
from gan_recsys.studies import tuning
from gan_recsys.studies.climbing import next_move
from gan_recsys.studies.comparing import _config_of, _usual_entries
from gan_recsys.studies.experiments import PAPERS
from launch import compare, main, recommend, reproduce, tune


@pytest.fixture
def data(tmp_path):
    path = tmp_path / "<b>&ratings.csv"
    planted.ratings().to_csv(path, index=False)
    return [f"--config.data.ratings={path}", "--config.data.test_fraction=0.2", "--config.train.epochs=10"]


def test_tuning_resumes_sees_no_test_rows_and_gives_a_config(data, tmp_path, monkeypatch):
    tried, results, search = [], [], Training.search

    def watched(training, watch):
        assert not len(training._dataset.test)
        results.append(search(training, watch))
        return results[-1]

    build = models.MODELS["example"].build
    flags = ["--config=configs/baselines.py:custom", "--config.model.name=example", "--config.model.factors=4", *data]
    with monkeypatch.context() as patch:
        patch.setattr(Training, "search", watched)
        patch.setattr(models.MODELS["example"], "build", lambda *given: tried.append(given[0]) or build(*given))
        for trials in (2, 3):
            tune.main([*flags, f"--trials={trials}", f"--workdir={tmp_path / 'search'}"])
    assert len(set(tried)) == len(results) == 3 and {settings.factors for settings in tried} == {4}
    best = gan_recsys.fit(model=load_config(str(tmp_path / "search/best.py")))
    assert best.metrics["validation"]["ndcg@20"] in [result["ndcg@20"] for result in results]


@pytest.mark.parametrize(("rise", "is_kept"), [(0.005, True), (0.2, False)])
def test_tuning_keeps_the_default_unless_a_trial_beats_it_by_more_than_noise(rise, is_kept, tmp_path, monkeypatch):
    noise = iter(np.random.default_rng(0).normal(0, 0.2, (3, 100)))

    def search(training, watch):
        own = next(noise)
        training.progress.validation_by_user = own - own.mean() + 0.3 + rise * len(list(tmp_path.glob("*.npy")))
        return {"ndcg@20": training.progress.validation_by_user.mean()}

    monkeypatch.setattr(Training, "search", search)
    config = model_config("ease", "custom")
    dataset = load_dataset(config.data, social=False, ratings=planted.ratings())
    assert (tuning.tune(config, dataset, 3, tmp_path)[0].model == config.model) == is_kept


@pytest.mark.parametrize("peak", [3.0, 40.0, 700.0])
def test_the_first_trials_climb_to_the_best_value_and_then_stop(peak):
    space, start = {"l2": (1.0, 1000.0), "kind": ["a", "b"]}, {"l2": 50.0, "kind": "a"}
    results, point = [], {}
    while point is not None:
        settings = start | point
        results.append((point, (settings["kind"] == "b") - abs(math.log2(settings["l2"] / peak))))
        point = next_move(space, start, results)
    assert max(figure for _, figure in results) >= 0.5 and len(results) <= 14


def test_a_comparison_survives_a_failure_resumes_and_reports(data, tmp_path, monkeypatch, capsys):
    folder = tmp_path / "comparison"
    flags = [*data, "--models=sbpr,itempop,example:model.learning_rate=0.05", "--seeds=0,1", f"--workdir={folder}"]
    with pytest.raises(SystemExit):  # sbpr has no trust file
        compare.main(flags)
    output = capsys.readouterr().out
    assert "Failed: sbpr, seed 0" in output and "The winner on validation rows is example" in output
    results = pd.read_csv(folder / "results.csv", index_col="model")
    runs = [gan_recsys.load(run).metrics["test"]["ndcg@20"] for run in folder.glob("runs/example-*")]
    assert results["ndcg@20"].iloc[0] == pytest.approx(pd.Series(runs).mean())
    assert results["ndcg@20 sd"].iloc[0] == pytest.approx(pd.Series(runs).std())
    assert results.at["itempop", "p against winner"] < 0.001
    assert f"over {results['validation users'].iloc[0]} users" in output and results["users"].min() > 100
    assert results["users, training rows 1-5"].iloc[0] > 0
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;&amp;ratings.csv" in page and page.count('src="data:image/svg') == page.count("src=") == 2
    assert page.count("<table") == 1 and page.index("The winner") < page.index("<img") < page.index("<table")
    assert r"learning\_rate" in (folder / "results.tex").read_text()

    monkeypatch.setattr(Training, "finish", lambda training: pytest.fail("trained again"))
    with pytest.raises(SystemExit):
        compare.main(flags)
    pd.testing.assert_frame_equal(pd.read_csv(folder / "results.csv", index_col="model"), results)
    with pytest.raises(InputError, match="not a comparison"):
        compare.main([*data, f"--workdir={tmp_path}"])


@pytest.mark.parametrize("paper", PAPERS)
def test_every_experiment_has_valid_settings(paper):
    for experiment in PAPERS[paper].values():
        for preset in experiment.presets:
            configs = [_config_of(entry, preset, experiment.data) for entry in experiment.entries]
            assert len(
                {(config.model_name, config.correction, dataclasses.astuple(config.model)) for config in configs}
            ) == len(configs)


@pytest.mark.parametrize(("paper", "experiments"), [("fmgan", "filter,coverage"), ("mbsgan", "models")])
def test_a_quick_reproduction(paper, experiments, tmp_path):
    reproduce.main([f"--paper={paper}", f"--experiments={experiments}", "--quick", f"--workdir={tmp_path}"])
    for name in experiments.split(","):
        results = pd.read_csv(tmp_path / paper / f"{name}-quick/results.csv")
        assert len(results) == 2 and results["ndcg@20"].between(0, 1).all()
        assert "synthetic data" in (tmp_path / paper / f"{name}-quick/report.html").read_text(encoding="utf-8")


def test_no_winner_is_named_on_a_few_users_or_on_a_tie():
    few = gan_recsys.compare(planted.ratings()[:160], ["ease", "itempop"], seeds=[0])
    assert (
        few.attrs["verdict"].startswith("No winner") and f"{few['users'][0]} validation users" in few.attrs["verdict"]
    )
    tie = gan_recsys.compare(planted.ratings(), ["ease", "ease:model.max_size=99", "itempop"], seeds=[0])
    assert tie.attrs["verdict"].startswith("No winner") and "itempop" not in tie.attrs["verdict"]


@pytest.mark.parametrize(("entries", "seeds"), [(["ease"], [0, 0, 0]), (["ease", "ease"], [0])])
def test_a_run_cannot_count_twice(entries, seeds):
    with pytest.raises(InputError, match="repeat|Two of"):
        gan_recsys.compare(planted.ratings(), entries, seeds=seeds)


def test_a_capped_run_is_labelled_in_every_table(tmp_path):
    table = gan_recsys.compare(planted.ratings(), ["ease:model.max_size=20", "ease"], seeds=[0], workdir=tmp_path)
    assert table.set_index("model")["variant"].to_dict() == {"ease": "", "ease:model.max_size=20": "capped at 20 items"}
    for name in ("results.csv", "users.csv", "results.tex", "report.html"):
        assert "capped at 20 items" in (tmp_path / name).read_text(encoding="utf-8")


def test_the_usual_rivals_suit_the_data():
    def usual(ratings, **settings):
        return set(_usual_entries(load_dataset(DataSettings(name="custom", **settings), social=False, ratings=ratings)))

    timed = usual(planted.walks(), repeats=True) - usual(planted.ratings())
    assert timed == {"trending", "buy_again", "linear_next", "sasrec", "fmlprec"}


@pytest.fixture
def tuned(data, tmp_path):
    tune.main(
        [
            "--config=configs/baselines.py:custom",
            "--config.model.name=ease",
            data[0],
            "--trials=2",
            f"--workdir={tmp_path / 'search'}",
        ]
    )
    return tmp_path / "search" / "best.py"


def test_rows_that_were_tuned_on_never_become_test_rows(data, tuned, tmp_path):
    with pytest.raises(InputError, match="tuned on another split"):
        compare.main([*data, f"--models={tuned},itempop", f"--workdir={tmp_path / 'comparison'}"])
    with pytest.raises(InputError, match="tuned on another split"):
        main.main([f"--config={tuned}", "--config.data.test_fraction=0.2", f"--workdir={tmp_path / 'run'}"])
    later = pd.DataFrame({"user": ["u0"], "item": ["i1"]})
    assert gan_recsys.fit(model=load_config(str(tuned)), test=later).metrics["test"]["users"] == 1


def test_a_torn_journal_of_trials_is_mended(data, tuned):
    journal = tuned.with_name("trials.log")
    journal.write_bytes(journal.read_bytes()[:-20])
    for trials in (3, 4):
        tune.main(
            [
                "--config=configs/baselines.py:custom",
                "--config.model.name=ease",
                data[0],
                f"--trials={trials}",
                f"--workdir={tuned.parent}",
            ]
        )
    assert "The best of 4 trials" in tuned.read_text()


def test_after_an_edit_to_a_loss_old_runs_are_not_current_and_still_load(tmp_path):
    path, options = write_example_model(tmp_path / "mine.py"), {"settings": {"train.epochs": 8}, "seeds": [0]}

    def figure():
        return gan_recsys.compare(planted.ratings(), [path], workdir=tmp_path / "out", **options)["ndcg@20"][0]

    first = figure()
    (old,) = (tmp_path / "out" / "runs").iterdir()
    path.write_text(path.read_text() + "\n# a comment changes nothing\n")
    assert figure() == first and len(list(old.parent.iterdir())) == 1
    path.write_text(path.read_text().replace("return -((marks", "return +((marks"))
    assert figure() < first
    assert gan_recsys.load(old, path).metrics["validation"]["ndcg@20"] == first
    with pytest.raises(InputError, match="other code"):
        gan_recsys.fit(planted.ratings(), path, settings=options["settings"], workdir=old)


def test_a_runs_identity_covers_what_its_model_imports_and_no_other_model(monkeypatch):
    def digests():
        return [models.digest(model_config(name, "demo")) for name in ("fmgan", "blend", "ease")]

    before, module = digests(), sys.modules["fmgan_jax.paper"]
    monkeypatch.setitem(code._sources, module.__name__, (module.__spec__, b"edited = True"))
    assert [old != new for old, new in zip(before, digests(), strict=True)] == [True, True, False]


def test_the_page_on_adding_a_model(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_example_model(tmp_path / "autoencoder.py")
    exec(python_blocks("docs/add-a-model.md")[1], {})
    assert "autoencoder.py" in capsys.readouterr().out
    with pytest.raises(InputError, match="--model=FILE"):
        recommend.main(["--workdir=my-run"])
    recommend.main(["--workdir=my-run", "--model=autoencoder.py", "--users=1"])
    assert "score" in capsys.readouterr().out
