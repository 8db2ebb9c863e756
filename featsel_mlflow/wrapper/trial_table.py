"""The study's trials as a table."""

import numpy as np
import pandas as pd

from featsel_mlflow.wrapper.bootstrap import MEASURED, standard_error
from featsel_mlflow.wrapper.study import Study
from featsel_mlflow.wrapper.trial import Trial, frontier, longest


def trial_table(study: Study, chosen: Trial) -> pd.DataFrame:
    """A pruned trial's few steps may be easy or hard ones, so its score comes from its difference."""
    baseline, front, rows = longest(study.complete), frontier(study.complete), []
    perfect = study.objective.problem.metric.perfect
    highest = np.inf if perfect is None else perfect
    for trial in study.trials:
        difference, complete = trial.difference(baseline) if trial.steps else None, trial.state == "complete"
        gap = np.nan if difference is None else difference[MEASURED]
        placed = np.minimum(baseline.score + gap, highest if trial.in_sweep else front[-1].score)
        against = trial.difference(chosen) if trial.label and complete else None
        fold_scores = [step.score[MEASURED] for step in trial.model_steps]
        rows.append({
            "trial": trial.number,
            "role": trial.role,
            "state": trial.state,
            "threshold": 1.0 if trial.recipe.threshold is None else trial.recipe.threshold,
            "ranker": trial.recipe.ranker,
            "n_features": trial.size or np.nan,
            "cv_score": trial.score if complete else placed,
            "cv_score_std": np.std(fold_scores) if fold_scores else np.nan,
            "difference": gap,
            "difference_error": np.nan if difference is None else standard_error(difference),
            "merit": trial.merit(study.rule.unit)[MEASURED] if complete else np.nan,
            "folds": len(fold_scores),
            "safe": complete and study.is_safe(trial),
            "frontier": trial in front,
            "chosen": trial is chosen,
            "label": trial.label,
            "against_choice": np.nan if against is None else against[MEASURED],
            "against_choice_error": np.nan if against is None else standard_error(against),
            "error": str(trial.error) if trial.error else None,
        })  # fmt: skip
    table = pd.DataFrame(rows).astype({"n_features": "Int64"})
    return (
        table
        if table.label.notna().any()
        else table.drop(columns=["label", "against_choice", "against_choice_error"])
    )
