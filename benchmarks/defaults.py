"""FMGAN and MBSGAN with no settings, beside tuned simple rivals, on every data set. The same command resumes.

GAN_RECSYS_DATA=FOLDER python -m benchmarks.defaults
python -m benchmarks.defaults --sets citeulike filmtrust --models fmgan ease
"""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from benchmarks.data_sets import SETS
from common.config import Config
from common.data.dataset import Dataset
from common.evaluation.statistics import SIGNIFICANT, paired_p_values
from common.evaluation.summary import labelled
from gan_recsys.configuration import model_config
from gan_recsys.fitting import fit_dataset
from gan_recsys.studies.tuning import tune
from launch import command

_OURS = ("fmgan", "mbsgan", "mbsgan_no_graph")
_RIVALS = ("ease", "ials", "trending")
_TRIALS = 6
_EASE_TRIAL_SIZE = 8000  # a larger solve takes minutes, so only the final one has no cap


class Result(NamedTuple):
    protocol: dict[str, Any]
    by_user: np.ndarray  # test NDCG@20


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
        rivals = [result for model, result in results.items() if result and model in _RIVALS]
        best = max(rivals, key=lambda result: result.by_user.mean(), default=None)
        cells = [_cell(result, best if model in _OURS else None) for model, result in results.items()]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def _result(name: str, model: str, seed: int, folder: Path) -> Result | None:
    """None where the model does not apply."""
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
    run = fit_dataset(config, dataset, folder / name, subfolder=True).run
    jax.clear_caches()
    return Result(run.metrics["protocol"], np.array(run.test_by_user))


def _tuned(config: Config, dataset: Dataset, folder: Path) -> Config:
    if config.model_name != "ease":
        return tune(config, dataset, _TRIALS, folder / "tuning", subfolder=True)[0]
    cheap = replace(config, model=replace(config.model, max_size=_EASE_TRIAL_SIZE))
    tuned = tune(cheap, dataset, _TRIALS, folder / "tuning", subfolder=True)[0]
    return replace(tuned, model=replace(tuned.model, max_size=None))


def _cell(result: Result | None, rival: Result | None) -> str:
    """With the lead over the rival, which is in brackets if chance could explain it."""
    if result is None:
        return ""
    cell = labelled(f"{result.by_user.mean():.4f}", result.protocol)
    if rival is None:
        return cell
    lead = f"{result.by_user.mean() / rival.by_user.mean() - 1:+.1%}"
    p_value = paired_p_values({"ours": result.by_user, "rival": rival.by_user}, "rival")["ours"]
    return f"{cell}, {lead}" if p_value < SIGNIFICANT else f"{cell} ({lead})"


if __name__ == "__main__":
    command.run(main)
