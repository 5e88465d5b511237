"""RecTools' SASRec with a full softmax, trained for a fixed time and judged by the published next-item protocol."""

import json
import sys
import time
from typing import Any

import numpy as np
import pandas as pd
from pytorch_lightning import Trainer
from rectools.dataset import Dataset
from rectools.models import SASRecModel


def dataset_of(events: pd.DataFrame) -> Dataset:
    columns = {"user_id": events["user"], "item_id": events["item"], "weight": 1.0}
    return Dataset.construct(pd.DataFrame(columns | {"datetime": pd.to_datetime(events["time"], unit="s")}))


def run(seconds: int) -> dict[str, float]:
    events, test = pd.read_csv("events.csv"), pd.read_csv("test.csv")

    def trainer(**_: Any) -> Trainer:
        quiet: dict[str, Any] = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
        return Trainer(max_epochs=-1, max_time={"seconds": seconds}, **quiet)

    model = SASRecModel(
        n_factors=64,
        n_blocks=2,
        n_heads=1,
        session_max_len=200,
        dropout_rate=0.1,
        loss="softmax",
        get_trainer_func=trainer,
    )
    start = time.perf_counter()
    model.fit(dataset_of(events[~events["validates"]]))
    fit = time.perf_counter() - start
    lists = model.recommend(test["user"], dataset_of(events), k=10, filter_viewed=True)
    ranks = lists.merge(test, left_on=["user_id", "item_id"], right_on=["user", "item"])["rank"]
    epochs = model.fit_trainer.global_step / model.fit_trainer.num_training_batches
    return {"fit": fit, "epochs": epochs, "ndcg@10": float((1 / np.log2(ranks + 1)).sum() / len(test))}


if __name__ == "__main__":
    print(json.dumps(run(**json.loads(sys.argv[1]))))
