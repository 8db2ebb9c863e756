"""Everything that can be wrong with a search's input shows here, before any trial."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from featsel_mlflow.errors import InputError, listed
from featsel_mlflow.filters import methods
from featsel_mlflow.parallel import thread_limit, undisturbed
from featsel_mlflow.screening.leaks import without_leaks
from featsel_mlflow.screening.preparation import Given, checked_frame, prepare
from featsel_mlflow.screening.roles import ROLES, names_a_column
from featsel_mlflow.screening.structure import find_structure, unnamed_groups
from featsel_mlflow.settings import SearchSettings
from featsel_mlflow.statistics import ColumnStatistics
from featsel_mlflow.tables.dataset import Dataset
from featsel_mlflow.tables.decisions import Decision
from featsel_mlflow.tables.folds import Folds, Split, check_splittable
from featsel_mlflow.tables.names import find_column
from featsel_mlflow.wrapper import holdout, sampling
from featsel_mlflow.wrapper.given import ABSENT, Lists, Located, check_comparable, locate
from featsel_mlflow.wrapper.models import make_model
from featsel_mlflow.wrapper.models.boosting import Boosting
from featsel_mlflow.wrapper.models.estimators import Estimator
from featsel_mlflow.wrapper.models.fitting import Problem
from featsel_mlflow.wrapper.models.metrics import is_deviance, make_metric
from featsel_mlflow.wrapper.models.protocol import Columns, Model
from featsel_mlflow.wrapper.rankers import RANKERS

QUICK_ROUNDS = 25


@dataclass(frozen=True)
class Search:
    """A search whose input has passed every check, and that has run no trial yet."""

    settings: SearchSettings
    problem: Problem
    folds: Folds
    chance: float  # the score of using no column
    statistics: ColumnStatistics | None  # on all rows, if the checks have gathered some
    rest: Problem | None  # the rows of a long table that the search leaves alone
    test: holdout.TestRows | None
    whole: Dataset  # those rows too
    compare: list[Located]
    previous: Located | None
    adopted: str  # why the folds follow a group, a time or copies that the user did not name
    warnings: list[str]


def prepare_search(
    given: Given, settings: SearchSettings, test: Given | None = None, lists: Lists | None = None
) -> Search:
    settings = _resolved(settings)
    if given.y is None and settings.target is None:
        raise InputError(
            "A search requires y to be passed, but the target y is None. Name the target column."
        )
    given = given._replace(frame=checked_frame(given.frame))
    with thread_limit(settings.jobs), undisturbed():
        data, settings, adopted = _with_structure(given, settings)
        assert data.target is not None
        metric = make_metric(settings.metric, data.target)
        model = make_model(settings, data, metric)
        data, statistics, warnings = without_leaks(_used_by(model, data), settings.seed)
    for ranker in settings.rankers:
        methods.check_method(ranker, data.table, has_target=True)
    whole, test_rows = Problem(data, metric, model), None
    if (smallest := whole.features.sizes.min()) > (settings.max_features or smallest):
        raise InputError(f"The smallest block has {smallest} columns, more than max_features allows.")
    problem, rest = (
        sampling.divide(whole, settings.seed) if isinstance(settings.folds, int) else (whole, None)
    )
    if test is not None:
        test_rows = holdout.read_test_rows(test, whole, settings)
        warnings += test_rows.warnings + holdout.shared_groups(given.frame, test.frame, settings.group)
    compare = [locate(each, whole) for each in (lists.compare if lists else ())]
    warnings += [line for each in compare for line in check_comparable(each, whole)]
    previous = locate(lists.previous, whole) if lists and lists.previous else None
    if previous and list(previous.lost.values()).count(ABSENT) == len(set(previous.given.names)):
        raise InputError(f"The table has none of the previous list's columns: {listed(previous.lost)}.")
    folds = problem.folds(settings.folds, settings.seed)
    as_screened = problem is whole and not data.blocks and whole.target.weights is None
    return Search(
        settings=settings,
        problem=problem,
        folds=folds,
        chance=problem.chance(folds),
        statistics=statistics if as_screened else None,
        rest=rest,
        test=test_rows,
        whole=data,
        compare=compare,
        previous=previous,
        adopted=adopted,
        warnings=[adopted] * bool(adopted) + warnings,
    )


def _resolved(settings: SearchSettings) -> SearchSettings:
    """A rate or a deviance is a regression, even of a few whole numbers."""
    rankers = dict.fromkeys(methods.method_name(name, list(RANKERS), "ranker") for name in settings.rankers)
    exposed = str(settings.exposure).lower() != "none"
    if exposed and settings.task == "classification":
        raise InputError("With exposure the target is a rate, so the task cannot be classification.")
    metric = "poisson" if exposed and settings.metric is None else settings.metric
    task = settings.task or ("regression" if exposed or is_deviance(metric) else None)
    return replace(settings, rankers=tuple(rankers), metric=metric, task=task)


def _used_by(model: Model, data: Dataset) -> Dataset:
    unused = model.narrowing.unused(model.template) if isinstance(model, Estimator) else set()
    unused = (unused & set(data.table.names)) - data.forced_names - data.blocks.keys()
    return data.without(
        [Decision(name, "screen", "not picked by any step of the model") for name in sorted(unused)]
    )


def _with_structure(given: Given, settings: SearchSettings) -> tuple[Dataset, SearchSettings, str]:
    """The data and the settings as if the user had named what was found, and why it was adopted."""
    frame, own_splits, seed = given.frame, not isinstance(settings.folds, int), settings.seed
    most_rows = (
        len(frame) if own_splits else (1 + sampling.CONFIRMING_FACTOR) * sampling.search_rows(frame.shape[1])
    )
    data, adopted = prepare(given, settings, most_rows), ""
    assert data.target is not None
    check_splittable(data.target)
    unnamed = {"group": settings.group is None and given.groups is None, "time": settings.time is None}
    roles = [role for role, is_open in unnamed.items() if is_open and not own_splits]
    if found := find_structure(data, frame, roles, partial(_quick_predictions, seed=seed), seed):
        suspect, adopted = found.suspect, found.reason
        if suspect.column is None or suspect.measured:
            data = replace(data, groups=unnamed_groups(suspect, data, frame))
        else:
            settings = _naming(settings, suspect.role, suspect.column)
            try:
                data = prepare(given, settings, most_rows)
            except InputError as error:
                raise InputError(f"{adopted} {error}") from None
    for role in ROLES:
        if names_a_column(name := getattr(settings, role), frame.columns):
            settings = _naming(settings, role, find_column(name, frame.columns, role))
    if settings.gap and data.times is None:
        raise InputError("gap needs a time column. Name one with time.")
    return data, settings, adopted


def _naming(settings: SearchSettings, role: str, column: str) -> SearchSettings:
    named: dict[str, Any] = {role: column}
    return replace(settings, **named)


def _quick_predictions(data: Dataset, split: Split, seed: int) -> np.ndarray:
    assert data.target is not None
    X, y = data.table.values.T, data.target.values
    model = Boosting(data.target.class_count, len(y), seed, "", QUICK_ROUNDS)
    return model.fit(X[split.train], Columns.of(data.table), data.target.take(split.train)).predict(
        X[split.test]
    )
