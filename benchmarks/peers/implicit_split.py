"""implicit's ALS on the files of `launch.split`, as an example of lists for `launch.compare`.

python benchmarks/peers/implicit_split.py split theirs.csv
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from implicit.als import AlternatingLeastSquares
from scipy import sparse

_LENGTH = 20


def run(folder: Path, output: Path) -> None:
    rows = pd.concat(pd.read_csv(folder / f"{name}.csv") for name in ("train", "validation"))
    rows = rows[rows["positive"] == 1].drop_duplicates(["user", "item"])
    (user, users), (item, items) = pd.factorize(rows["user"]), pd.factorize(rows["item"])
    matrix = sparse.csr_matrix((np.ones(len(rows), np.float32), (user, item)))
    model = AlternatingLeastSquares(factors=128, regularization=30.0, alpha=2.5, random_state=0)
    model.fit(matrix, show_progress=False)
    found, scores = model.recommend(np.arange(len(users)), matrix, _LENGTH)
    lists = {"user": users.repeat(_LENGTH), "item": items[found.ravel()], "score": scores.ravel()}
    pd.DataFrame(lists).to_csv(output, index=False)


if __name__ == "__main__":
    run(*map(Path, sys.argv[1:]))
