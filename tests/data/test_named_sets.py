"""Finding and downloading the published sets, against a server on the loopback address."""

import functools
import hashlib
import http.server
import threading
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from scipy import io

from common.data.loading import load_dataset, load_titles
from common.data.named import NAMED_SETS
from common.data.settings import NAMES, DataSettings
from common.errors import InputError

RATINGS = b"1::1::5::978300760\n1::2::3::978300761\n2::1::4::978300762\n"


def sha256(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("GAN_RECSYS_DATA", str(tmp_path / "data"))
    return tmp_path / "data"


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Serves an archive and two plain files, and points a named set at one of those addresses."""
    site = tmp_path / "site"
    site.mkdir()
    with zipfile.ZipFile(site / "set.zip", "w") as archive:
        archive.writestr("ml-1m/ratings.dat", RATINGS)
        archive.writestr("ml-1m/movies.dat", "1::Amélie (2001)::Comedy\n".encode("latin-1"))
    (site / "Ciao.train").write_text("0 0 5\n1 1 4\n")
    (site / "Ciao.test").write_text("0 1 5\n")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=site)
    server = http.server.HTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def publish(name, path, checksums=None):
        checksums = checksums or {file.name: sha256(file.read_bytes()) for file in site.iterdir()}
        url = f"http://127.0.0.1:{server.server_port}/{path}"
        monkeypatch.setitem(NAMED_SETS, name, replace(NAMED_SETS[name], url=url, checksums=checksums))
        return DataSettings(name=name)

    yield publish
    server.shutdown()
    server.server_close()


def test_every_name_has_a_source():
    assert set(NAMES) == {*NAMED_SETS, "demo", "custom"}


def test_an_archive_is_downloaded_once(folder, publish, capsys):
    assert len(load_dataset(publish("ml1m", "set.zip"), social=False).users) == 2
    assert "100%" in capsys.readouterr().err
    assert sorted(file.name for file in (folder / "ml-1m").iterdir()) == ["movies.dat", "ratings.dat"]
    assert load_titles(publish("ml1m", "gone.zip")).to_dict() == {"1": "Amélie (2001)"}


def test_plain_files_are_downloaded_and_give_the_split(folder, publish):
    data = load_dataset(publish("cfgan_ciao", ""), social=False)
    assert (data.protocol["split"], len(data.known), len(data.test)) == ("given", 2, 1)


@pytest.mark.parametrize(
    ("path", "checksums"),
    [("gone.zip", None), ("set.zip", {"set.zip": sha256(b"other")}), ("set.zip", {"ratings.dat": sha256(b"other")})],
)
def test_a_failed_download_leaves_nothing_and_says_what_to_put_where(path, checksums, folder, publish):
    with pytest.raises(InputError, match="ratings.dat and movies.dat") as error:
        load_dataset(publish("ml1m", path, checksums), social=False)
    assert str(folder / "ml-1m") in str(error.value)
    assert not list((folder / "ml-1m").iterdir())


def test_titles_are_never_a_reason_to_download_or_to_fail(folder, publish):
    (folder / "ml-1m").mkdir(parents=True)
    (folder / "ml-1m" / "ratings.dat").write_bytes(RATINGS)
    assert load_titles(publish("ml1m", "gone.zip")) is None


def test_a_set_with_no_download_says_what_to_put_where(folder):
    with pytest.raises(InputError, match="by hand.*ratings.txt and trusts.txt.*douban"):
        load_dataset(DataSettings(name="douban"), social=True)
    assert not folder.exists()


def test_ciao_takes_its_rating_from_the_fourth_column(folder):
    (folder / "ciao").mkdir(parents=True)
    io.savemat(folder / "ciao" / "rating.mat", {"rating": np.array([[1, 1, 20, 3, 1], [2, 1, 20, 5, 2]])})
    io.savemat(folder / "ciao" / "trustnetwork.mat", {"trustnetwork": np.array([[1, 2]])})
    data = load_dataset(DataSettings(name="ciao"), social=True)
    assert (data.users.tolist(), data.known.rating.tolist(), data.trust.nnz) == (["1", "2"], [3, 5], 1)
    assert not load_dataset(DataSettings(name="ciao", rating_column="none"), social=False).rated
