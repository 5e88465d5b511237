"""Trust files, item files and lists of ids."""

import logging

import pandas as pd
import pytest
from scipy import sparse

from common.data.loading import load_dataset, load_titles
from common.data.reading.side_files import read_ids, read_trust
from common.data.settings import DataSettings
from common.errors import InputError

RATINGS = pd.DataFrame({"user": [1, 2, 3, 4], "item": [1, 1, 2, 2]})
CUSTOM = DataSettings(name="custom", split="random")


@pytest.fixture
def write(tmp_path):
    def write(text):
        (tmp_path / "side.txt").write_text(text, "utf-8")
        return tmp_path / "side.txt"

    return write


def links(trust):
    data = load_dataset(CUSTOM, social=True, ratings=RATINGS, trust=trust)
    assert (data.trust.data == 1).all()
    return sorted(zip(*(data.users[end] for end in data.trust.nonzero()), strict=True))


@pytest.mark.parametrize(
    "text",
    [
        "1 2\n3 1\n",
        " 1 2 1\n 3 1 0.5\n 2 4 -1\n",
        "1,2,1600000000\n3,1,1600000000\n",
        "1,2,1,2024-01-31\n3,1,1,2024-01-31\n2,4,0,2024-01-31\n",
        "trustee,truster\n2,1\n1,3\n",
        "user1,user2\n1,2\n3,1\n",
        "wer;wem;wert\n1;2;0,5\n3;1;1\n2;4;-1\n",
        ",source_id:token,target_id:token\n0,1,2\n1,3,1\n",
        "id,user_id,friend_id,note,since\n0,1,2,school,2019\n1,3,1,work,2020\n",
        "# Directed graph\n# FromNodeId\tToNodeId\n1\t2\n3\t1\n",
    ],
)
def test_trust_forms(text, write):
    assert links(write(text)) == [(1, 2), (3, 1)]


def test_trust_from_python():
    assert links(pd.DataFrame({"user": [1, 3], "friend": [2, 1]})) == [(1, 2), (3, 1)]
    assert links(sparse.coo_array(([1, 1, -1], ([1, 3, 2], [2, 1, 4])))) == [(1, 2), (3, 1)]


def test_numbered_user_ids_are_no_header(write):
    assert len(read_trust(write("user1,user2\nuser3,user1\n"), CUSTOM).user) == 2


def test_what_is_dropped_is_counted(write, caplog):
    with caplog.at_level(logging.INFO):
        kept = links(write("1 2 1\n2 1 1\n1 2 1\n3 3 1\n1 3 0\n1 4 1\n1 4 -1\n1 9 -1\n"))
    assert kept == [(1, 2), (2, 1)]
    assert "kept 2 links; dropped 1 self-loops, 1 repeats and 4 rows" in caplog.text


def test_users_with_links_alone_come_last_and_change_no_split(write):
    social = load_dataset(CUSTOM, social=True, ratings=RATINGS, trust=write("0 1\n1 ann\n"))
    plain = load_dataset(CUSTOM, social=False, ratings=RATINGS, trust="never read")
    assert social.users.tolist() == ["1", "2", "3", "4", "0", "ann"]
    assert social.train.shape == (6, 2) and social.trust.shape == (6, 6)
    assert social.train.user.tolist() == plain.train.user.tolist()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("8 9\n", "shares no user id"),
        ("1 1 1\n1 2 0\n", "no link between two different users"),
        ("1 2 3 4\n", "cannot tell who trusts whom"),
        ("trustee,weight\n1,1\n", "cannot tell who trusts whom"),
        ("user,friend,kind\n1,2,friend\n1,3,Blocked\n", "'kind' may mark distrust"),
        ("1 2 1\n1 3 maybe\n", "line 2, column 3: the weight 'maybe'"),
    ],
)
def test_bad_trust_files(text, message, write):
    with pytest.raises(InputError, match=message):
        links(write(text))


@pytest.mark.parametrize("name", ["custom", "demo"])
def test_a_social_model_needs_a_graph_or_an_explicit_none(name):
    with pytest.raises(InputError, match='data.trust=FILE, or data.trust=""'):
        load_dataset(DataSettings(name=name), social=True, ratings=RATINGS)
    assert load_dataset(DataSettings(name=name, trust=""), social=True, ratings=RATINGS).trust.nnz == 0


@pytest.mark.parametrize(
    "text",
    [
        'movieId,title,genres\n007,"Heat, The",Crime|Drama\n2,Amélie,Comedy|Drama\n2,Again,\n3,,\n',
        "007::Heat, The::Crime|Drama\n2::Amélie::Comedy\n",
        "007|Heat, The|01-Jan-1995||0|1\n2|Amélie|01-Jan-2001||1|0\n",
        "Product Name;price;ID\nHeat, The;3,5;007\nAmélie;4;2\n",
        "007\t1995\tHeat, The\n2\t2001\tAmélie\n",
    ],
)
def test_title_forms(text, write):
    assert load_titles(DataSettings(titles=str(write(text)))).to_dict() == {"007": "Heat, The", "2": "Amélie"}


def test_quotes_in_movielens_titles_are_text(write):
    assert load_titles(CUSTOM, write('1::Heat::Crime\n2::"Great" Cats::Music\n'))["2"] == '"Great" Cats'


def test_titles_from_python():
    assert load_titles(CUSTOM, pd.DataFrame({"name": ["Heat"], "item_id": [7]})).to_dict() == {"7": "Heat"}
    assert load_titles(CUSTOM, pd.Series({7: "Heat"})).to_dict() == {"7": "Heat"}
    assert load_titles(CUSTOM) is None


def test_a_presets_titles_never_label_other_ratings():
    assert load_titles(DataSettings(name="ml1m", ratings="mine.csv")) is None


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("007\nNA\n\n007\n", ["007", "NA"]),
        ("\ufeffItem ID\r\n1\r\n2", ["1", "2"]),
        ("Out of stock\n\nitem_id\n1\n", ["1"]),
        ("book\n1\nitem\n", ["book", "1", "item"]),
        ("Toy Story\nHeat, The\n", ["Toy Story", "Heat, The"]),
        ("Toy Story\n", ["Toy Story"]),
        ("1,Heat\n2,Cats\n", ["1", "2"]),
        (",item\n0,a\n1,b\n", ["a", "b"]),
        ("user,rank,item\nann,1,a\n", ["a"]),
    ],
)
def test_id_lists(text, ids, write):
    assert read_ids(write(text), "item")[0].tolist() == ids


@pytest.mark.parametrize(("text", "message"), [("", "empty"), ("user\n", "no rows"), ("1,2,3\n", "one id a line")])
def test_bad_id_lists(text, message, write):
    with pytest.raises(InputError, match=message):
        read_ids(write(text), "user")
