"""The `data.*` settings: which files to read, how to read them and how to split them."""

import math
from dataclasses import dataclass

from common.errors import InputError
from common.settings import auto, setting

PRESET = "preset"
ROW_ORDER = "order"  # as `time_column`: the rows are in the order in which they happened
NAMES: tuple[str, ...] = ("ml100k", "ml1m", "filmtrust", "douban", "ciao", "epinions", "cfgan_ml100k", "cfgan_ciao")
NAMES += ("ml1m_next", "beauty", "toys", "sports", "ciao_future", "ciao_small", "gowalla", "yelp2018", "demo", "custom")

FILES = ("ratings", "trust", "test", "titles")  # the settings that name a file

MAX_BYTES = 2 * 2**30  # of one file, after decompression
# Real tables compress about 5 to 1. A limit on the ratio refuses a runaway archive long before MAX_BYTES would.
MAX_EXPANSION, MIN_EXPANDED_BYTES = 200, 32 * 2**20
MAX_ROWS = 100_000_000
MAX_COLUMNS = 1000

_SPELT_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class DataSettings:
    # The named data set. "demo" is generated, and "custom" has no files of its own.
    name: str = setting("demo", choices=NAMES)
    # The ratings file. Here and in the next three, "preset" is the named set's own file and "" is none.
    ratings: str = setting(PRESET)
    # Who trusts whom. Only social models read it.
    trust: str = setting(PRESET)
    # Test rows. With a test file, `test_fraction` has no effect and `split` only says how to validate.
    test: str = setting(PRESET)
    # An item file with a title for each id.
    titles: str = setting(PRESET)
    # The share of rows held out for testing; 0 means no test set. Auto is 0.2, but under "custom" it is 0 unless
    # `split` is "leave_one_out".
    test_fraction: float = auto(float, at_least=0, below=1)
    # The share of the trust links held out, to test suggested friends on.
    test_links: float = setting(0.0, at_least=0, below=1)
    # The share of the other rows held out for validation; 0 means no validation.
    validation_fraction: float = setting(0.1, at_least=0, below=1)
    # Hold out rows at random, one row of each user (the latest, if there are times), or the latest rows of all.
    # Auto goes by time under "custom" if the data has times, and otherwise at random.
    split: str = auto(str, choices=("random", "leave_one_out", "time"))
    # Seeds the split and nothing else.
    split_seed: int = setting(0, at_least=0)
    # Whether the final model also learns from the validation rows. If not, they are only its input.
    train_on_validation: bool = setting(True)
    # Whether items that a user already has may be listed and may be hits.
    repeats: bool = setting(False)
    # Users and items with fewer events are dropped, again and again until all that are left have this many.
    min_events: int = setting(1, at_least=1)
    # Lower ratings are seen but not positive. With no threshold, every rating above 0 is positive.
    min_rating: float = setting(-math.inf)
    # A number that stands for "not rated", such as 0 or -1. Such rows are positives with no rating.
    unrated: float = setting(-math.inf)
    # Weights of kinds of event beyond or in place of the usual ones, as in "view=1,wish=2,refund=-3,search=0".
    event_weights: str = setting("")
    # The encoding of the user's text files, such as latin-1, cp1252 or utf-16.
    encoding: str = setting("utf-8")
    # What separates the columns of ratings: one character, "::", "tab" or "space". "" finds it from the first lines.
    separator: str = setting("")
    # Whether the first row of the ratings names the columns.
    header: bool = auto(bool)
    # The user column, by header name or by position from 1. Here and in the next four, "" finds the column.
    user_column: str = setting("")
    # The item column.
    item_column: str = setting("")
    # The rating or count column; "none" reads every row as a plain interaction.
    rating_column: str = setting("")
    # The column of dates or epoch times; "none" ignores times, and "order" takes the order of the rows.
    time_column: str = setting("")
    # The column of kinds of event, such as view and purchase; "none" ignores kinds.
    event_column: str = setting("")
    # How dates are written: "day_first", "month_first" or a pattern such as "%d/%m/%Y %H:%M". "" finds it.
    time_format: str = setting("")
    # Users in the generated data.
    demo_users: int = setting(600, at_least=2, at_most=10_000_000)
    # Items in the generated data.
    demo_items: int = setting(400, at_least=4, at_most=10_000_000)
    # Ratings in the generated data. Auto is 30 a user, or fewer if there are few items.
    demo_ratings: int = auto(int, at_least=1, at_most=MAX_ROWS)

    def __post_init__(self) -> None:
        for separator in self.separators:
            if separator != "::" and (len(separator.encode()) > 1 or separator in '"\n\r'):
                raise InputError(
                    f"data.separator must be one ASCII character, '::', 'tab' or 'space', not {separator!r}."
                )
        if self.time_format not in ("", "day_first", "month_first") and "%" not in self.time_format:
            raise InputError("data.time_format must be day_first, month_first or a pattern such as %d/%m/%Y %H:%M.")

    @property
    def separators(self) -> tuple[str, ...]:
        """The one that is set, if any."""
        return (_SPELT_SEPARATORS.get(self.separator.casefold(), self.separator),) if self.separator else ()

    @property
    def columns(self) -> dict[str, str]:
        """The column settings by role."""
        chosen = {role: getattr(self, f"{role}_column") for role in ("user", "item", "rating", "time", "event")}
        return chosen | {"time": "none"} if self.time_column == ROW_ORDER else chosen

    @property
    def test_share(self) -> float:
        """`test_fraction`, with auto worked out."""
        if self.test_fraction is not None:
            return self.test_fraction
        return 0.0 if self.name == "custom" and self.split != "leave_one_out" else 0.2
