"""An Optuna pruner that compares trials on the same folds."""

import numpy as np
from optuna import Study
from optuna.pruners import BasePruner
from optuna.trial import FrozenTrial, TrialState

WARMUP_STEPS = 2
LENIENCE = 1.0  # standard errors


class PairedPruner(BasePruner):
    """Prunes a trial that trails the best one, on the same steps, by `tolerance` and a standard error.

    It reads two of a trial's user attributes. Only a `contender` can be the best one. A `challenger`
    will need a clear lead to win, so it must be ahead by that standard error instead.
    """

    def __init__(self, tolerance: float = 0.0):
        self.tolerance = tolerance

    def prune(self, study: Study, trial: FrozenTrial) -> bool:
        steps = trial.intermediate_values
        rivals = [
            [other.intermediate_values[step] for step in steps]
            for other in study.get_trials(deepcopy=False, states=(TrialState.COMPLETE, TrialState.RUNNING))
            if other.user_attrs.get("contender") and steps.keys() <= other.intermediate_values.keys()
        ]
        if len(steps) < WARMUP_STEPS or not rivals:
            return False
        gaps = np.subtract(max(rivals, key=sum), list(steps.values()))
        margin = LENIENCE * gaps.std(ddof=1) / np.sqrt(len(gaps))
        return bool(
            gaps.mean() > self.tolerance + (-margin if trial.user_attrs.get("challenger") else margin)
        )
