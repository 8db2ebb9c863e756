"""The score to expect on new rows: bootstrap bias correction (Tsamardinos et al. 2018)."""

from typing import NamedTuple

import numpy as np

from featsel_mlflow.wrapper.trials.choice import Judge
from featsel_mlflow.wrapper.trials.trial import Trial

# The draws repeat the last choice, but not the pruning and proposing before it. Set on shuffled targets.
UNSEEN_CHOICES = 1.3


class Estimate(NamedTuple):
    score: float
    low: float
    high: float


def estimate(judge: Judge, trials: list[Trial]) -> Estimate:
    """Repeat the choice on each draw, and score its winner on the rows that the draw missed."""
    resampler, chosen = judge.resampler, judge.choose(trials)
    drawn = np.column_stack([resampler.drawn(trial) for trial in trials])
    left_out = np.column_stack([resampler.left_out(trial) for trial in trials])
    defined = ~np.isnan(drawn + left_out).any(axis=1)
    if not defined.any():  # a single split that cannot be resampled
        return Estimate(chosen.score, np.nan, np.nan)
    drawn, left_out = drawn[defined], left_out[defined]
    honest = left_out[np.arange(len(drawn)), judge.choices(trials, drawn)]
    # A ratio such as R² reads low on few rows. The chosen trial's own draws carry the same bias.
    optimism = max(0.0, left_out[:, trials.index(chosen)].mean() - honest.mean())
    optimism *= UNSEEN_CHOICES
    score = chosen.score - optimism
    problem = resampler.problem
    # Near a perfect score most draws are perfect, and so is their median. R² has too long a tail for a mean.
    centre = honest.mean() if problem.target.classify else np.median(honest)
    low, high = np.quantile(honest, [0.025, 0.975]) - centre + score
    high += optimism  # the final model has more rows than any fold had, so only the low end moves
    if problem.metric.at_most_one:  # n perfect predictions still allow an error rate of 3/n
        low, high = min(low, 1 - 3 / problem.data.table.rows, score), min(high, 1.0)
        low = max(low, 0.0) if problem.target.classify and judge.chance > 0 else low
    return Estimate(float(score), float(low), float(max(high, score)))
