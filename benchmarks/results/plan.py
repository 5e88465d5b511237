"""What each table holds. A table has one protocol for each data set, and one rule for tuning."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from benchmarks.results.data_sets import SETS
from gan_recsys.studies.experiments import PAPERS

TRIALS = 8  # enough to halve or double EASE's penalty five times, and to try its ratings
_SMALL = ("cfgan_ml100k", "cfgan_ciao", "filmtrust", "ciao_small", "ml100k_future", "ciao_small_future")
LARGE, EASE_TRIAL_SIZE = ("epinions", "gowalla", "yelp2018", "sports"), 10_000
_HELPERS = ("ml100k", "ciao_timed")  # other forms of sets that are there already


class Cell(NamedTuple):
    """One comparison of one entry."""

    set: str
    entry: str
    trials: int = 0
    data: Mapping[str, Any] = {}
    seeds: Sequence[int] = (0,)

    @property
    def row(self) -> str:
        return self.entry + (" with no graph" if self.data.get("data.trust") == "" else "")


class Table(NamedTuple):
    cells: Sequence[Cell]
    figure: str = "ndcg@20"  # that the paired tests are of
    # Each row is tested against the best of those that are not ours, or else against its recipe with no change.
    is_ablation: bool = False


def _cells(sets: Sequence[str], entries: Sequence[str], trials: int = 0, data: Mapping[str, Any] = {}) -> list[Cell]:
    return [
        Cell(name, entry, trials, data, (0, 1, 2) if name in _SMALL else (0,)) for name in sets for entry in entries
    ]


def _one_seed(cells: Sequence[Cell]) -> list[Cell]:
    return [cell._replace(seeds=(0,)) for cell in cells]


def _defaults() -> Iterator[Cell]:
    for name in (name for name in SETS if name not in _HELPERS):
        yield from _cells([name], ["fmgan", "mbsgan"])
        yield from _cells([name], ["mbsgan"] if SETS[name].has_graph else [], data={"data.trust": ""})
        has_times = name.endswith("_future") or name.startswith("retail")
        yield from _cells([name], ["ease", "ials", "trending"] if has_times else ["ease", "ials"], TRIALS)


def _models(paper: str) -> list[Cell]:
    experiment = PAPERS[paper]["models"]
    return _cells(experiment.presets, [entry for entry in experiment.entries if entry != f"{paper}_paper"], TRIALS)


def _of(paper: str, name: str, sets: Sequence[str] = ()) -> list[Cell]:
    """One of the experiments of `launch.reproduce`, less the corrected default, which other tables have."""
    experiment = PAPERS[paper][name]
    entries = [entry for entry in experiment.entries if entry != paper or name != "ablations"]
    return _cells(sets or experiment.presets, entries, data=experiment.data)


_IN_ORDER = ("ml1m_next", "beauty", "toys", "sports")
TABLES = {
    "defaults": Table(list(_defaults())),
    "next_item": Table(_cells(_IN_ORDER, ["fmgan", "sasrec", "fmlprec", "linear_next"]), "ndcg@10"),
    "filter_in_time": Table(
        _cells(["ml1m_next"], ["fmgan:model.correction=False", "fmgan:model.correction=False:model.filter=False"]),
        "ndcg@10",
        is_ablation=True,
    ),
    "graph": Table(_cells(["gowalla", "yelp2018"], ["fmgan", "gfcf", "ease", "lightgcn"])),
    "fmgan_models": Table(_models("fmgan")),
    "fmgan_ablations": Table(_one_seed(_of("fmgan", "ablations") + _of("fmgan", "conditions")), is_ablation=True),
    "fmgan_sizes": Table(_one_seed(_of("fmgan", "sizes")), is_ablation=True),
    "fmgan_threshold": Table(_one_seed(_of("fmgan", "threshold", ["cfgan_ml100k"]))),
    "mbsgan_models": Table(_models("mbsgan")),
    "mbsgan_ablations": Table(_one_seed(_of("mbsgan", "ablations")), is_ablation=True),
    "mbsgan_candidates": Table(_one_seed(_of("mbsgan", "candidates", ["filmtrust"])), is_ablation=True),
    "ratings": Table(
        _cells(["filmtrust", "douban", "ciao_small", "ciao_timed", "epinions"], ["mbsgan", "light_social"])
        + _cells(["ciao_small", "ciao_timed"], ["gnndsr"])
    ),
    # benchmarks/peers/recbole_split.py writes these lists.
    "multvae_check": Table(_cells(["ml100k"], ["multvae", "lists:runs/recbole-MultiVAE.csv"])),
    "lightgcn_check": Table(_cells(["ml100k"], ["lightgcn", "lists:runs/recbole-LightGCN.csv"])),
    "friends": Table(_of("mbsgan", "friends", ["filmtrust", "douban", "ciao", "epinions"])),
}
