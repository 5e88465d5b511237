"""A RecBole model on ./data/ratings/ratings.inter: load, split 80/20 at random, fit, and rank all items."""

import json
import sys
import time
from typing import Any

from recbole.config import Config
from recbole.data import create_dataset, data_preparation
from recbole.utils import get_model, get_trainer, init_seed


def run(model: str, settings: dict[str, Any]) -> dict[str, float]:
    common = {
        "data_path": "data",
        "load_col": {"inter": ["user_id", "item_id"]},
        "eval_args": {"split": {"RS": [0.8, 0, 0.2]}, "order": "RO", "group_by": "user", "mode": "full"},
        "eval_batch_size": 2_000_000,
        "metrics": ["NDCG"],
        "topk": [5],
        "valid_metric": "NDCG@5",
        "show_progress": False,
    }
    config = Config(model, "ratings", config_dict=common | settings)
    init_seed(0, reproducibility=False)
    start = time.perf_counter()
    train, _, test = data_preparation(config, create_dataset(config))
    loaded = time.perf_counter()
    trainer = get_trainer(config["MODEL_TYPE"], model)(config, get_model(model)(config, train.dataset))
    trainer.fit(train, saved=False)
    fitted = time.perf_counter()
    ndcg = trainer.evaluate(test, load_best_model=False)["ndcg@5"]
    return {"load": loaded - start, "fit": fitted - loaded, "ndcg@5": float(ndcg)}


if __name__ == "__main__":
    print(json.dumps(run(**json.loads(sys.argv.pop()))))  # RecBole reads what is left of the command line
