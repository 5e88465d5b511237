"""From settings to a `Dataset`: which source stands for the ratings, the test rows, the trust graph and the titles."""

import os
from dataclasses import replace
from pathlib import Path

import pandas as pd

from common.data import synthetic
from common.data.assembling import assemble
from common.data.dataset import Dataset
from common.data.named import NAMED_SETS, fetch, location
from common.data.reading.events import read_events, read_later_events
from common.data.reading.formats import Source
from common.data.reading.side_files import read_titles, read_trust
from common.data.settings import FILES, PRESET, DataSettings
from common.errors import InputError

_COLUMN_SETTINGS = ("user_column", "item_column", "rating_column", "time_column")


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
    if ratings is not None:
        settings = replace(settings, ratings="")
    if social and trust is None and settings.trust and not has_trust(settings):
        raise InputError(
            "This model uses a trust graph, and none comes with these ratings. "
            'Set data.trust=FILE, or data.trust="" to train with no graph.'
        )
    tested = _find(settings, "test", test)
    rated = _find(settings, "ratings", ratings)
    if rated is None:
        raise InputError("There are no ratings to learn from. Set data.ratings=FILE.")
    trusted = _find(settings, "trust", trust) if social else None
    events = read_events(*rated)
    later = read_later_events(*tested, events.form, "test") if tested else None
    return assemble(settings, events, later, read_trust(*trusted) if trusted else None)


def has_trust(settings: DataSettings) -> bool:
    return _has_own(settings, "trust") if settings.trust == PRESET else bool(settings.trust)


def files_read(settings: DataSettings, *sources: object) -> list[Path]:
    """The files that the settings stand for, and those among `sources`."""
    own = NAMED_SETS.get(settings.name)
    named = [getattr(settings, role) for role in FILES if getattr(settings, role) not in ("", PRESET)]
    paths = [*named, *sources, *([location(own, role) for role in own.files] if own else [])]
    return [Path(path).expanduser().resolve() for path in paths if isinstance(path, str | os.PathLike)]


def load_titles(settings: DataSettings, source: Source | pd.Series | None = None) -> pd.Series | None:
    """Titles by item id as text, from `source` or else from `data.titles`. A Series has the ids as its index."""
    if isinstance(source, pd.Series):
        source = pd.DataFrame({"item": source.index, "title": source.array})
    found = _find(settings, "titles", source)
    return read_titles(*found) if found else None


def _has_own(settings: DataSettings, role: str) -> bool:
    # Other ratings may use the same ids for other things, and then titles or a generated graph would mislead.
    if settings.ratings != PRESET and (role == "titles" or settings.name == "demo"):
        return False
    if settings.name == "demo":
        return role != "test"
    named = NAMED_SETS.get(settings.name)
    if named is None or role not in named.files:
        return False
    # Titles come with a download of the ratings. Where the ratings were put by hand, they are optional.
    return role != "titles" or location(named, role).is_file() or not location(named, "ratings").is_file()


def _find(settings: DataSettings, role: str, given: Source | None) -> tuple[Source, DataSettings] | None:
    """The source for a role and the settings to read it with, or None if there is none."""
    if given is not None:
        return given, settings
    if (path := getattr(settings, role)) != PRESET:
        return (path, settings) if path else None
    return (_own_source(settings, role), _own_layout(settings)) if _has_own(settings, role) else None


def _own_source(settings: DataSettings, role: str) -> Source:
    if settings.name in NAMED_SETS:
        return fetch(NAMED_SETS[settings.name], role)
    if role == "ratings":
        return synthetic.ratings(settings.demo_users, settings.demo_items, settings.demo_ratings)
    return synthetic.trust(settings.demo_users) if role == "trust" else synthetic.titles(settings.demo_items)


def _own_layout(settings: DataSettings) -> DataSettings:
    """How to read a named set's own files. Column settings apply too, unless they describe a file of the user's."""
    layout = NAMED_SETS[settings.name].layout if settings.name in NAMED_SETS else DataSettings()
    all_own = {settings.ratings, settings.test} <= {PRESET, ""}
    chosen = {name: getattr(settings, name) for name in _COLUMN_SETTINGS if all_own and getattr(settings, name)}
    return replace(layout, min_rating=settings.min_rating, unrated=settings.unrated, **chosen)
