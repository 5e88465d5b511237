"""The published data sets: their files, where they come from and how they are laid out."""

import os
import tempfile
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from common.data.settings import ROW_ORDER, DataSettings
from common.errors import InputError


@dataclass(frozen=True)
class NamedSet:
    folder: str  # under the data folder
    files: dict[str, str]  # file name by role: ratings, trust, test or titles
    url: str  # a zip archive that holds the files, or the folder that does
    checksums: dict[str, str] = field(default_factory=dict)  # by archive or file name; none: fetched by hand
    layout: DataSettings = DataSettings()  # how to read the files
    protocol: dict[str, Any] = field(default_factory=dict)  # its presets' `data` settings, if not a random split


_MOVIELENS = "https://files.grouplens.org/datasets/movielens/"
_CFGAN = "https://raw.githubusercontent.com/Bigdasgit/CFGAN/cf04729a52d508e29c292e86a918b19bf952d75d/datasets/"
_S3REC = "https://raw.githubusercontent.com/RUCAIBox/CIKM2020-S3Rec/2a81540ae18615d88ef88227b0c066e5b74781e5/data/"
_LIGHTGCN = "https://raw.githubusercontent.com/kuandeng/LightGCN/b067ec05f16a24e0e1efe63cd82385f0c469af20/Data/"
_SASREC = "https://raw.githubusercontent.com/asash/ml1m-sas-mapping/56013fb1def17a503613b5b914c2809ed18f607c/"


def _in_order(folder: str, file: str, url: str, sha256: str) -> NamedSet:
    """A benchmark of next-item prediction, on which nothing may learn from a user's last two items."""
    protocol = {"split": "leave_one_out", "train_on_validation": False}
    return NamedSet(
        folder, {"ratings": file}, url, {file: f"sha256:{sha256}"}, DataSettings(time_column=ROW_ORDER), protocol
    )


NAMED_SETS = {
    "ml100k": NamedSet(
        "ml-100k",
        {"ratings": "u.data", "titles": "u.item"},
        _MOVIELENS + "ml-100k.zip",
        {"ml-100k.zip": "md5:0e33842e24a9c977be4e0107933c0723"},
        DataSettings(encoding="latin-1"),
    ),
    "ml1m": NamedSet(
        "ml-1m",
        {"ratings": "ratings.dat", "titles": "movies.dat"},
        _MOVIELENS + "ml-1m.zip",
        {"ml-1m.zip": "md5:c4d9eecfca2ab87c1945afe126590906"},
        DataSettings(encoding="latin-1"),
    ),
    "filmtrust": NamedSet(
        "filmtrust",
        {"ratings": "ratings.txt", "trust": "trust.txt"},
        "https://guoguibing.github.io/librec/datasets/filmtrust.zip",
        {
            "ratings.txt": "sha256:241167424e24d588e8871d68641e94ead98d5b3a4f0db01ef3181a74ad35e7a1",
            "trust.txt": "sha256:64573a033add72b988a0fb140fdbc0ad3464cb9821f940007aff6fda44b09603",
        },
    ),
    "douban": NamedSet("douban", {"ratings": "ratings.txt", "trust": "trusts.txt"}, "https://github.com/Coder-Yu/QRec"),
    "ciao": NamedSet(
        "ciao",
        {"ratings": "rating.mat", "trust": "trustnetwork.mat"},
        "https://www.cse.msu.edu/~tangjili/datasetcode/ciao.zip",
        {"ciao.zip": "sha256:dee78c18b4a0843791e82b522f632a1166296e6048537b13b18c281a12e8f741"},
        DataSettings(user_column="1", item_column="2", rating_column="4"),
    ),
    "epinions": NamedSet(
        "epinions",
        {"ratings": "ratings_data.txt.bz2", "trust": "trust_data.txt.bz2"},
        "http://www.trustlet.org/datasets/downloaded_epinions/",
    ),
    "cfgan_ml100k": NamedSet(
        "cfgan-ml100k",
        {"ratings": "ML100K.train", "test": "ML100K.test"},
        _CFGAN + "ML100K/",
        {
            "ML100K.train": "sha256:3dcc6c5219de56ad819152860d31c9bfde0103288cb51923242d8b768726183f",
            "ML100K.test": "sha256:4ad38c30a6f584571028c1e18815b9892febe254874872960629728d1cb293a4",
        },
    ),
    "cfgan_ciao": NamedSet(
        "cfgan-ciao",
        {"ratings": "Ciao.train", "test": "Ciao.test"},
        _CFGAN + "Ciao/",
        {
            "Ciao.train": "sha256:cae074efabbdecda62f7d85670f6c1f9e72ef02899077b0951d3846f2550b628",
            "Ciao.test": "sha256:85ae70656de7b9267bc573d986f2f6ea96637933f3c7f75add04bb02fd75837a",
        },
    ),
    "ml1m_next": _in_order(
        "ml-1m-ordered", "ml-1m_sas.txt", _SASREC, "b725f3acb3986fe3130bffd1e77a74d182a1f51799567a236dbd60270f95b0a2"
    ),
    "beauty": _in_order(
        "beauty", "Beauty.txt", _S3REC, "226cce9c3105299ca0db9615d7d3fb32b3175e90da43100ae352599f0f0107b8"
    ),
    "toys": _in_order(
        "toys", "Toys_and_Games.txt", _S3REC, "176c680c688d497598c4a89a03b402c0fe78d795e5db335c2e78dd5f2d778a3f"
    ),
    "sports": _in_order(
        "sports", "Sports_and_Outdoors.txt", _S3REC, "2a095e0648872beb9982408958290f5d655db5be2911c3756b5446de9f0b8de2"
    ),
    "ciao_future": NamedSet(
        "ciao",
        {"ratings": "rating_with_timestamp.mat", "trust": "trustnetwork.mat"},
        "Jiliang Tang's page of trust data sets",
        layout=DataSettings(user_column="1", item_column="2", rating_column="4", time_column="6"),
        protocol={"split": "time", "test_fraction": 0.1},
    ),
    "ciao_small": NamedSet(
        "ciao-small",
        {"ratings": "rating_with_timestamp.txt", "trust": "trust.txt"},
        "Jiliang Tang's page of trust data sets",
        layout=DataSettings(user_column="1", item_column="2", rating_column="4", time_column="6"),
    ),
    "gowalla": NamedSet(
        "gowalla",
        {"ratings": "train.txt", "test": "test.txt"},
        _LIGHTGCN + "gowalla/",
        {
            "train.txt": "md5:5eec1eb2edb8dd648377d348b8e136cf",
            "test.txt": "sha256:099a2a73924e4b754dc6efd730d764f492321b53c38eb93298850c83acf57be3",
        },
    ),
    "yelp2018": NamedSet(
        "yelp2018",
        {"ratings": "train.txt", "test": "test.txt"},
        _LIGHTGCN + "yelp2018/",
        {"test.txt": "sha256:9cd9b37926cd1447a06625ffa7914527573fb097c10cb0bbdb1d1b8ded3742fe"},
    ),
}


def data_folder() -> Path:
    """The folder that GAN_RECSYS_DATA names, or else the user's cache folder."""
    if folder := os.environ.get("GAN_RECSYS_DATA"):
        return Path(folder).expanduser()
    import pooch

    return Path(pooch.os_cache("gan-recsys"))


def location(named: NamedSet, role: str) -> Path:
    return data_folder() / named.folder / named.files[role]


def fetch(named: NamedSet, role: str) -> Path:
    """The path of one of the set's files, downloaded first if the data folder lacks it."""
    path = location(named, role)
    if path.is_file():
        return path
    if not named.checksums:
        raise InputError(f"This data set must be fetched by hand. {_by_hand(named, path)}")
    try:
        _download(named, path.parent)
    except (OSError, ValueError, zipfile.BadZipFile) as error:  # pooch reports a wrong checksum as a ValueError
        raise InputError(f"The download failed: {str(error)[:200]}\n{_by_hand(named, path)}") from None
    return path


def _by_hand(named: NamedSet, path: Path) -> str:
    return (
        f"Get {' and '.join(named.files.values())} from {named.url} and put them in {path.parent}, "
        f"or set GAN_RECSYS_DATA to a folder that has {named.folder}/{path.name}."
    )


def _download(named: NamedSet, folder: Path) -> None:
    """Adds the files that `folder` lacks. Each appears whole and checked, or not at all."""
    import pooch

    missing = [name for name in named.files.values() if not (folder / name).exists()]
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".download-") as scratch:

        def retrieve(url: str, processor: Any = None) -> Any:
            name = url.rpartition("/")[2]
            return pooch.retrieve(url, named.checksums.get(name), name, scratch, processor, progressbar=True)

        if named.url.endswith(".zip"):
            paths = retrieve(named.url, pooch.Unzip())
        else:
            paths = [retrieve(named.url + name) for name in missing]
        fetched = {Path(path).name: Path(path) for path in paths}
        for name in missing:
            if name not in fetched:
                raise ValueError(f"the archive has no {name}.")
            if name in named.checksums and not pooch.hashes.hash_matches(fetched[name], named.checksums[name]):
                raise ValueError(f"{name} does not match its checksum.")
        for name in missing:
            fetched[name].replace(folder / name)
