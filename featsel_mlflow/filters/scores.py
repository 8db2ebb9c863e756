"""Scores of one column at a time, and the chance of each under independence.

To add one, add a row to `SCORES`.
"""

import numpy as np
from scipy.special import fdtrc

from featsel_mlflow.filters.evidence import Evidence
from featsel_mlflow.measures.association import Associations, chi_squared, explained_variance
from featsel_mlflow.measures.moments import mean_and_variance
from featsel_mlflow.measures.neighbours import Neighbours
from featsel_mlflow.parallel import in_slices, threads

FOREST_ROWS = 5000
_PART_BYTES = 1 << 26


def variance(evidence: Evidence) -> np.ndarray:
    return evidence.score(moments)[1]


def variation(evidence: Evidence) -> np.ndarray:
    mean, spread = evidence.score(moments)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(spread > 0, np.sqrt(spread) / np.abs(mean), 0)


def pearson(evidence: Evidence) -> np.ndarray:
    return np.abs(target_correlation(evidence, "pearson"))


def spearman(evidence: Evidence) -> np.ndarray:
    return np.abs(target_correlation(evidence, "spearman"))


def f_statistic(evidence: Evidence) -> np.ndarray:
    return np.nan_to_num(evidence.score(f_test)[0], posinf=1e18).clip(0)


def f_chance(evidence: Evidence) -> np.ndarray:
    statistic, between, within = evidence.score(f_test)
    return np.nan_to_num(fdtrc(between, within, statistic), nan=1)


def chi2(evidence: Evidence) -> np.ndarray:
    """Over the same levels and bins as the counted mutual information."""
    information = evidence.information()
    target = evidence.target_labels()
    out = np.empty(evidence.table.width)
    for part in _parts(evidence):
        codes = np.vstack([information.codes[part], target.codes]).astype(float)
        levels = np.append(information.counts[part], target.levels)
        out[part] = chi_squared(codes, levels, np.arange(len(part)), np.full(len(part), len(part)))[0]
    return out


def mutual_information(evidence: Evidence) -> np.ndarray:
    return evidence.relevance()


def information_chance(evidence: Evidence) -> np.ndarray:
    information = evidence.information()
    classes = evidence.target_labels().levels
    return information.p_value(evidence.relevance(), information.counts, classes)


def entropy(evidence: Evidence) -> np.ndarray:
    return evidence.information().entropies


def knn_mutual_information(evidence: Evidence) -> np.ndarray:
    table, target = evidence.table, evidence.target
    estimator = Neighbours(target.values, target.classify, evidence.seed)
    out = np.zeros(table.width)

    def score(part: slice) -> None:
        for column in range(part.start, part.stop):
            out[column] = estimator.information(table.values[column], bool(table.levels[column]))

    in_slices(score, table.width, table.rows * (100 if table.rows > 500 else 0))
    if target.classify and table.levels.any():  # between two categories there are no distances
        out[table.levels > 0] = evidence.relevance()[table.levels > 0]
    return out


def forest_importance(evidence: Evidence) -> np.ndarray:
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    columns, rows = evidence.table.by_name(), evidence.row_order()
    values = evidence.table.take(columns, rows).values
    mean, spread = evidence.score(moments)
    # Forests work in float32, where a large offset or a tiny unit would erase the column.
    standard = (values - mean[columns, None]) / np.sqrt(np.where(spread > 0, spread, 1))[columns, None]
    forest = (RandomForestClassifier if evidence.target.classify else RandomForestRegressor)(
        max_features="sqrt",
        min_samples_leaf=int(np.clip(len(rows) // 50, 1, 10)),
        max_samples=min(len(rows), FOREST_ROWS),
        n_jobs=threads(),
        random_state=evidence.seed,
    )
    forest.fit(standard.T, evidence.target.values[rows])
    return np.asarray(forest.feature_importances_[evidence.name_ranks()])


def any_chance(evidence: Evidence) -> np.ndarray:
    """For a score without a test of its own: the better of a linear and a general one."""
    return np.asarray(2 * np.minimum(f_chance(evidence), information_chance(evidence)))


def target_correlation(evidence: Evidence, method: str) -> np.ndarray:
    """Signed where both are numeric. Two classes count as a number, and more as a category."""
    classes = evidence.target.class_count
    out = np.empty(evidence.table.width)
    for part in _parts(evidence):
        values, levels = _beside_target(evidence, part, classes if classes > 2 else 0)
        least = max(3, min(10, evidence.table.rows // 2))
        associations = Associations(values, levels, method, least)
        out[part] = associations.block(np.array([len(part)]), np.arange(len(part)))[0]
    return np.nan_to_num(out)


def f_test(evidence: Evidence) -> np.ndarray:
    """F with its two degrees of freedom. Between two categories it is χ² over its freedom."""
    out = np.empty((3, evidence.table.width))
    with np.errstate(divide="ignore", invalid="ignore"):
        for part in _parts(evidence):
            out[:, part] = _f_against_last(*_beside_target(evidence, part, evidence.target.class_count))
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


def _parts(evidence: Evidence) -> list[np.ndarray]:
    """The columns, few enough at a time that a copy beside the target costs little memory."""
    size = evidence.table.width * evidence.table.rows * 8
    return np.array_split(evidence.everything, min(evidence.table.width, size // _PART_BYTES + 1))


def _beside_target(evidence: Evidence, part: np.ndarray, classes: int) -> tuple[np.ndarray, np.ndarray]:
    values = np.vstack([evidence.table.values[part[0] : part[-1] + 1], evidence.target.values])
    values.flags.writeable = False  # like every table, so that kernels compile for one type
    return values, np.append(evidence.table.levels[part], classes)


def moments(evidence: Evidence) -> np.ndarray:
    return mean_and_variance(evidence.table.values)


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
