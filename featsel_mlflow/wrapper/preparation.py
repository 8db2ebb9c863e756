"""Everything that can be wrong with a search's input shows here, before any fit."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from featsel_mlflow.errors import InputError
from featsel_mlflow.filters import methods
from featsel_mlflow.filters.leaks import without_leaks
from featsel_mlflow.filters.statistics import ColumnStatistics
from featsel_mlflow.parallel import thread_limit
from featsel_mlflow.settings import SearchSettings
from featsel_mlflow.tables.dataset import prepare
from featsel_mlflow.tables.folds import Folds, check_splittable, make_folds
from featsel_mlflow.wrapper import holdout, sampling
from featsel_mlflow.wrapper.models import make_model
from featsel_mlflow.wrapper.models.fitting import Problem
from featsel_mlflow.wrapper.models.metrics import make_metric
from featsel_mlflow.wrapper.rankers import RANKERS


@dataclass(frozen=True)
class Search:
    """A search whose input has passed every check, and that has fitted nothing yet."""

    settings: SearchSettings
    problem: Problem
    folds: Folds
    chance: float  # the score of using no column
    statistics: ColumnStatistics | None  # on all rows, if the checks have gathered some
    rest: Problem | None  # the rows of a long table that the search leaves alone
    test: holdout.TestRows | None
    warnings: list[str]


def prepare_search(
    frame: pd.DataFrame,
    y: pd.Series | None,
    settings: SearchSettings,
    groups: pd.Series | None = None,
    test: tuple[pd.DataFrame, pd.Series | None] | None = None,
) -> Search:
    rankers = dict.fromkeys(methods.method_name(name, list(RANKERS), "ranker") for name in settings.rankers)
    settings = replace(settings, rankers=tuple(rankers))
    if y is None and settings.target is None:
        raise InputError(
            "A search requires y to be passed, but the target y is None. Name the target column."
        )
    own_splits = not isinstance(settings.folds, int)
    most_rows = (1 + sampling.CONFIRMING_FACTOR) * sampling.search_rows(frame.shape[1])
    with thread_limit(settings.jobs):
        data = prepare(frame, y, settings, len(frame) if own_splits else most_rows, groups)
        assert data.target is not None
        check_splittable(data.target)
        metric = make_metric(settings.metric, data.target)
        data, statistics, warnings = without_leaks(data, settings.seed)
    for ranker in rankers:
        methods.check_method(ranker, data.table, has_target=True)
    searched, rest = (data, None) if own_splits else sampling.divide(data, settings.seed)
    assert searched.target is not None
    problem = Problem(
        searched, metric, make_model(settings.model, searched.target, metric.name, settings.seed)
    )
    test_rows = None
    if test is not None:
        test_rows = holdout.read_test_rows(*test, replace(problem, data=data))
        warnings += test_rows.warnings + holdout.shared_groups(frame, test[0], settings.group)
    folds = make_folds(searched, settings.folds, settings.seed)
    return Search(
        settings=settings,
        problem=problem,
        folds=folds,
        chance=_chance(problem, folds),
        statistics=None if rest else statistics,
        rest=replace(problem, data=rest) if rest else None,
        test=test_rows,
        warnings=warnings,
    )


def _chance(problem: Problem, folds: Folds) -> float:
    try:
        return float(np.mean([problem.metric.chance(problem.target, *split) for split in folds.splits]))
    except ValueError as error:
        raise InputError(
            f"The metric {problem.metric.name} fails on a fold: {str(error).rstrip('.')}. "
            "If a class is rare, use fewer folds or the default metric."
        ) from error
