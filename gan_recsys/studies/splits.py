"""A split as files, in the data's own ids, so that another library can learn from the same rows."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from common.data.dataset import Dataset
from common.data.events import Events
from common.data.interactions import Interactions
from common.data.loading import has_trust, load_dataset
from common.errors import InputError
from gan_recsys.configuration import model_config
from gan_recsys.output import check_empty, write_table


def write_split(preset: str, overrides: Mapping[str, Any], folder: Path, form: str) -> dict[Path, int]:
    """Returns each file's number of rows."""
    check_empty(folder)
    data = model_config("itempop", preset, overrides).data
    dataset = load_dataset(data, social=has_trust(data))
    if not len(dataset.test):
        raise InputError("This split has no test rows. Set data.test_fraction or data.test.")
    tables = {folder / f"{name}.{form}": table for name, table in _tables(dataset).items() if len(table)}
    for path, table in tables.items():
        write_table(table, path)
    return {path: len(table) for path, table in tables.items()}


def _tables(dataset: Dataset) -> dict[str, pd.DataFrame]:
    """Training and validation rows are events, repeats and all. Test rows are the pairs that are judged."""
    users, items = dataset.users, dataset.items.append(dataset.unseen_items)

    def of_events(events: Events, pairs: Interactions) -> pd.DataFrame:
        table = pd.DataFrame(events.columns()).assign(user=users[events.user], item=items[events.item])
        table = table.rename(columns={"value": "count" if events.counts else "rating", "kind": "event"})
        table["positive"] = pairs.positives().has(events.user, events.item).astype(int)
        return table if events.time is None else table.sort_values("time", kind="stable")

    test, (user, friend) = dataset.test, dataset.trust.nonzero()
    return {
        "train": of_events(dataset.events.select(~dataset.validates), dataset.train),
        "validation": of_events(dataset.events.select(dataset.validates), dataset.known),
        "test": pd.DataFrame(
            {"user": users[test.user], "item": items[test.item], "positive": test.positive.astype(int)}
        ),
        "trust": pd.DataFrame({"user": users[user], "friend": users[friend]}),
    }
