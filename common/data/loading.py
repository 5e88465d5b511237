"""From settings to a `Dataset`: which source stands for the ratings, the test rows, the trust graph and the titles."""

from dataclasses import replace

import pandas as pd

from common.data import synthetic
from common.data.assembling import assemble
from common.data.dataset import Dataset
from common.data.named import NAMED_SETS, fetch
from common.data.reading import Source, read_ratings, read_titles, read_trust
from common.data.settings import PRESET, DataSettings
from common.errors import InputError


def load_dataset(
    settings: DataSettings,
    *,
    social: bool,
    ratings: Source | None = None,
    trust: Source | None = None,
    test: Source | None = None,
) -> Dataset:
    """Reads and splits a data set.

    Args:
        settings: Which files to read and how to split them.
        social: Whether to read the trust graph.
        ratings, trust, test: A path, DataFrame or SciPy sparse matrix in place of the settings' file.
    """
    if social and trust is None and settings.trust == PRESET and not _has_own(settings, "trust"):
        raise InputError(
            f"This model uses a trust graph, and the {settings.name} preset has none. "
            'Set data.trust=FILE, or data.trust="" to train with no graph.'
        )
    found = _find(settings, "ratings", ratings)
    if found is None:
        raise InputError("There are no ratings to learn from. Set data.ratings=FILE.")
    rows = read_ratings(*found)
    found = _find(settings, "test", test)
    test_rows = read_ratings(*found) if found else None
    found = _find(settings, "trust", trust) if social else None
    return assemble(settings, rows, test_rows, read_trust(*found) if found else None)


def load_titles(settings: DataSettings, source: Source | None = None) -> pd.Series | None:
    """Titles by item id as text, from `source` or else from `data.titles`."""
    if source is None and settings.titles == PRESET and settings.ratings != PRESET:
        return None  # other ratings may use the preset's ids for other items
    found = _find(settings, "titles", source)
    return read_titles(*found) if found else None


def _has_own(settings: DataSettings, role: str) -> bool:
    if settings.name == "demo":
        return role != "test"
    return settings.name in NAMED_SETS and role in NAMED_SETS[settings.name].files


def _find(settings: DataSettings, role: str, given: Source | None) -> tuple[Source, DataSettings] | None:
    """The source for a role and the settings to read it with, or None if there is none."""
    if given is not None:
        return given, settings
    if (path := getattr(settings, role)) != PRESET:
        return (path, settings) if path else None
    if not _has_own(settings, role):
        return None
    # The user's encoding and column settings describe their own files, but "none" can still switch a column off.
    off = {name: "none" for name in ("rating_column", "time_column") if getattr(settings, name) == "none"}
    layout = NAMED_SETS[settings.name].layout if settings.name in NAMED_SETS else DataSettings()
    return _own(settings, role), replace(layout, split=settings.split, **off)  # type: ignore[arg-type]


def _own(settings: DataSettings, role: str) -> Source:
    if settings.name in NAMED_SETS:
        return fetch(NAMED_SETS[settings.name], role)
    if role == "ratings":
        return synthetic.ratings(settings.demo_users, settings.demo_items, settings.demo_ratings)
    return synthetic.trust(settings.demo_users) if role == "trust" else synthetic.titles(settings.demo_items)
