"""Reading trust links, titles, lists of ids and top-N lists."""

import numpy as np
import pandas as pd

from common.data.reading import names, values
from common.data.reading.columns import by_name, free, head, holds
from common.data.reading.formats import Source, read_table
from common.data.reading.table import Hints, is_blank
from common.data.reading.times import DATE, EPOCH
from common.data.settings import DataSettings
from common.data.trust import Links
from common.errors import InputError

_DISTRUST = r" *(-[0-9.,]+|0([.,]0*)?|false|no|distrust.*|block.*|foe|enemy) *"


def read_trust(source: Source, settings: DataSettings, is_later: bool = False) -> Links:
    """Every row as it stands, with a weight of 1 if none is given. Columns with unusual names go by position."""
    table = read_table(source, "trust", Hints(names.known(names.TRUST), settings.encoding, doubt_means_row=is_later))
    found = by_name(table, names.TRUST, {})
    guessed = dict(zip([role for role in ("user", "friend") if role not in found], free(table, found), strict=False))
    found |= guessed
    others = [column for column in free(table, found) if not holds(table.columns[column], f"{DATE}|{EPOCH}")]
    if not {"user", "friend"} <= found.keys() or (guessed and len(others) > 1):
        advice = "Give the columns user, friend and optionally weight, in that order or under those names."
        raise InputError(f"{table.source}: cannot tell who trusts whom from its {len(table.columns)} columns. {advice}")
    found = {"weight": others[0]} | found if guessed and others else found
    for column in others if "weight" not in found else []:
        if table.columns[column].drop_duplicates().astype(str).str.fullmatch(_DISTRUST, case=False).any():
            advice = "Name it weight if it does, with 0 or less for distrust, and remove it otherwise."
            raise InputError(f"{table.source}: {table.label(column)} may mark distrust. {advice}")
    user, friend = (values.present(table, found[role]) for role in ("user", "friend"))
    weight = values.numbers(table, found["weight"], "weight") if "weight" in found else np.ones(len(user))
    table.log(found)
    return Links(table.source, user, friend, weight)


def read_titles(source: Source, settings: DataSettings) -> pd.Series:
    """Titles by item id as text. With no usual names, they are the first column with words after the ids."""
    table = read_table(source, "titles", Hints(names.known(names.TITLES), settings.encoding, doubt_means_row=True))
    found = by_name(table, names.TITLES, {})
    rest = free(table, found)
    if "item" not in found and rest:
        found["item"] = rest.pop(0)
    if "title" not in found and rest:
        found["title"] = next((at for at in rest if any(map(str.isalpha, "".join(head(table.columns[at]))))), rest[0])
    if len(found) < 2:
        raise InputError(f"{table.source} needs a column of item ids and a column of titles.")
    cells, items = table.columns[found["title"]], pd.Index(values.present(table, found["item"])).astype(str)
    titles = pd.Series(cells.astype(str).str.strip().array, items.rename("item"), name="title")[~is_blank(cells)]
    if titles.empty:
        raise InputError(f"{table.source} has no titles: {table.label(found['title'])} is empty.")
    table.log(found)
    return titles[~titles.index.duplicated()]


def read_rankings(source: Source, encoding: str = "utf-8") -> pd.DataFrame:
    """Columns user and item, with each user's best first: by rank, or else by score, or else as the rows stand."""
    table = read_table(source, "lists", Hints(names.known(names.RANKINGS), encoding))
    found = by_name(table, names.RANKINGS, {})
    order = next((role for role in ("rank", "score") if role in found), None)
    if not {"user", "item"} <= found.keys() or (order is None and free(table, found)):
        raise InputError(f"{table.source} needs a header that names the columns user, item, and rank or score.")
    rows = pd.DataFrame({role: values.present(table, found[role]) for role in ("user", "item")})
    table.log(found)
    if order is None:
        return rows
    keys = values.numbers(table, found[order], order)
    table.refuse(np.isnan(keys), found[order], f"the {order} is missing.")
    return rows.iloc[np.argsort(keys if order == "rank" else -keys, kind="stable")]


def read_ids(source: Source, of: str, encoding: str = "utf-8", trained_name: str = "") -> tuple[pd.Index, bool]:
    """A list's distinct ids, from a named column or the first, and whether that column is surely the one meant."""
    roles = {of: [{names.key(trained_name)} - {""}, *names.ID_LISTS[of]]}
    known = names.known(roles) | names.known(names.ID_LISTS) | names.known(names.TITLES)
    table = read_table(source, f"{of} ids", Hints(known, encoding, one_column=True))
    if table.names is None and len(table.columns[0]) == 1 and sum(not is_blank(c)[0] for c in table.columns) > 1:
        raise InputError(f"{table.source} has several values on its only line. Give one id a line.")
    named, unused = by_name(table, roles, {}), free(table, {})
    table.log(found := {of: unused[0]} | named)
    return values.present(table, found[of]).categories, bool(named) or len(unused) == 1
