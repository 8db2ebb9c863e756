"""Scores of one column at a time, and the chance of each under independence.

To add one, add a row to `SCORES`.
"""

import numpy as np
from scipy.special import fdtrc

from featsel_mlflow.measures.association import Associations, chi_squared, explained_variance
from featsel_mlflow.measures.moments import mean_and_variance
from featsel_mlflow.measures.neighbours import Neighbours
from featsel_mlflow.parallel import in_slices, threads, undisturbed
from featsel_mlflow.statistics import ColumnStatistics

FOREST_ROWS = 5000


def variance(statistics: ColumnStatistics) -> np.ndarray:
    return statistics.score(moments)[1]


def variation(statistics: ColumnStatistics) -> np.ndarray:
    mean, spread = statistics.score(moments)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(spread > 0, np.sqrt(spread) / np.abs(mean), 0)


def pearson(statistics: ColumnStatistics) -> np.ndarray:
    return np.abs(statistics.target_correlation("pearson"))


def spearman(statistics: ColumnStatistics) -> np.ndarray:
    return np.abs(statistics.target_correlation("spearman"))


def f_statistic(statistics: ColumnStatistics) -> np.ndarray:
    return np.nan_to_num(statistics.score(f_test)[0], posinf=1e18).clip(0)


def f_chance(statistics: ColumnStatistics) -> np.ndarray:
    statistic, between, within = statistics.score(f_test)
    return np.nan_to_num(fdtrc(between, within, statistic), nan=1)


def chi2(statistics: ColumnStatistics) -> np.ndarray:
    """Over the same levels and bins as the counted mutual information."""
    information = statistics.information()
    target = statistics.target_labels()
    out = np.empty(statistics.table.width)
    for part in statistics.parts():
        codes = np.vstack([information.codes[part], target.codes]).astype(float)
        levels = np.append(information.counts[part], target.levels)
        out[part] = chi_squared(codes, levels, np.arange(len(part)), np.full(len(part), len(part)))[0]
    return out


def mutual_information(statistics: ColumnStatistics) -> np.ndarray:
    return statistics.relevance()


def information_chance(statistics: ColumnStatistics) -> np.ndarray:
    information = statistics.information()
    classes = statistics.target_labels().levels
    return information.p_value(statistics.relevance(), information.counts, classes)


def entropy(statistics: ColumnStatistics) -> np.ndarray:
    return statistics.information().entropies


def knn_mutual_information(statistics: ColumnStatistics) -> np.ndarray:
    table, target = statistics.table, statistics.target
    estimator = Neighbours(target.values, target.classify, statistics.seed)
    out = np.zeros(table.width)

    def score(part: slice) -> None:
        for column in range(part.start, part.stop):
            out[column] = estimator.information(table.values[column], bool(table.levels[column]))

    in_slices(score, table.width, table.rows * (100 if table.rows > 500 else 0))
    if target.classify and table.levels.any():  # between two categories there are no distances
        out[table.levels > 0] = statistics.relevance()[table.levels > 0]
    return out


def forest_importance(statistics: ColumnStatistics) -> np.ndarray:
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    columns, rows = statistics.table.by_name(), statistics.row_order()
    values = statistics.table.take(columns, rows).values
    mean, spread = statistics.score(moments)
    # Forests work in float32, where a large offset or a tiny unit would erase the column.
    standard = (values - mean[columns, None]) / np.sqrt(np.where(spread > 0, spread, 1))[columns, None]
    forest = (RandomForestClassifier if statistics.target.classify else RandomForestRegressor)(
        max_features="sqrt",
        min_samples_leaf=int(np.clip(len(rows) // 50, 1, 10)),
        max_samples=min(len(rows), FOREST_ROWS),
        n_jobs=threads(),
        random_state=statistics.seed,
    )
    with undisturbed():
        forest.fit(standard.T, statistics.target.values[rows])
    return np.asarray(forest.feature_importances_[statistics.name_ranks()])


def any_chance(statistics: ColumnStatistics) -> np.ndarray:
    """For a score without a test of its own: the better of a linear and a general one."""
    return np.asarray(2 * np.minimum(f_chance(statistics), information_chance(statistics)))


def f_test(statistics: ColumnStatistics) -> np.ndarray:
    """F with its two degrees of freedom. Between two categories it is χ² over its freedom."""
    out = np.empty((3, statistics.table.width))
    with np.errstate(divide="ignore", invalid="ignore"):
        for part in statistics.parts():
            out[:, part] = _f_against_last(*statistics.beside_target(part, statistics.target.class_count))
    return out


def f_from_share(share: np.ndarray, rows: np.ndarray, groups: np.ndarray | int) -> np.ndarray:
    """F and its degrees of freedom, from the share of variance explained."""
    between, within = groups - np.ones(len(rows)), rows - groups
    return np.array([share / between / ((1 - share).clip(0) / within), between, within])


def _f_against_last(values: np.ndarray, levels: np.ndarray) -> np.ndarray:
    last = len(values) - 1
    numbers = np.flatnonzero(levels[:last] == 0)
    categories = np.flatnonzero(levels[:last])
    share, rows, groups = np.full((3, last), 2.0)
    if levels[last]:
        pairs = (np.full(len(numbers), last), numbers)
        share[numbers], rows[numbers], groups[numbers] = explained_variance(values, levels, *pairs)
    else:
        share[numbers] = Associations(values, levels, "pearson").block(np.array([last]), numbers)[0] ** 2
        rows[numbers] = (~np.isnan(values)).sum(axis=1)[numbers]
    pairs = (categories, np.full(len(categories), last))
    if len(categories) and not levels[last]:
        share[categories], rows[categories], groups[categories] = explained_variance(values, levels, *pairs)
    out = f_from_share(share, rows, groups)
    if len(categories) and levels[last]:
        statistic, common, r, c = chi_squared(values, levels, *pairs)
        out[:, categories] = statistic / ((r - 1) * (c - 1)), (r - 1) * (c - 1), 100 * common
    return out


def moments(statistics: ColumnStatistics) -> np.ndarray:
    return mean_and_variance(statistics.table.values)


SCORES = {
    "variance": variance,
    "variation": variation,
    "pearson": pearson,
    "spearman": spearman,
    "f": f_statistic,
    "chi2": chi2,
    "mutual_information": mutual_information,
    "knn_mutual_information": knn_mutual_information,
}
OF_SPREAD = ("variance", "variation")  # these need numbers, and no target
