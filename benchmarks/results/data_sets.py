"""The data sets that results are measured on. Those with no preset are read from the data folder."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from common.data.named import NAMED_SETS, data_folder


class DataSet(NamedTuple):
    preset: str
    settings: dict[str, Any] = {}
    ratings: Callable[[], pd.DataFrame] | None = None

    @property
    def has_graph(self) -> bool:
        return self.preset in NAMED_SETS and "trust" in NAMED_SETS[self.preset].files

    @property
    def overrides(self) -> dict[str, Any]:
        return self.settings | ({} if self.has_graph else {"data.trust": ""})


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
        for name in (
            "ml100k",
            "cfgan_ml100k",
            "cfgan_ciao",
            "ml1m",
            "filmtrust",
            "douban",
            "ciao",
            "ciao_small",
            "epinions",
        )
    },
    "ciao_timed": DataSet("ciao_future", {"data.split": "random", "data.test_fraction": 0.2}),
    "citeulike": DataSet("custom", {"data.test_fraction": 0.2}, _citeulike),
    **{name: DataSet(name) for name in ("gowalla", "yelp2018")},
    # Each user's next item
    **{name: DataSet(name) for name in ("ml1m_next", "beauty", "toys", "sports")},
    # The last tenth of the events
    "ml100k_future": DataSet(
        "custom", _FUTURE, partial(_table, "ml-100k/u.data", "\t", user=0, item=1, rating=2, time=3)
    ),
    "ciao_future": DataSet("ciao_future"),
    "ciao_small_future": DataSet("ciao_small", _FUTURE | {"data.split": "time"}),
    "toys_future": DataSet(
        "custom", _FUTURE, partial(_table, "toys-timed/rating.txt.gz", ",", user=0, item=1, rating=2, time=3)
    ),
    "retail": DataSet("custom", _FUTURE, _retail),
    "retail_repeats": DataSet("custom", _FUTURE | {"data.repeats": True}, _retail),
}
