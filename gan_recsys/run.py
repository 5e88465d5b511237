"""A finished run."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from common.config import Config
from common.data.dataset import Shape
from common.data.events import Events, FileForm
from common.data.ids import Vocabulary
from common.errors import InputError
from common.evaluation.scorer import Scorer
from common.training.loop import Progress


@dataclass(frozen=True)
class Run:
    config: Config  # with nothing left at auto that a rule would fill in
    manifest: dict[str, Any]
    shape: Shape
    users: Vocabulary
    items: Vocabulary
    titles: pd.Series | None  # by item code
    form: FileForm
    files: list[str]  # the paths of the files that were read
    scorer: Scorer
    progress: Progress = field(default_factory=Progress)
    metrics: dict[str, Any] = field(default_factory=dict)
    test_by_user: list[float] = field(default_factory=list)

    @property
    def events(self) -> Events:
        return self.scorer.data.events

    @property
    def has_records(self) -> bool:
        """False if the run's curves or figures were lost. It still serves."""
        return bool(self.metrics) and self.progress.searched is not None


def titles_by_code(titles: pd.Series | None, items: Vocabulary) -> pd.Series | None:
    if titles is None:
        return None
    codes = items.codes(titles.index)
    if (codes < 0).all():
        raise InputError(f"The titles name none of the items, which have ids such as {str(items.ids[0])!r}.")
    return titles.set_axis(codes)[codes >= 0].reindex(np.arange(len(items)))
