"""Whether one model's lead over the others is more than the luck of which users were judged."""

from collections.abc import Mapping

import numpy as np

FEWEST_USERS = 30  # below this, a mean of such skewed figures is too far from normal for a t-test
SIGNIFICANT = 0.05


def paired_p_values(by_user: Mapping[str, np.ndarray], leader: str) -> dict[str, float]:
    """Two-sided paired t-tests of every other model against the leader, with Holm's correction for their number."""
    raw = {name: _paired(values - by_user[leader]) for name, values in by_user.items() if name != leader}
    names = sorted(raw, key=lambda name: raw[name])
    scaled = [raw[name] * (len(names) - place) for place, name in enumerate(names)]
    return dict(zip(names, np.minimum(np.maximum.accumulate(scaled), 1).tolist(), strict=True))


def gains(after: np.ndarray, before: np.ndarray) -> bool:
    """Whether users' figures rose by more than the standard error of the mean rise."""
    rise = after - before
    return bool(rise.mean() > rise.std() / len(rise) ** 0.5)


def clearly_gains(after: np.ndarray, before: np.ndarray) -> bool:
    """Whether users' figures rose, by a one-sided paired t-test."""
    rise = after - before
    return bool(len(rise) >= FEWEST_USERS and rise.mean() > 0 and _paired(rise) / 2 < SIGNIFICANT)


def _paired(differences: np.ndarray) -> float:
    from scipy import stats  # slow to import

    if len(differences) < 2 or not differences.any():
        return 1.0
    return float(stats.ttest_1samp(differences, 0).pvalue) if np.ptp(differences) > 1e-9 else 0.0
