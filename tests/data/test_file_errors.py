"""A file that cannot be used gets one short message with its name, the line and the cause."""

import gzip
import zipfile

import pandas as pd
import pytest

from common.data.loading import load_dataset
from common.data.reading import files, table
from common.data.settings import DataSettings
from common.errors import InputError

HEADER = "user,item,rating\n"
DATED = "user,item,date\n1,1,{}\n1,2,{}\n"


def refusal(path, data=None, **options):
    if data is not None:
        path.write_bytes(data.encode() if isinstance(data, str) else data)
    with pytest.raises(InputError) as error:
        load_dataset(DataSettings(name="custom", ratings=str(path), **options), social=False)
    message = str(error.value).replace(str(path), "FILE")
    assert "FILE" in message
    assert len(message) < 400
    return message


@pytest.mark.parametrize(
    ("data", "options", "parts"),
    [
        ("", {}, ["is empty"]),
        ("\n  \n", {}, ["is empty"]),
        (HEADER, {}, ["header but no rows"]),
        (HEADER + "1,2,3\n\n2,,3\n", {}, ["line 4", "'item'", "id is missing"]),
        ("Title\n\n" + HEADER + "1,2,3\n1, ,3\n", {}, ["line 5", "'item'", "id is missing"]),
        ('user,item,note\n1,2,"a\nb"\n1,,c\n', {}, ["line 4", "id is missing"]),
        (HEADER + "1,2,3\n1,3,five\n", {}, ["line 3", "'five'", "not a finite number"]),
        ("1,2,five\n1,3,4\n", {}, ["line 1", "'five'"]),
        (HEADER + "1,2,inf\n", {}, ["line 2", "not a finite number"]),
        (HEADER + "1,2,1e60\n", {}, ["line 2", "not a finite number"]),
        ('user,item,plays\n1,2,3\n1,3,"1,200"\n', {}, ["line 3", "thousands"]),
        (HEADER + "1,2,3\n1,3\n1,4,5\n", {}, ["line 3", "expected 3 values but found 2"]),
        (HEADER + "1,2,3,5\n1,3,4,5\n", {}, ["line 2", "expected 3 values but found 4"]),
        ("1,2\n1,3,4\n1,4,5\n", {}, ["line 1", "expected 3 values"]),
        ('user,item,note\n1,2,"open\n1,3,x\n1,4,"a" b\n', {}, ["line 2", "quote"]),
        ('user,item\n1,2\n1,"3\n', {}, ["line 3", "quote"]),
        ("1,2,3\n" + HEADER + "1,3,4\n", {}, ["line 1", "above the header"]),
        (HEADER + "1,2,3\n", {"min_rating": 4.0}, ["data.min_rating=4", "highest is 3"]),
        (HEADER + "1,2,-1\n", {}, ["is above 0"]),
        ("user,item\n1,2\n", {"min_rating": 4.0}, ["no rating column"]),
        ((HEADER + "1,2,3\nJosé,2,3\n").encode("cp1252"), {}, ["line 3", "data.encoding"]),
        ((HEADER + "1,2,3\n").encode("utf-16-le"), {}, ["data.encoding"]),
        ("1\n2\n", {}, ["only one column"]),
        ("1,2,3,4,5,6\n", {}, ["6 unnamed columns", "ambiguous", "data.user_column"]),
        ("1,2,3,4\n", {}, ["4 unnamed columns", "ambiguous"]),
        ("1,2,3,4,5,6\n", {"user_column": "1", "item_column": "2"}, ["data.rating_column"]),
        ("".join(f"{row},{row // 5},{row * 7}\n" for row in range(20)), {}, ["ambiguous"]),
        ("2024-01-31,1,2\n", {}, ["ambiguous"]),
        (",1,2\n,1,3\n", {}, ["no rows that can be used"]),
        ("kunde,artikel,note\n1,2,3\n", {}, ["'kunde'", "data.user_column"]),
        ("user_id,track_id,artist_id\n1,2,3\n", {}, ["'track_id' or 'artist_id'", "data.item_column"]),
        (HEADER + "1,2,3\n", {"user_column": "usr"}, ["Did you mean 'user'"]),
        (HEADER + "1,2,3\n", {"user_column": "2", "item_column": "item"}, ["same column"]),
        (HEADER + "1,2,3\n", {"split": "time"}, ["no time column"]),
        (DATED.format(5, 5), {"split": "time"}, ["same time"]),
        (DATED.format("01/02/2024", "03/02/2024"), {"split": "time"}, ["line 2", "day from the month"]),
        (DATED.format("13/02/2024", "02/14/2024"), {"split": "time"}, ["line 3", "day from the month"]),
        (DATED.format("2024-01-31", "soon"), {"split": "time"}, ["line 3", "'soon'", "not a date"]),
        (DATED.format("2024-01-31", ""), {"split": "time"}, ["line 3", "time is missing"]),
        (DATED.format("01/02/2024", "03/02/2024"), {}, ["data.time_format", "data.time_column=none"]),
        (DATED.format("13/02/2024", "14/02/2024"), {"time_format": "month_first"}, ["line 2", "not a date"]),
        ("user,item,shipped,paid\n1,2,2024-01-31,2024-01-30\n", {}, ["'shipped' or 'paid'", "data.time_column"]),
        ("käufer,ware\nanna,brot\nbernd,salz\n", {}, ["line 1", "data.header"]),
        ("user,item,price,weight\n1,2,3.5,0.25\n", {}, ["'weight'", "data.rating_column"]),
        ("user,item,critic_score\n1,2,71\n", {}, ["'critic_score'", "data.rating_column"]),
        ("user,item,event\n1,2,view\n1,3,poke\n", {}, ["poke", "data.event_weights"]),
        (HEADER + "".join(f"1,{n},{n % 2 * n}\n" for n in range(11)), {}, ["data.unrated=0", "data.min_rating=1"]),
        (HEADER + "".join(f"1,{n},{n if n % 2 else -1}\n" for n in range(11)), {}, ["data.unrated=-1"]),
        ('user\titem\tsong\n1\t2\t"Heroes\n1\t3\tx\n2\t4\tMix 12"\n2\t5\ty\n', {}, ["line 2", "quote"]),
        ('user,song,item\n1,"Heroes,2\n2,Mix 12",4\n2,y,5\n', {}, ["line 2", "quote"]),
        (HEADER + "1,9.78044E+12,3\n", {}, ["line 2", "cut the id"]),
        ("7:\n11,4,2005-01-01\n12,5,2005-01-02\n8:\n11,3,2005-01-01\n", {}, ["blocks"]),
        ("".join(f"{n}," + ",".join(["99", "1.5"] * 15) + "\n" for n in range(4)), {}, ["matrix"]),
        ("user," + ",".join(f"Film {n}" for n in range(25)) + "\n7" + ",4" * 25 + "\n", {}, ["matrix"]),
        (",".join("1" * 1001), {}, ["1,001 columns", "limit"]),
    ],
)
def test_bad_text(data, options, parts, tmp_path):
    message = refusal(tmp_path / "r.csv", data, **options)
    assert all(part in message for part in parts), message


@pytest.mark.parametrize("name", ["r.gz", "r.bz2", "r.xz", "r.zip", "r.parquet", "r.mat", "r.xlsx", "r.jsonl.gz"])
def test_content_that_does_not_match_its_name(name, tmp_path):
    assert "cannot be read" in refusal(tmp_path / name, HEADER + "1,2,3\n")


def test_missing_file_and_folder(tmp_path):
    assert "does not exist" in refusal(tmp_path / "r.csv")
    assert "has no rows" in refusal(tmp_path)


def test_truncated_download(tmp_path):
    assert "cannot be read" in refusal(tmp_path / "r.gz", gzip.compress(b"1,2,3\n" * 1000)[:-12])


def test_zip_of_several_files(tmp_path):
    with zipfile.ZipFile(tmp_path / "r.zip", "w") as archive:
        archive.writestr("a.csv", "1,2")
        archive.writestr("b.csv", "1,2")
    assert "a.csv, b.csv" in refusal(tmp_path / "r.zip")


def test_a_test_file_of_nothing_but_training_rows(tmp_path):
    path = tmp_path / "r.csv"
    assert "not also in the training" in refusal(path, HEADER + "1,1,5\n1,2,4\n2,3,4\n", test=str(path))


def test_a_workbook_with_two_sheets_of_rows(tmp_path):
    with pd.ExcelWriter(tmp_path / "r.xlsx") as book:
        for year in ("2023", "2024"):
            pd.DataFrame({"user": [1], "item": [2]}).to_excel(book, sheet_name=year)
    assert "2023, 2024" in refusal(tmp_path / "r.xlsx")


def test_size_limit(tmp_path):
    with (tmp_path / "r.csv").open("wb") as file:
        file.truncate(files.MAX_BYTES + 1)
    assert "2 GiB" in refusal(tmp_path / "r.csv")


def test_expansion_limits(tmp_path, monkeypatch):
    assert "expands more than 200 times" in refusal(tmp_path / "r.gz", gzip.compress(b"1,2\n" * 2**18) * 1000)
    monkeypatch.setattr(files, "MAX_BYTES", 1000)
    assert "which is the limit" in refusal(tmp_path / "r.gz", gzip.compress(b"1,2\n" * 251))


def test_row_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(table, "MAX_ROWS", 2)
    pd.DataFrame({"user": [1, 2, 3], "item": 1}).to_parquet(tmp_path / "r.parquet")
    assert "3 rows, and the limit is 2" in refusal(tmp_path / "r.csv", "1,2\n1,3\n1,4\n")
    assert "3 rows, and the limit is 2" in refusal(tmp_path / "r.parquet")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (pd.DataFrame(), "has no rows"),
        (pd.DataFrame({"user": [], "item": []}), "has no rows"),
        (pd.DataFrame({"user": [1, 2], "item": [1, None]}), "DataFrame, row 2, 'item': the id is missing"),
        (pd.DataFrame({"user": [1, 2], "item": ["a", " "]}), "row 2, 'item': the id is missing"),
        (pd.DataFrame({"user": [1e18], "item": [1]}), "lost digits"),
        (pd.DataFrame({"user": [1], "item": [[1, 2]]}), "one value in each cell"),
        ([(1, 2)], "not list"),
        (None, "data.ratings=FILE"),
    ],
)
def test_bad_sources_in_memory(source, message):
    with pytest.raises(InputError, match=message):
        load_dataset(DataSettings(name="custom"), social=False, ratings=source)


@pytest.mark.parametrize(("name", "value"), [("encoding", "klingon"), ("separator", "<>"), ("time_format", "dd/mm")])
def test_bad_reading_settings(name, value, tmp_path):
    (tmp_path / "r.csv").write_text("1,2\n")
    with pytest.raises(InputError, match=f"data.{name}"):
        load_dataset(DataSettings(name="custom", **{name: value}), social=False, ratings=tmp_path / "r.csv")
