"""Ratings and trust links from a file or a DataFrame."""

from typing import Any

import pandas as pd

from common.data.settings import DataSettings

Source = Any


def _read(source: Source, names: list[str]) -> pd.DataFrame:
    frame = source
    if str(source).endswith(".mat"):
        from scipy.io import loadmat

        frame = pd.DataFrame(loadmat(source)[source.stem].astype(int))
        frame = frame[[0, 1, 3]] if frame.shape[1] > 3 else frame
    elif not isinstance(source, pd.DataFrame):
        colons = str(source).endswith(".dat")
        frame = pd.read_csv(source, sep=":" if colons else r"\s+", header=None, dtype={0: str, 1: str, 2: str})
        frame = frame.dropna(axis=1, how="all")
    frame = frame.set_axis(names[: frame.shape[1]], axis=1).rename_axis("row")
    frame = frame.astype({name: "category" if name in names[:2] else float for name in frame})
    frame.attrs["source"] = str(source)[:80]
    return frame


def read_ratings(source: Source, settings: DataSettings) -> pd.DataFrame:
    return _read(source, ["user", "item", "rating", "time"])


def read_trust(source: Source, settings: DataSettings) -> pd.DataFrame:
    links = _read(source, ["user", "friend", "weight"])
    return links if "weight" in links else links.assign(weight=1.0)


def read_titles(source: Source, settings: DataSettings) -> pd.Series:
    return source.astype(str).set_index("item")["title"] if isinstance(source, pd.DataFrame) else None
