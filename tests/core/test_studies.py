"""Tuning, comparing and reproducing."""

import dataclasses

import pandas as pd
import planted
import pytest

import gan_recsys
from common.training.loop import Training
from gan_recsys import InputError, models
from gan_recsys.configuration import load_config
from gan_recsys.studies.comparing import _config_of
from gan_recsys.studies.experiments import PAPERS
from launch import compare, reproduce, tune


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
    assert len(set(tried)) == len(tried) == 3 and {settings.factors for settings in tried} == {4}
    best = gan_recsys.fit(model=load_config(str(tmp_path / "search/best.py")))
    assert best.metrics["validation"]["ndcg@20"] == max(result["ndcg@20"] for result in results)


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
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;&amp;ratings.csv" in page and page.count('src="data:image/svg') == page.count("src=") == 3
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
            assert len({(config.model_name, dataclasses.astuple(config.model)) for config in configs}) == len(configs)


@pytest.mark.parametrize(("paper", "experiments"), [("fmgan", "filter,coverage"), ("mbsgan", "models")])
def test_a_quick_reproduction(paper, experiments, tmp_path):
    reproduce.main([f"--paper={paper}", f"--experiments={experiments}", "--quick", f"--workdir={tmp_path}"])
    for name in experiments.split(","):
        results = pd.read_csv(tmp_path / paper / f"{name}-quick/results.csv")
        assert len(results) == 2 and results["ndcg@20"].between(0, 1).all()
        assert "synthetic data" in (tmp_path / paper / f"{name}-quick/report.html").read_text(encoding="utf-8")
