"""Whether the discriminator corrects a run's lists, which validation rows decide."""

import logging
from dataclasses import replace

from common.data.interactions import Interactions
from common.evaluation.evaluator import Evaluator
from common.evaluation.scorer import Scorer
from common.evaluation.statistics import gains
from common.model.records import Tables
from common.training import hosts
from common.training.correcting import fit_discriminator, with_correction
from common.training.rounds import learn_from_discriminator

FEWEST_USERS = 200  # in the validation rows. Fewer can neither fit the discriminator nor show that it helps.
_JUDGED_USERS = 8192  # which show a gain of 2% on sparse data

_log = logging.getLogger(__name__)


def best_correction(
    scorer: Scorer, evidence: Tables, validation: Interactions, rounds: int, seed: int
) -> tuple[Scorer, list[float]]:
    """The scorer after each move that gains, and the NDCG@20 of the generator alone and after each move tried.

    The discriminator moves first. In each round, the generator learns from it and it is fitted again.
    """
    evaluator = Evaluator(scorer.seen, validation, _JUDGED_USERS)

    def corrected(generator: Scorer) -> Scorer:
        return with_correction(generator, evidence, fit_discriminator(generator, evidence, validation, seed), True)

    best, by_user = scorer, evaluator.by_user(scorer)
    figures = [float(by_user.mean())]
    for number in range(1 + rounds):
        trial = corrected(replace(best, params=learn_from_discriminator(best, seed + number)) if number else best)
        after = evaluator.by_user(trial)
        figures.append(float(after.mean()))
        is_kept = hosts.as_on_first_host(gains(after, by_user))
        move = f"Round {number}" if number else "Correction"
        _log.info(
            "%s: validation NDCG@20 %.4f, from %.4f. It is %s.",
            move,
            after.mean(),
            by_user.mean(),
            "kept" if is_kept else "left out",
        )
        if not is_kept:
            break
        best, by_user = trial, after
    return best, figures
