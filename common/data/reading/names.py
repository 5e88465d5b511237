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


def is_count(name: str) -> bool:
    return {key(name)} in _COUNTS


def known(roles: Roles) -> set[str]:
    return set().union(*(group for groups in roles.values() for group in groups))


def _joined(stems: str, *endings: str) -> set[str]:
    return {stem + ending for stem in stems.split() for ending in endings}


def _ranked(names: str) -> list[set[str]]:
    return [{name} for name in names.split()]


_ID = ("id", "ids", "idx", "index", "key", "code", "no", "number", "uuid")
_PEOPLE = "user customer client member visitor reviewer account buyer shopper reader listener player person profile"
_THINGS = "item movie film product article book song track artist game app video anime business recipe content news"
_HAPPENINGS = "event feedback interaction behavior behaviour action activity"
_TRUSTING, _NODE = "truster trustor source src from follower", ("", "id", "user", "userid", "nodeid")
_TRUSTED = "friend trustee trusted target dst dest destination to followee followed following"

_USER = [_joined(_PEOPLE, *_ID) | {"uid", "custid", "userpseudoid"}, _joined(_PEOPLE, "", "s")]
_USER += [_joined(_PEOPLE, "name"), *_ranked("sessionid session email u")]
_ITEM = [_joined(_THINGS, *_ID) | {"iid"}, *_ranked("sku lineitemsku asin parentasin isbn stockcode")]
_ITEM += [_joined(_THINGS, "", "s")]
_TITLE = [_joined(_THINGS, "title") | {"title"}, _joined(_THINGS, "name") | {"name"}]
_COUNTS = _ranked("plays playcount listencount listens count counts quantity qty lineitemquantity purchases clicks")
_COUNTS += _ranked("itemspurchased views itemsviewed weight")
# These may as well describe the item or the order, so they are ratings only where nothing else is in the table.
VAGUE_RATINGS = {"weight", "value", "rate", "r"}

EVENTS: Roles = {
    "user": _USER,
    "item": [*_ITEM, _joined(_THINGS + " lineitem", "title", "name") | {"title"}, {"i"}],
    "rating": [
        *_ranked("rating ratings"),
        _joined(_THINGS + " user my your star review overall", "rating", "score", "stars"),
        *_ranked("stars score overall vote liked like thumbs label clicked click feedback preference"),
        *_COUNTS,
        *_ranked("rate value r"),
    ],
    "time": [
        *_ranked("timestamp datetime unixtime unixreviewtime epoch ts"),
        _joined("created rated reviewed purchased ordered watched played", "at", "on"),
        _joined("event rating review order purchase invoice transaction", "timestamp", "datetime", "date"),
        *_ranked("date eventtime reviewtime ordertime time"),
    ],
    "event": [_joined(_HAPPENINGS, "type", "name"), *_ranked("event action")],
}
TRUST: Roles = {
    "user": [_joined(_TRUSTING, *_NODE), {"user1", "userid1", "user1id", "usera"}, *_USER],
    "friend": [_joined(_TRUSTED, *_NODE), {"user2", "userid2", "user2id", "userb"}],
    "weight": _ranked("weight trust trustvalue value strength sign rating score"),
}
TITLES: Roles = {"item": [*_ITEM[:-1], {"id"}, _ITEM[-1]], "title": [*_TITLE, _ITEM[-1], *_ranked("label description")]}
RANKINGS: Roles = {
    "user": _USER,
    "item": _ITEM,
    "rank": _ranked("rank position"),
    "score": _ranked("score prediction"),
}
ID_LISTS: Roles = {"user": [*_USER[:3], {"id", "ids"}], "item": [*_ITEM, {"id", "ids"}]}
