"""Each paper's experiments, as comparisons."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from common.data.dataset import Dataset
from common.evaluation.calibration import calibrated_errors
from common.evaluation.evaluator import Evaluator
from common.evaluation.friends import RIVALS
from fmgan_jax.inspection import filter_values
from gan_recsys.recommender import Recommender
from gan_recsys.studies import plots
from gan_recsys.studies.comparing import Measure
from gan_recsys.studies.outcomes import Outcome

_PENALTIES = (0.0, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.6, 0.8)


class Experiment(NamedTuple):
    title: str
    presets: Sequence[str]
    entries: Sequence[str]
    data: Mapping[str, Any] = {}
    measure: Measure = lambda recommender, dataset: {}
    # Draws the first seed's runs: (outcomes by entry) -> SVG.
    draw: Callable[[Mapping[str, Outcome]], bytes] | None = None


def _rating_errors(recommender: Recommender, dataset: Dataset) -> dict[str, float]:
    scorer = recommender.run.scorer
    return {} if scorer.head or not dataset.rated else calibrated_errors(scorer, dataset.test)


def _friends(recommender: Recommender, dataset: Dataset) -> dict[str, float]:
    report = recommender.metrics["friends"]
    return {"friends ndcg@20": report["ndcg@20"]} | {f"{name} ndcg@20": report[name]["ndcg@20"] for name in RIVALS}


def _trade_off(recommender: Recommender, dataset: Dataset) -> dict[str, float]:
    evaluator = Evaluator(dataset.known, dataset.test)
    figures: dict[str, float] = {}
    for penalty in _PENALTIES:
        report = evaluator.report(recommender.run.scorer, [20], penalty).figures
        figures |= {f"{name}, penalty {penalty}": report[name] for name in ("ndcg@20", "coverage@20")}
    return figures


def _draw_trade_off(outcomes: Mapping[str, Outcome]) -> bytes:
    def along(outcome: Outcome, name: str) -> list[float]:
        return [outcome.extra[f"{name}, penalty {penalty}"] for penalty in _PENALTIES]

    curves = {name: pd.Series(along(run, "ndcg@20"), along(run, "coverage@20")) for name, run in outcomes.items()}
    return plots.lines(curves, "coverage@20, as the popularity penalty grows", "test NDCG@20")


def _filter_values(recommender: Recommender, dataset: Dataset) -> dict[str, np.ndarray]:
    run = recommender.run
    before, after = filter_values(run.config.model, run.shape, run.scorer.params, run.scorer.tables)
    return {"before": np.ravel(before), "after": np.ravel(after)}


def _draw_filter_values(outcomes: Mapping[str, Outcome]) -> bytes:
    samples = {f"{name}, {when}": values for name, run in outcomes.items() for when, values in run.extra.items()}
    return plots.histograms(samples, "value in the preference vector, before and after the filter")


def _varied(model: str, setting: str, *values: Any) -> list[str]:
    return [f"{model}:model.{setting}={value}" for value in values]


def _conditions(recipe: str) -> list[str]:
    return [recipe, *_varied(recipe, "condition", "negative_sampling", "noise")]


def _sizes(recipe: str) -> list[str]:
    return [
        deep for wide in _varied(recipe, "embedding_size", 5, 10, 15, 20) for deep in _varied(wide, "depth", 2, 3, 4, 5)
    ]


def _without(recipe: str, **parts: Any) -> list[str]:
    """The recipe, and then the recipe with each one of these settings."""
    return [recipe, *(f"{recipe}:model.{setting}={value}" for setting, value in parts.items())]


_FMGAN_SETS = ("cfgan_ml100k", "cfgan_ciao", "ml1m")
_SOCIAL_SETS = ("filmtrust", "douban", "ciao")
# A correction would make up for a part that is left out, so studies of the generators go without it.
_FMGAN_ALONE, _MBSGAN_ALONE = "fmgan:model.correction=False", "mbsgan:model.correction=False"
_FMGAN_RECIPES, _MBSGAN_RECIPES = (_FMGAN_ALONE, "fmgan_paper"), (_MBSGAN_ALONE, "mbsgan_paper")
_MBSGAN_PARTS = {"mapping": False, "social_game": False, "sampling": "uniform"}
_RIVALS = ("itempop", "ease", "ials", "multvae", "lightgcn")

PAPERS = {
    "fmgan": {
        "models": Experiment(
            "Tables 4 to 6: FMGAN and its rivals",
            _FMGAN_SETS,
            ["fmgan", "fmgan_paper", *_RIVALS, "bpr", "bpr+popularity", "fism", "irgan", "irgan+likelihood", "cfgan"],
        ),
        "ablations": Experiment(
            "Table 3 and Figure 7: without the filter, and without the adversarial term",
            _FMGAN_SETS,
            [
                "fmgan",
                *(one for recipe in _FMGAN_RECIPES for one in _without(recipe, filter=False, adversarial_weight=0)),
            ],
        ),
        "conditions": Experiment(
            "The three conditions", _FMGAN_SETS, [one for recipe in _FMGAN_RECIPES for one in _conditions(recipe)]
        ),
        "sizes": Experiment(
            "Figure 4: embedding size and depth",
            _FMGAN_SETS[:1],
            [one for recipe in _FMGAN_RECIPES for one in _sizes(recipe)],
        ),
        "filter": Experiment(
            "Figure 5: values before and after the filter",
            _FMGAN_SETS[:1],
            ["fmgan", "fmgan_paper"],
            measure=_filter_values,
            draw=_draw_filter_values,
        ),
        "threshold": Experiment(
            "With ratings below 3 not counted as positives",
            _FMGAN_SETS,
            ["fmgan", "fmgan_paper", "ease", "itempop"],
            data={"data.min_rating": 3},
        ),
        "coverage": Experiment(
            "Accuracy against catalogue coverage",
            _FMGAN_SETS,
            ["fmgan", "ease"],
            measure=_trade_off,
            draw=_draw_trade_off,
        ),
    },
    "mbsgan": {
        "models": Experiment(
            "Tables 3, 5 and 6: MBSGAN and its rivals",
            _SOCIAL_SETS,
            ["mbsgan", "mbsgan_paper", *_RIVALS, "sbpr", "sbpr+bpr", "diffnetpp", "daso", "daso+likelihood"]
            + ["rsgan", "rsgan+bpr", "esrf", "cfgan", "gcgan", "ganrec", "ganrec+bpr"],
            measure=_rating_errors,
        ),
        "epinions": Experiment(
            "Table 4: Epinions",
            ["epinions"],
            ["mbsgan", "mbsgan_paper", "itempop", "ease", "ials", "light_social"],
            measure=_rating_errors,
        ),
        "ratings": Experiment(
            "Table 4: predicted ratings on both Ciao sets",
            ["ciao_small", "ciao_future"],
            ["mbsgan", "gnndsr", "light_social"],
            data={"data.split": "random", "data.test_fraction": 0.2},  # GNN-DSR needs the times of `ciao_future`
        ),
        "friends": Experiment(
            "Suggested friends, on held-out links",
            _SOCIAL_SETS,
            ["mbsgan"],
            data={"data.test_links": 0.2},
            measure=_friends,
        ),
        "ablations": Experiment(
            "Figures 3, 4 and 8: MBSGAN without each of its parts, and convergence",
            _SOCIAL_SETS,
            [
                "mbsgan",
                *_without(_MBSGAN_ALONE, **_MBSGAN_PARTS, item_paths=False, adversarial_weight=0),
                *_without("mbsgan_paper", **_MBSGAN_PARTS, shared_tables=True),
            ],
        ),
        "candidates": Experiment(
            "Figures 5 to 7: the number of candidates",
            _SOCIAL_SETS,
            [one for recipe in _MBSGAN_RECIPES for one in _varied(recipe, "k", 5, 10, 15, 20, 25)],
        ),
        "coverage": Experiment(
            "Accuracy against catalogue coverage",
            _SOCIAL_SETS,
            ["mbsgan", "ease"],
            measure=_trade_off,
            draw=_draw_trade_off,
        ),
    },
}
