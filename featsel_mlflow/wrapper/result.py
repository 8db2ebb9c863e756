"""What a search returns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from featsel_mlflow.filters.selection import Selection
from featsel_mlflow.tables.drift import Profile
from featsel_mlflow.wrapper.selection import Estimate

if TYPE_CHECKING:
    from optuna import Study


class Scores(NamedTuple):
    chosen: float
    baseline: float


class Reliance(NamedTuple):
    """A few columns that carry most of the gain over chance, and the score of all the others."""

    columns: list[str]
    score: float


class Refresh(NamedTuple):
    """What became of the previous list."""

    entered: list[str]
    left: list[str]
    lost: dict[str, str]  # those that the table no longer offers, and why
    beaten: bool
    previous_score: float  # of what is left of it
    best_score: float  # of the search's own choice
    worth: tuple[float, float]  # what the changes gain, and its standard error


@dataclass(frozen=True, kw_only=True)
class SearchResult(Selection):
    metric: str
    usable: int  # columns
    adopted: str  # why the folds follow a group, a time or copies that the user did not name
    reliance: Reliance | None
    refresh: Refresh | None
    profile: Profile  # of the kept columns, to tell later whether they have drifted
    cv: Scores
    test: Scores | None
    contradicted: bool  # on `test_data`, the list clearly loses to all columns
    chance: float
    estimate: Estimate
    beats_chance: bool
    safe: bool  # not if `max_features` ruled out every safe list
    study: "Study"
    trials: pd.DataFrame
    lists: dict[int, list[str]]  # the features of each trial
    importances: pd.DataFrame
    representatives: pd.DataFrame  # for each column and threshold, the column that stands for it
    stability: float
    cluster_stability: float

    @property
    def sweep(self) -> pd.DataFrame:
        """The scored trials of clustering alone: all columns, and then each threshold."""
        return self.trials[self.trials.role.isin(["baseline", "threshold"]) & (self.trials.folds > 0)]

    @property
    def given(self) -> pd.DataFrame:
        """The complete trials of the user's own lists: those in `compare`, and then the previous one."""
        return self.trials[self.trials.role.isin(["given", "previous"]) & (self.trials.state == "complete")]

    def clusters_of(self, trial: int) -> dict[str, list[str]]:
        """`clusters`, for the list of any complete trial."""
        if self.trials.chosen[trial]:
            return self.clusters
        clusters: dict[str, list[str]] = {name: [] for name in self.lists[trial]}
        for name, representative in self.representatives.get(self.trials.threshold[trial], {}).items():
            if name != representative and representative in clusters:
                clusters[representative].append(name)
        return clusters
