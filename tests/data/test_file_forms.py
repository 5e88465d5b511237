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
from common.data.reading.events import read_events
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
    data = load_dataset(DataSettings(**({"split": "random"} | options)), social=False, ratings=source)
    parts = [(p.user.tolist(), p.item.tolist(), p.rating.tolist()) for p in (data.train, data.validation, data.test)]
    return [str(user) for user in data.users], [str(item) for item in data.items], parts


def rows_of(source, **options):
    events = read_events(source, DataSettings(**options))
    return [
        list(row)
        for row in zip(events.user, events.item, *([] if events.value is None else [events.value]), strict=True)
    ]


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
    "a very long review": text("user,item,review,rating\n", '{0},{1},"Good,\nvery",{2}').replace(
        "very", "so " * 50_000, 1
    ),
    "ids saved as floats": text("user,item,rating\n", "{0}.0,{1}.0,{2}"),
    "another name for the rating": text("user,item,my_score\n", "{0},{1},{2}"),
    "a weight that is a count": text("userID\tartistID\tweight\n", "{0}\t{1}\t{2}"),
    "a weight beside the quantity": text("user,item,price,weight,quantity\n", "{0},{1},3.5,{n},{2}"),
    "guests": CLEAN + ",3,4,1600000000\nNA,5,4,1600000000\n",
    "totals and placeholders": "# Report\n\n"
    + text("User ID,Item ID,Items viewed\n,,99,Grand total\n", "{0},{1},{2}")
    + "(not set),3,1\n3,(not set),1\nTotal,,5\n",
    "a shop's orders": text(
        "Name,Email,Created at,Lineitem quantity,Lineitem name,Lineitem sku\n",
        "#{n},{0},2024-01-31 10:00:00 -0500,{2},Hat,{1}",
    ),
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
    assert rows_of(tmp_path / "r.parquet")[0][0] == "0"


def test_workbooks_json_and_folders_of_parquet(tmp_path):
    FRAME.to_excel(tmp_path / "r.xlsx")
    with pd.ExcelWriter(tmp_path / "titled.xlsx") as book:
        pd.DataFrame([["Ratings of March"]]).to_excel(book, header=False, index=False)
        FRAME.to_excel(book, startrow=2, startcol=1, index=False)
    FRAME.to_json(tmp_path / "r.jsonl.gz", orient="records", lines=True)
    FRAME.assign(month=FRAME["user"] % 3).to_parquet(tmp_path / "parts", partition_cols="month")
    (tmp_path / "parts" / "_SUCCESS").touch()
    for name in ("r.xlsx", "titled.xlsx", "r.jsonl.gz", "parts"):
        assert content(tmp_path / name) == EXPECTED, name


def test_lines_of_a_user_and_their_items(write):
    expected = [["0", "5"], ["0", "7"], ["0", "9"], ["1", "5"], ["3", "2"], ["3", "4"]]
    assert rows_of(write("0 5 7 9\n1 5\n2\n3 2 4 \n")) == expected


@pytest.mark.parametrize(("header", "rows"), [(True, 2), (False, 3)])
def test_a_header_that_cannot_be_told_from_a_row_is_a_setting(header, rows, write):
    assert len(rows_of(write("käufer,ware\nanna,brot\nbernd,salz\n"), header=header)) == rows


def test_spellings_of_one_id_are_one_id(write):
    assert rows_of(write("user,item\nAnn Lee,1\nAnn\u00a0Lee,2\nJos\u00e9,1.0\nJose\u0301,2\n")) == [
        ["Ann Lee", "1"],
        ["Ann Lee", "2"],
        ["José", "1"],
        ["José", "2"],
    ]
    assert rows_of(pd.DataFrame({"user": [1.0, "1", 1], "item": ["2.5", "2.0", "x"]})) == [
        ["1", "2.5"],
        ["1", "2.0"],
        ["1", "x"],
    ]


@pytest.mark.parametrize(("gap", "options"), [("", {}), ("NA", {}), ("0", {"unrated": 0.0})])
def test_a_gap_is_a_positive_with_no_rating(gap, options, write):
    settings = DataSettings(test_fraction=0.0, min_rating=4.0, **options)
    known = load_dataset(settings, social=False, ratings=write(f"user,item,rating\n1,1,5\n1,2,{gap}\n1,3,2\n")).known
    assert known.positive.tolist() == [True, True, False]
    np.testing.assert_array_equal(known.rating, [5, np.nan, 2])


@pytest.mark.parametrize("scale", [(0, 1), (-1, 1), (-1, 0, 1), (-2, -1, 1, 2), (-9.5, -3, -1, 2, 7, 10)])
def test_clear_scales_are_not_questioned(scale):
    frame = pd.DataFrame({"user": 1, "item": range(60), "rating": np.resize(scale, 60)})
    known = load_dataset(DataSettings(test_fraction=0.0), social=False, ratings=frame).known
    assert known.positive.sum() == (frame["rating"] > 0).sum()


def test_dates_are_the_time_under_any_name_but_an_items_own(write):
    path = write("t_dat,user,item,release_date\n1970-01-02,1,2,1950-01-01\n")
    assert read_events(path, DataSettings()).time.tolist() == [86400]


@pytest.mark.parametrize(
    "source",
    [
        FRAME.sample(frac=1, random_state=1),
        FRAME.astype(str),
        FRAME.astype(float),
        FRAME.astype(object),
        FRAME.astype("float64[pyarrow]"),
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
    data = load_dataset(DataSettings(split="random", **options), social=False, ratings=write(data))
    assert not data.rated
    assert data.test.item.tolist() == EXPECTED[2][2][1]


IDS = ["NA", "007", "7", "1e5", "12345678901234567890123", "Жанна", "東京", "null", "a:b", "Toy Story", "=1+1", "7.5"]


@pytest.mark.parametrize("header", ["", "user,item\n"])
def test_ids_come_back_as_given(header, write):
    path = write(header + "".join(f"{name},{name}\n" for name in IDS))
    assert rows_of(path, header=bool(header)) == [[name, name] for name in IDS]


@pytest.mark.parametrize(
    ("data", "rows"),
    [
        ("7,9", [["7", "9"]]),
        ("user,item\nann,book\n", [["ann", "book"]]),
        ("ann,book\n", [["ann", "book"]]),
        ("u,i,5\n", [["u", "i", 5]]),
        ("ann,pen\nplayer,game\nann,ink\n", [["ann", "pen"], ["player", "game"], ["ann", "ink"]]),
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
    assert rows_of(write(data)) == rows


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
        ["Fri 05/01/2024", "Sat 13/01/2024", "Thu 01/02/2024"],
        ["10:00 05/01/2024", "09:00 13/01/2024", "08:00 01/02/2024"],
        ["Fri Jan 05 2024 10:00:00 GMT+0100 (CET)", "Fri Jan 05 2024 09:30:00 GMT+0000", "2024-01-05T09:45:00Z"],
        ["20231231", "20240101", "20240102"],
    ],
)
def test_time_spellings_keep_their_order(dates, write):
    path = write("user;item;date\n" + "".join(f"1;{item};{date}\n" for item, date in enumerate(dates)))
    assert (np.diff(read_events(path, DataSettings()).time) > 0).all()


@pytest.mark.parametrize(
    ("cell", "form"),
    [("1972-09-27", ""), ("27/09/1972", "day_first"), ("09/27/72", "month_first"), ("1972_271", "%Y_%j")],
)
def test_times_are_unix_seconds(cell, form, write):
    assert read_events(write(f"user,item,time\n1,2,{cell}\n"), DataSettings(time_format=form)).time == [86_400_000]


@pytest.mark.parametrize("unit", [1, 10**3, 10**6, 10**9])
def test_epoch_times_in_any_unit(unit, write):
    assert read_events(write(f"1,2,{1_700_000_000 * unit}\n"), DataSettings()).time == pytest.approx([1.7e9], abs=1e-3)


def test_datetime_columns():
    dated = FRAME.assign(timestamp=pd.to_datetime(FRAME["timestamp"], unit="s", utc=True))
    assert content(dated, split="time") == content(FRAME, split="time")


def test_the_log_says_how_the_file_was_read(write, caplog):
    with caplog.at_level(logging.INFO):
        content(write(text("note;User ID;movieId\n", "x;{0};{1}")))
    for part in ("separated by ';'", "72 rows", "12 users", "user = 'User ID'", "not used: 'note'", "14 test rows"):
        assert part in caplog.text


_ids = st.text(st.sampled_from("ab07 ,;|:\"'é東.-"), min_size=1, max_size=5).filter(
    lambda name: name == name.strip() and not name.endswith(".0") and not name.endswith(".00")
)


@given(st.lists(st.tuples(_ids, _ids, st.integers(1, 5)), min_size=1, max_size=8), st.sampled_from(",;\t"))
def test_what_pandas_writes_reads_back(rows, separator):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "r.csv")
        pd.DataFrame(rows, columns=["user", "item", "rating"]).to_csv(path, sep=separator)
        assert rows_of(path) == [list(row) for row in rows]
