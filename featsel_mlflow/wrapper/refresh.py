"""The list in use stays unless it is clearly beaten. Then as few columns change as will close the gap."""

from typing import NamedTuple

import numpy as np

from featsel_mlflow.wrapper.bootstrap import MEASURED, standard_error
from featsel_mlflow.wrapper.evidence.gains import gains
from featsel_mlflow.wrapper.evidence.luck import confirmed
from featsel_mlflow.wrapper.given import Located
from featsel_mlflow.wrapper.selection import CLEARLY
from featsel_mlflow.wrapper.study import Study
from featsel_mlflow.wrapper.trial import Trial

WORTH_A_CHANGE = 0.01  # in AUC or R²
ONE_AT_A_TIME = 8  # additions, after which they double


class Refreshed(NamedTuple):
    trial: Trial
    previous: Trial | None  # what is left of the list in use, if that could be scored
    beaten: bool
    edits: dict[int, str]


def refresh(study: Study, winner: Trial, located: Located, units: np.ndarray) -> Refreshed:
    """The list in use was as a rule chosen on many of these rows, which favours leaving it alone."""
    whole, before = study.objective.whole, located.features
    previous = study.add_list(before, "previous", located.given.label) if len(before) else None
    if previous is None or previous.state != "complete":
        return Refreshed(winner, None, True, {})
    dead = _dead(study, winner, located, units)
    kept = _within_limit(study, np.union1d(np.setdiff1d(before, dead), whole.forced).astype(int), winner)
    beaten = not len(kept) or _trails(study, winner, kept, CLEARLY)
    final = _mended(study, winner, kept) if beaten else kept
    same = set(final) == set(before)
    trial = previous if same else study.add_list(final, "refreshed", located.given.label)
    edits = dict.fromkeys(
        before, "It was in the previous list, but the new one needs its place or scores better without it."
    )
    edits |= dict.fromkeys(dead, "It was in the previous list, but no longer says anything about the target.")
    edits |= dict.fromkeys(final, "Added, to close the gap between the previous list and the best one.")
    edits |= dict.fromkeys(np.intersect1d(before, final), "It was in the previous list, and stays.")
    return Refreshed(trial if trial.state == "complete" else winner, previous, beaten, edits)


def _trails(study: Study, winner: Trial, features: np.ndarray, errors: float) -> bool:
    gap = winner.difference(study.scored(features))
    least = max(WORTH_A_CHANGE * study.rule.unit, errors * np.nan_to_num(standard_error(gap), posinf=0))
    return bool(gap[MEASURED] > least + (study.rule.tolerance or 0))


def _dead(study: Study, winner: Trial, located: Located, units: np.ndarray) -> np.ndarray:
    """Those that had a signal and now have none. A bare list shows that only if most others have one."""
    whole, before, earlier = study.objective.whole, located.features, located.given.confirmed
    alive = confirmed(whole.problem, units, before)
    silent = ~alive & whole.unrelated()[before] & ~np.isin(before, winner.columns)
    if earlier is not None:
        return np.asarray(before[silent & np.isin(whole.features.names[before], list(earlier))])
    chosen_by_a_fold = (
        np.mean([np.isin(before, each) for each in study.objective.fold_lists(winner)], axis=0) > 0.2
    )
    silent &= ~chosen_by_a_fold & (alive.sum() >= 2 * (~alive).sum() or (~alive).sum() == 1)
    return np.asarray(before[silent])


def _mended(study: Study, winner: Trial, kept: np.ndarray) -> np.ndarray:
    """Add what explains most of the errors until the gap is closed, and take back what proves needless."""

    def closes(features: np.ndarray) -> bool:
        return not _trails(study, winner, features, 1)

    folds, added = study.objective.folds, np.empty(0, int)
    features, left = kept, winner.columns[~np.isin(winner.columns, kept)]
    while len(left) and len(kept):
        left = left[np.argsort(-gains(folds, [features] * len(folds))[left], kind="stable")]
        count = 1 if len(added) < ONE_AT_A_TIME else len(added)
        added, left = np.append(added, left[:count]), left[count:]
        if closes(features := _within_limit(study, np.append(kept, added), winner)):
            for column in added[-2::-1] if len(added) <= ONE_AT_A_TIME else ():
                features = shorter if closes(shorter := features[features != column]) else features
            return features
    return winner.columns


def _within_limit(study: Study, features: np.ndarray, winner: Trial) -> np.ndarray:
    """For `max_features`, the least informative of those that the winner does without make room."""
    whole = study.objective.whole
    order = np.lexsort([-whole.statistics().relevance()[features], ~np.isin(features, winner.columns)])
    return np.sort(
        features[order][[study.rule.allows(size) for size in whole.features.sizes[features[order]].cumsum()]]
    )
