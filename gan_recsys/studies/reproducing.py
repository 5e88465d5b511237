"""Running a paper's experiments."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from common.errors import InputError, unknown
from gan_recsys.studies.comparing import compare
from gan_recsys.studies.experiments import PAPERS
from gan_recsys.studies.outcomes import Figures
from gan_recsys.studies.report import reserve, write_report
from gan_recsys.studies.standings import Standings

_LARGE = ("ml1m", "douban", "ciao", "ciao_future", "epinions")
# A quick pass shows that everything runs. Its figures mean nothing.
_QUICK = {"data.name": "demo", "data.demo_users": 80, "data.demo_items": 60, "train.epochs": 1}
_QUICK_ENTRIES = 2
# As in each paper's tables.
_FIGURES = {
    "fmgan": Figures(("precision", "recall", "ndcg", "mrr"), (5, 20)),
    "mbsgan": Figures(("precision", "recall", "ndcg"), (3, 20)),
}


def reproduce(
    paper: str,
    folder: Path,
    *,
    experiments: Sequence[str] = (),
    presets: Sequence[str] = (),
    models: Sequence[str] = (),
    seeds: Sequence[int] = (),
    overrides: Mapping[str, Any] | None = None,
    trials: int = 0,
    quick: bool = False,
) -> Iterator[tuple[str, Standings]]:
    """Yields each experiment's title and standings once its report is in `folder`/PAPER/EXPERIMENT-PRESET.

    `experiments`, `presets` and `models` narrow the work. By default small sets get three seeds and large sets one.
    """
    table = PAPERS[paper]
    for name in set(experiments) - table.keys():
        raise unknown("experiment", name, table)
    plan = [
        (name, table[name], preset, entries[:_QUICK_ENTRIES] if quick else entries)
        for name in experiments or table
        for preset in table[name].presets[: 1 if quick else None]
        if (not presets or preset in presets)
        and (entries := [entry for entry in table[name].entries if not models or entry.partition(":")[0] in models])
    ]
    if not plan:
        raise InputError(f"No experiment of the {paper} paper uses those presets and models.")
    reserve(folder)
    for name, experiment, preset, entries in plan:
        settings = {**experiment.data, **(_QUICK if quick else {}), **(overrides or {})}
        used = seeds or ([0] if quick or preset in _LARGE else [0, 1, 2])
        comparison = compare(entries, preset, settings, used, folder, trials, experiment.measure, _FIGURES[paper])
        standings, title = Standings.of(comparison), f"{experiment.title} ({'synthetic data' if quick else preset})"
        first = {outcome.entry: outcome for outcome in comparison.outcomes if outcome.seed == used[0]}
        pictures = {experiment.title: experiment.draw(first)} if experiment.draw else {}
        write_report(standings, title, folder / paper / f"{name}-{'quick' if quick else preset}", pictures)
        yield title, standings
