"""The usual header names of each kind of column."""

import re
from collections.abc import Mapping, Sequence

# For each role, groups of names from the most to the least telling. Two columns in one group are ambiguous.
Roles = Mapping[str, Sequence[set[str]]]


def key(name: str) -> str:
    """A name without its case, punctuation, unit or RecBole type: "User ID" and "user_id:token" give "userid"."""
    return re.sub(r":(token|float)\w*\s*$|\(.*\)|[\W_]", "", name.casefold())


def is_never_an_id(name: str) -> bool:
    """Whether a known name marks a header by itself. Others, such as "book", may just as well be ids."""
    return name.endswith(("id", "ids", "name")) or name in ("user", "users", "item", "items", "sku", "asin", "isbn")


def _joined(stems: str, *endings: str) -> set[str]:
    return {stem + ending for stem in stems.split() for ending in endings}


def _ranked(names: str) -> list[set[str]]:
    return [{name} for name in names.split()]


_ID = ("id", "ids", "idx", "index", "key", "code", "no", "number", "uuid")
_PEOPLE = "user customer client member visitor reviewer account buyer shopper reader listener player person profile"
_THINGS = "item movie film product article book song track artist game app video anime business recipe content news"
_TRUSTED = "friend trustee trusted target dst dest destination to followee followed following"

_USER = [
    _joined(_PEOPLE, *_ID) | {"uid", "custid"},
    _joined(_PEOPLE, "", "s"),
    _joined(_PEOPLE, "name"),
    *_ranked("sessionid session email u"),
]
_ITEM = [
    _joined(_THINGS, *_ID) | {"iid"},
    *_ranked("sku asin parentasin isbn stockcode"),
    _joined(_THINGS, "", "s"),
]
_TITLE = [_joined(_THINGS, "title") | {"title"}, _joined(_THINGS, "name") | {"name"}]
_COUNTS = _ranked("plays playcount listencount listens count counts quantity qty purchases clicks views")
COUNT_NAMES = set().union(*_COUNTS)

RATINGS: Roles = {
    "user": _USER,
    "item": [*_ITEM, _joined(_THINGS, "title", "name") | {"title"}, {"i"}],
    "rating": [
        *_ranked("rating ratings"),
        _joined(_THINGS + " user star review overall", "rating", "score"),
        *_ranked("stars score overall rate vote liked like thumbs label clicked click feedback preference"),
        *_COUNTS,
        *_ranked("weight value r"),
    ],
    "time": [
        *_ranked("timestamp datetime unixtime unixreviewtime epoch ts"),
        _joined("created rated reviewed purchased ordered watched played", "at", "on"),
        _joined("event rating review order purchase invoice transaction", "timestamp", "datetime", "date"),
        *_ranked("date eventtime reviewtime ordertime time"),
    ],
}
TRUST: Roles = {
    "user": [
        _joined("truster trustor source src from follower", "", "id", "user", "userid", "nodeid"),
        {"user1", "userid1", "user1id", "usera"},
        *_USER,
    ],
    "friend": [_joined(_TRUSTED, "", "id", "user", "userid", "nodeid"), {"user2", "userid2", "user2id", "userb"}],
    "weight": _ranked("weight trust trustvalue value strength sign rating score"),
    "time": RATINGS["time"],
}
TITLES: Roles = {
    "item": [*_ITEM[:-1], {"id"}, _ITEM[-1]],
    "title": [*_TITLE, _ITEM[-1], *_ranked("label description")],
}
ID_LISTS: Mapping[str, Roles] = {
    "user": {"user": [*_USER[:3], {"id", "ids"}]},
    "item": {"item": [*_ITEM, {"id", "ids"}]},
    "": {"id": [*_USER[:3], *_ITEM, {"id", "ids"}]},
}
