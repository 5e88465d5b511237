"""FMGAN and MBSGAN with no settings, beside tuned simple rivals, on every data set. The same command resumes.

GAN_RECSYS_DATA=FOLDER python -m benchmarks.defaults
python -m benchmarks.defaults --sets citeulike filmtrust --models fmgan ease
"""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import jax

from benchmarks.data_sets import SETS
from common.config import Config
from common.data.dataset import Dataset
from common.evaluation.summary import labelled
from gan_recsys.configuration import model_config
from gan_recsys.fitting import fit_dataset
from gan_recsys.studies.tuning import tune
from launch import command

_OURS = ("fmgan", "mbsgan", "mbsgan_no_graph")
_RIVALS = ("ease", "ials", "trending")
_TRIALS = 6
_EASE_TRIAL_SIZE = 8000  # a larger solve takes minutes, so only the final one has no cap


def main() -> None:
    flags = command.parser(__doc__)
    flags.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    flags.add_argument("--models", nargs="+", choices=_OURS + _RIVALS, default=_OURS + _RIVALS)
    flags.add_argument("--seed", type=int, default=0)
    flags.add_argument("--workdir", type=Path, default=Path("runs/defaults"), help="(default: %(default)s)")
    args = flags.parse_args()

    logging.disable(logging.INFO)
    print(f"| Test NDCG@20 | {' | '.join(args.models)} |\n|---|{'---|' * len(args.models)}")
    for name in args.sets:
        results = {model: _result(name, model, args.seed, args.workdir) for model in args.models}
        rivals = [metrics["test"]["ndcg@20"] for model, metrics in results.items() if metrics and model in _RIVALS]
        cells = [_cell(metrics, max(rivals, default=0) if model in _OURS else 0) for model, metrics in results.items()]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def _result(name: str, model: str, seed: int, folder: Path) -> dict[str, Any] | None:
    """The run's metrics, or None where the model does not apply."""
    if model == "mbsgan_no_graph" and not SETS[name].has_graph:
        return None
    data, dataset = SETS[name].load(social=model == "mbsgan")
    if model == "trending" and not (dataset.final_data().has_times and dataset.final_data().is_ordered):
        return None
    config = replace(model_config(model.removesuffix("_no_graph"), "custom", {"seed": seed}), data=data)
    if model in _RIVALS:
        config = _tuned(config, dataset, folder)
        data, dataset = SETS[name].load(social=False, validation_fraction=0)  # which spares a solve
        config = replace(config, data=data)
    metrics = fit_dataset(config, dataset, folder / name, subfolder=True).metrics
    jax.clear_caches()
    return metrics


def _tuned(config: Config, dataset: Dataset, folder: Path) -> Config:
    if config.model_name != "ease":
        return tune(config, dataset, _TRIALS, folder / "tuning", subfolder=True)[0]
    cheap = replace(config, model=replace(config.model, max_size=_EASE_TRIAL_SIZE))
    tuned = tune(cheap, dataset, _TRIALS, folder / "tuning", subfolder=True)[0]
    return replace(tuned, model=replace(tuned.model, max_size=None))


def _cell(metrics: dict[str, Any] | None, best_rival: float) -> str:
    if metrics is None:
        return ""
    figure = metrics["test"]["ndcg@20"]
    return labelled(f"{figure:.4f}", metrics["protocol"]) + (f" ({figure / best_rival - 1:+.1%})" if best_rival else "")


if __name__ == "__main__":
    command.run(main)
