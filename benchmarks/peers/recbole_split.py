"""RecBole's MultiVAE or LightGCN on the files of `launch.split`, with our settings for them, as a check of ours.

python benchmarks/peers/recbole_split.py split MultiVAE theirs.csv
"""

import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from recbole.config import Config
from recbole.data import create_dataset, data_preparation
from recbole.data.interaction import Interaction
from recbole.utils import get_model, get_trainer, init_seed

_LENGTH = 20


def settings_of(model: str, rows: pd.DataFrame) -> dict[str, Any]:
    """The batches and the annealing are ours too. RecBole's `latent_dimension` counts both mean and variance."""
    if model == "MultiVAE":
        batch = -(-rows["user"].nunique() // 8)
        return {"train_batch_size": batch, "latent_dimension": 400, "anneal_cap": 0.2, "total_anneal_steps": 1600}
    batch = -(-len(rows) // 4)
    return {"train_batch_size": batch, "n_layers": 3, "learning_rate": 0.05, "reg_weight": 1e-3, "require_pow": True}


def run(folder: str, model: str, output: str) -> None:
    rows = pd.concat(pd.read_csv(Path(folder) / f"{name}.csv", dtype=str) for name in ("train", "validation"))
    with tempfile.TemporaryDirectory() as scratch:
        (Path(scratch) / "rows").mkdir()
        inter = rows[["user", "item"]].set_axis(["user_id:token", "item_id:token"], axis=1)
        inter.to_csv(Path(scratch) / "rows" / "rows.inter", sep="\t", index=False)
        settings = {"data_path": scratch, "checkpoint_dir": scratch, "epochs": 100, "show_progress": False}
        settings |= {"eval_args": {"split": {"RS": [1, 0, 0]}}} | settings_of(model, rows)
        config = Config(model, "rows", config_dict=settings)
        init_seed(0, reproducibility=False)
        train = data_preparation(config, create_dataset(config))[0]
        network = get_model(model)(config, train.dataset)
        get_trainer(config["MODEL_TYPE"], model)(config, network).fit(train, saved=False)
    users, items = (train.dataset.field2id_token[field] for field in ("user_id", "item_id"))
    with torch.no_grad():
        scores = network.eval().full_sort_predict(Interaction({"user_id": torch.arange(len(users))}))
    scores = scores.view(len(users), -1).numpy()
    scores[train.dataset.inter_matrix().toarray() > 0] = scores[:, 0] = -np.inf  # code 0 is padding
    best = np.argsort(-scores[1:])[:, :_LENGTH]
    pd.DataFrame({"user": users[1:].repeat(_LENGTH), "item": items[best.ravel()]}).to_csv(output, index=False)


if __name__ == "__main__":
    arguments, sys.argv[1:] = sys.argv[1:], []  # RecBole reads what is left of the command line
    run(*arguments)
