"""Every form of the same rows gives the same data set."""

import bz2
import gzip
import logging
import lzma
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import io, sparse

from common.data.loading import load_dataset
from common.data.reading import read_ratings
from common.data.settings import DataSettings

_rng = np.random.default_rng(0)
ROWS = [
    (user, int(item), float(_rng.choice([1, 2.5, 4, 5])), 1_600_000_000 + int(_rng.integers(10**7)))
    for user in range(12)
    for item in _rng.choice(30, 6, replace=False)
]
FRAME = pd.DataFrame(ROWS, columns=["user", "item", "rating", "timestamp"])


def text(header, line="{0},{1},{2},{3}"):
    return header + "".join(line.format(*row, n=n) + "\n" for n, row in enumerate(ROWS))


CLEAN = text("user,item,rating,timestamp\n")


def content(source, **options):
    data = load_dataset(DataSettings(name="custom", **options), social=False, ratings=source)
    parts = [(p.user.tolist(), p.item.tolist(), p.rating.tolist()) for p in (data.train, data.validation, data.test)]
    return [str(user) for user in data.users], [str(item) for item in data.items], parts


EXPECTED = content(FRAME)


@pytest.fixture
def write(tmp_path):
    def write(data, name="ratings.csv"):
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return tmp_path / name

    return write


FORMS = {
    "comma": CLEAN,
    "no header": text(""),
    "no time": text("", "{0},{1},{2}"),
    "tab": CLEAN.replace(",", "\t"),
    "pipe": CLEAN.replace(",", "|"),
    "semicolon with decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "the same with no header": text("", "{0};{1};{2}").replace(".", ","),
    "double colon": text("", "{0}::{1}::{2}::{3}"),
    "runs of spaces": text("  user item   rating\n", " {0}   {1} {2}  "),
    "spaces after commas": text("user, item, rating\n", '{0}, "{1}", {2}'),
    "quotes": text('"user","item","rating"\n', '"{0}","{1}","{2}"'),
    "CRLF and a BOM": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "empty rows": "\n" + CLEAN.replace("\n3,", "\n\n,,,\n  \n3,") + ',,\n"","","",""\n',
    "a title": "Ratings, exported in March\n\n" + CLEAN,
    "a padded title": "Shop export,,,\nUser:,Bob,,\n,,,\n" + CLEAN,
    "a title and no header": "# Ratings of 2024 from the shop\n" + text("", "{0} {1} {2}"),
    "a repeated header": CLEAN.replace("\n3,", "\nuser,item,rating,timestamp\n3,", 1),
    "an index": FRAME.to_csv(),
    "an index saved twice": text("Unnamed: 0,user,item,rating\n", "{n},{0},{1},{2}"),
    "an index and pandas' numbers": text(",0,1,2\n", "{n},{0},{1},{2}"),
    "trailing separators": text("user,item,rating\n", "{0},{1},{2},"),
    "trailing separators and no header": text("", "{0},{1},{2},"),
    "MovieLens names": text("userId,movieId,rating,timestamp\n"),
    "words in another order": text("Date,STARS,Product ID,User ID\n", "{3},{2},{1},{0}"),
    "RecBole names": text("user_id:token\titem_id:token\trating:float\n", "{0}\t{1}\t{2}"),
    "play counts": text("listener,artist,plays\n", "{0},{1},{2}"),
    "extra columns": text("order_id,username,user_id,title,item_id,rating\n", "{n},x,{0},A|B,{1},{2}"),
    "reviews that span lines": text("user,item,review,rating\n", '{0},{1},"Good,\n""very"" good",{2}'),
    "unreadable dates that nothing needs": text("user,item,rating,date\n", "{0},{1},{2},01/02/2024"),
    "time before rating": text("", "{0},{1},{3},{2}"),
}


@pytest.mark.parametrize("form", FORMS)
def test_text_forms(form, write):
    assert content(write(FORMS[form])) == EXPECTED


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("BZ2", bz2), ("xz", lzma)])
def test_compressed(suffix, module, write):
    assert content(write(module.compress(CLEAN.encode()), f"r.csv.{suffix}")) == EXPECTED


def test_zip_made_on_a_mac(tmp_path):
    with zipfile.ZipFile(tmp_path / "r.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("export/r.csv", CLEAN)
        archive.writestr("__MACOSX/export/._r.csv", "x")
    assert content(tmp_path / "r.zip") == EXPECTED


def test_parquet_and_matlab(tmp_path):
    FRAME.to_parquet(tmp_path / "r.parquet")
    FRAME.set_index(["user", "item"]).to_parquet(tmp_path / "indexed.parquet")
    io.savemat(tmp_path / "r.mat", {"rating": FRAME.to_numpy()})
    for name in ("r.parquet", "indexed.parquet", "r.mat"):
        assert content(tmp_path / name) == EXPECTED
    assert read_ratings(tmp_path / "r.parquet", DataSettings())["user"].iloc[0] == "0"


@pytest.mark.parametrize(
    "source",
    [
        FRAME.sample(frac=1, random_state=1),
        FRAME.astype(str),
        FRAME.astype(float),
        FRAME.astype(object),
        FRAME.convert_dtypes(),
        FRAME.convert_dtypes(dtype_backend="pyarrow"),
        FRAME.astype({"user": pd.CategoricalDtype(range(20, -1, -1)), "item": "category"}),
        FRAME.set_index("user"),
        FRAME.reindex([-1, *FRAME.index]),
        pd.DataFrame(ROWS),
        sparse.coo_array((FRAME["rating"], (FRAME["user"], FRAME["item"]))),
        sparse.csr_matrix((FRAME["rating"], (FRAME["user"], FRAME["item"]))),
    ],
)
def test_forms_in_memory(source):
    assert content(source) == EXPECTED


def test_integers_from_python_come_back_as_integers():
    data = load_dataset(DataSettings(name="custom"), social=False, ratings=FRAME)
    assert data.users.tolist() == list(range(12))
    assert data.items.dtype == np.int64


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (text("kunde,artikel,note\n", "{0},{1},{2}"), {"user_column": "Kunde", "item_column": "artikel"}),
        (text("a,b,c\n", "{0},{1},{2}"), {"user_column": "1", "item_column": "2"}),
        (text("", "{n},{1},{2},{0},7,8"), {"user_column": "4", "item_column": "2"}),
        (text("", "{0}~{1}~{2}"), {"separator": "~"}),
        (text("", "{0}\t{1} {2}"), {"separator": "space"}),
        (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
    ],
)
def test_settings_describe_unusual_files(data, options, write):
    assert content(write(data), rating_column="3", **options) == EXPECTED


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (text("user,item\n", "{0},{1}"), {}),
        (text("", "{0} {1}"), {}),
        (text("", "{0},{1},{3}"), {}),
        (text("", "{0},{1},2024-01-31 10:00:00"), {}),
        (CLEAN, {"rating_column": "none"}),
    ],
)
def test_no_rating_column(data, options, write):
    data = load_dataset(DataSettings(name="custom", **options), social=False, ratings=write(data))
    assert not data.rated
    assert data.test.item.tolist() == EXPECTED[2][2][1]


IDS = ["NA", "007", "7", "1e5", "12345678901234567890123", "Жанна", "東京", "null", "a:b", "Toy Story", "=1+1", "7.0"]


@pytest.mark.parametrize("header", ["", "user,item\n"])
def test_ids_come_back_as_given(header, write):
    frame = read_ratings(write(header + "".join(f"{name},{name}\n" for name in IDS)), DataSettings())
    assert frame["user"].tolist() == frame["item"].tolist() == IDS


@pytest.mark.parametrize(
    ("data", "rows"),
    [
        ("7,9", [["7", "9"]]),
        ("user,item\nann,book\n", [["ann", "book"]]),
        ("ann,book\n", [["ann", "book"]]),
        ("u,i,5\n", [["u", "i", 5]]),
        ("ann,pen\nplayer,game\n", [["ann", "pen"], ["player", "game"]]),
        ("Ann Lee,Toy Story,4\n", [["Ann Lee", "Toy Story", 4]]),
        ('"Ann  Lee"   "Toy Story" 4\n', [["Ann  Lee", "Toy Story", 4]]),
        ("ann\tHeat, The\t4\n", [["ann", "Heat, The", 4]]),
        ('ann,"Heat, ""The""",4\n', [["ann", 'Heat, "The"', 4]]),
        ("a:1::b:2::4\n", [["a:1", "b:2", 4]]),
        ("user,item\nshop::1,sku::2\n", [["shop::1", "sku::2"]]),
        ("user,item,liked\n1,2,TRUE\n1,3,false\n", [["1", "2", 1], ["1", "3", 0]]),
    ],
)
def test_tiny_files(data, rows, write):
    assert read_ratings(write(data), DataSettings()).to_numpy().tolist() == rows


@pytest.mark.parametrize(
    "dates",
    [
        ["999999999", "1600000000", "1600000001"],
        ["1.5e9", "1600000000.25", "1600000000.5"],
        ["2023-12-31", "2024-01-02T10:00:00+09:00", "2024-01-02 02:00"],
        ["13/01/2024", "01/02/2024", "02/03/2024"],
        ["1/2/24", "1/13/24 9:00 AM", "1/13/24 1:00 PM"],
        ["02.01.2024", "01.02.2024", "01.02.2024 10:30"],
        ["31 Dec 2023", "2024/01/02", "February 1, 2024"],
    ],
)
def test_time_spellings_keep_their_order(dates, write):
    path = write("user;item;date\n" + "".join(f"1;{item};{date}\n" for item, date in enumerate(dates)))
    assert (np.diff(read_ratings(path, DataSettings(split="time"))["time"]) > 0).all()


def test_datetime_columns():
    dated = FRAME.assign(timestamp=pd.to_datetime(FRAME["timestamp"], unit="s", utc=True))
    assert content(dated, split="time") == content(FRAME, split="time")


def test_the_log_says_how_the_file_was_read(write, caplog):
    with caplog.at_level(logging.INFO):
        content(write(text("note;User ID;movieId\n", "x;{0};{1}")))
    for part in ("semicolon-separated", "72 rows", "12 users", "user = 'User ID'", "not used: 'note'", "14 test rows"):
        assert part in caplog.text


_ids = st.text(st.sampled_from("ab07 ,;|:\"'é東.-"), min_size=1, max_size=5).filter(lambda name: name == name.strip())


@given(st.lists(st.tuples(_ids, _ids, st.integers(1, 5)), min_size=1, max_size=8), st.sampled_from(",;\t"))
def test_what_pandas_writes_reads_back(rows, separator):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "r.csv")
        pd.DataFrame(rows, columns=["user", "item", "rating"]).to_csv(path, sep=separator)
        assert read_ratings(path, DataSettings()).to_numpy().tolist() == [list(row) for row in rows]
