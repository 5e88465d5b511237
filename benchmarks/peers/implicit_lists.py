"""Top-20 lists from `implicit`'s ALS model, for all users and for one at a time."""

import json
import statistics
import sys
import time
from typing import Any

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse


def run(matrix: str, factors: int) -> dict[str, float]:
    seen = sparse.csr_matrix(sparse.load_npz(matrix))
    model = AlternatingLeastSquares(factors, iterations=1, random_state=0)
    model.fit(seen, show_progress=False)

    def seconds(users: Any) -> float:
        start = time.perf_counter()
        model.recommend(users, seen[users], N=20)
        return time.perf_counter() - start

    return {"all": seconds(np.arange(seen.shape[0])), "one": statistics.median(map(seconds, range(200)))}


if __name__ == "__main__":
    print(json.dumps(run(**json.loads(sys.argv[1]))))
