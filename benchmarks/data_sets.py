"""The data sets that the defaults are checked on. Those with no preset are read from the data folder."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from common.data.dataset import Dataset
from common.data.loading import load_dataset
from common.data.named import NAMED_SETS, data_folder
from common.data.settings import PRESET, DataSettings
from gan_recsys.configuration import model_config


class DataSet(NamedTuple):
    preset: str
    settings: dict[str, Any] = {}
    ratings: Callable[[], pd.DataFrame] | None = None
    trust: Callable[[], pd.DataFrame] | None = None

    @property
    def has_graph(self) -> bool:
        return self.trust is not None or (self.preset in NAMED_SETS and "trust" in NAMED_SETS[self.preset].files)

    def load(self, social: bool, **changes: Any) -> tuple[DataSettings, Dataset]:
        data = model_config("itempop", self.preset, self.settings).data
        data = replace(data, trust=PRESET if social and self.has_graph else "", **changes)
        ratings, trust = (source and source() for source in (self.ratings, self.trust))
        return data, load_dataset(data, social=social, ratings=ratings, trust=trust)


def _table(path: str, separator: str, **columns: int) -> pd.DataFrame:
    table = pd.read_csv(data_folder() / path, sep=separator, header=None)
    return pd.DataFrame({name: table[place] for name, place in columns.items()})


def _citeulike() -> pd.DataFrame:
    """A line is a count, and then one user's items."""
    lines = (data_folder() / "citeulike/users.dat").read_text().splitlines()
    return pd.DataFrame(
        [(user, item) for user, line in enumerate(lines) for item in line.split()[1:]], columns=["user", "item"]
    )


def _retail() -> pd.DataFrame:
    """The sales to known customers."""
    rows = pd.read_csv(data_folder() / "online-retail/online_retail.csv.gz", dtype={"StockCode": str})
    rows = rows[rows["CustomerID"].notna() & (rows["Quantity"] > 0)]
    return pd.DataFrame(
        {"user": rows["CustomerID"], "item": rows["StockCode"], "time": pd.to_datetime(rows["InvoiceDate"])}
    )


_FUTURE = {"data.test_fraction": 0.1}
SETS = {
    # A random split
    **{
        name: DataSet(name)
        for name in ("cfgan_ml100k", "cfgan_ciao", "ml1m", "filmtrust", "douban", "ciao", "epinions")
    },
    "citeulike": DataSet("custom", {"data.test_fraction": 0.2}, _citeulike),
    **{name: DataSet(name) for name in ("gowalla", "yelp2018")},
    # Each user's next item
    **{name: DataSet(name) for name in ("ml1m_next", "beauty", "toys", "sports")},
    # The last tenth of the events
    "ml100k_future": DataSet(
        "custom", _FUTURE, partial(_table, "ml-100k/u.data", "\t", user=0, item=1, rating=2, time=3)
    ),
    "ciao_future": DataSet("ciao_future"),
    "ciao_small_future": DataSet(
        "custom",
        _FUTURE,
        partial(_table, "ciao-small/rating_with_timestamp.txt", r"\s+", user=0, item=1, rating=3, time=5),
        partial(_table, "ciao-small/trust.txt", r"\s+", user=0, friend=1),
    ),
    "toys_future": DataSet(
        "custom", _FUTURE, partial(_table, "toys-timed/rating.txt.gz", ",", user=0, item=1, rating=2, time=3)
    ),
    "retail": DataSet("custom", _FUTURE, _retail),
    "retail_repeats": DataSet("custom", _FUTURE | {"data.repeats": True}, _retail),
}
