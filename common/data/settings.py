"""The `data.*` settings: which files to read, how to read them and how to split them."""

import math
from dataclasses import dataclass

from common.settings import setting

PRESET = "preset"
NAMES = ("ml100k", "ml1m", "filmtrust", "douban", "ciao", "epinions", "cfgan_ml100k", "cfgan_ciao", "demo", "custom")

MAX_BYTES = 2 * 2**30  # of one file, after decompression
MAX_ROWS = 100_000_000
MAX_COLUMNS = 1000


@dataclass(frozen=True)
class DataSettings:
    # The named data set. "demo" is generated, and "custom" has no files of its own.
    name: str = setting("demo", choices=NAMES)
    # The ratings file. Here and in the next three, "preset" is the named set's own file and "" is none.
    ratings: str = setting(PRESET)
    # Who trusts whom. Only social models read it.
    trust: str = setting(PRESET)
    # Test rows. With a test file, `test_fraction` and `split` have no effect.
    test: str = setting(PRESET)
    # An item file with a title for each id.
    titles: str = setting(PRESET)
    # The share of rows held out for testing; 0 means no test set.
    test_fraction: float = setting(0.2, at_least=0, below=1)
    # The share of the other rows held out for validation; 0 means no validation.
    validation_fraction: float = setting(0.1, at_least=0, below=1)
    # Hold out rows at random, one row of each user (the latest, if there are times), or the latest rows of all.
    split: str = setting("random", choices=("random", "leave_one_out", "time"))
    # Seeds the split and nothing else.
    split_seed: int = setting(0, at_least=0)
    # Lower ratings are seen but not positive. With no threshold, every rating above 0 is positive.
    min_rating: float = setting(-math.inf)
    # The encoding of the user's text files, such as latin-1, cp1252 or utf-16.
    encoding: str = setting("utf-8")
    # What separates the columns of ratings: one character, "::", "tab" or "space". "" finds it from the first lines.
    separator: str = setting("")
    # The user column, by header name or by position from 1. Here and in the next three, "" finds the column.
    user_column: str = setting("")
    # The item column.
    item_column: str = setting("")
    # The rating or count column; "none" reads every row as a plain interaction.
    rating_column: str = setting("")
    # The column of dates or epoch times; "none" ignores times.
    time_column: str = setting("")
    # Users in the generated data.
    demo_users: int = setting(600, at_least=2, at_most=10_000_000)
    # Items in the generated data.
    demo_items: int = setting(400, at_least=4, at_most=10_000_000)
    # Ratings in the generated data; 0 means 30 a user, or fewer if there are few items.
    demo_ratings: int = setting(0, at_least=0, at_most=MAX_ROWS)
