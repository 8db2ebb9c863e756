"""Which columns of a list have a signal that luck cannot explain, among all the columns that were searched.

Each is tested on what the ones confirmed before it leave unexplained. The bar is the one that the best of all
the table's columns would have to clear, so it does not matter that the search picked the luckiest.
"""

from itertools import combinations

import numpy as np
from scipy.sparse import csr_array
from scipy.special import chdtrc, ndtri

from featsel_mlflow.measures.binning import bin_count, discretise
from featsel_mlflow.measures.ranks import doubled_ranks
from featsel_mlflow.tables.folds import all_rows
from featsel_mlflow.wrapper.models.fitting import Problem

FALSE_ALARM = 0.07  # the chance of confirming any column if none has a signal
FALSE_SHARE = 0.02  # what each confirmed column adds to that
TREND, SHAPE, PAIR = 0.7, 0.2, 0.1  # how that chance is shared among the three tests
_BINS, _LEVELS, _SHAPED, _PAIRED = 6, 30, 10, 30


def confirmed(problem: Problem, units: np.ndarray, features: np.ndarray) -> np.ndarray:
    """For each of `features`. Rows of one unit, such as a patient or a period, count as one observation."""
    tests, searched = _Tests(problem, units, features), problem.data.table.width
    found = np.zeros(len(features), bool)

    def accept(columns: list[int], chance: float, basis: np.ndarray) -> bool:
        if chance > (FALSE_ALARM + FALSE_SHARE * found.sum()) / searched:
            return False
        tests.explain_by(np.hstack([basis, *(tests.terms(each, found.sum()) for each in columns)]))
        found[columns] = True
        return True

    progress = True
    while progress and not found.all():
        progress, left = False, np.flatnonzero(~found)
        for column in left[np.argsort(-tests.promise(tests.trends[:, left]), kind="stable")]:
            progress |= any(
                accept([column], tests.chance(basis) / share, basis)
                for basis, share in ((tests.trends[:, [column]], TREND), (tests.shapes[column], SHAPE))
            )
        pairs = [
            list(pair) for pair in combinations(range(len(found))[:_PAIRED], 2) if not found[list(pair)].all()
        ]
        if not progress and pairs:
            products = tests.trends[:, pairs].prod(axis=2)
            best = int(tests.promise(products).argmax())
            partners = found.sum() if found[pairs[best]].any() else searched / 2
            progress = accept(
                pairs[best], tests.chance(products[:, [best]]) * partners / PAIR, products[:, [best]]
            )
    return found


class _Tests:
    """Score tests of a linear model. In time they use each row's change, since trends agree by luck."""

    def __init__(self, problem: Problem, units: np.ndarray, features: np.ndarray):
        data, target = problem.data, problem.target
        table = problem.features.stand_ins(all_rows(data).train, features)
        self._order = (
            None
            if data.times is None
            else np.lexsort([data.times, *([] if data.groups is None else [data.groups])])
        )
        self._roots = np.sqrt(np.ones(table.rows) if target.weights is None else target.weights)[:, None]
        units = units if self._order is None else units[self._order][1:]
        self._by_unit = (
            None
            if len(np.unique(units)) == len(units)
            else csr_array((np.ones(len(units)), (units, np.arange(len(units)))))
        )
        self.trends = _normal_scores(table.values).T * (table.levels == 0)
        codes = discretise(table.values, table.levels, min(_BINS, bin_count(table.rows)))[0]
        self.shapes = [_indicators(each) for each in codes]
        for column in np.flatnonzero(table.levels == 2):
            self.trends[:, column] = codes[column] - codes[column].mean()
        by_rank = not target.classify and target.weights is None  # a rate or a weighted mean is about amounts
        truth = _normal_scores(target.values[None]).T if by_rank else target.truth.reshape(table.rows, -1)
        self._residuals = self._prepared(truth[:, 1:] if target.class_count == 2 else truth)
        self._known = np.empty((len(self._residuals), 0))
        self.explain_by(np.ones((table.rows, 1)))

    def terms(self, column: int, found: int) -> np.ndarray:
        """What a confirmed column explains. Only the first few get their whole shape."""
        shaped = found < min(_SHAPED, len(self._known) // (20 * _BINS))
        return np.hstack([self.trends[:, [column]], self.shapes[column][:, : None if shaped else 0]])

    def explain_by(self, basis: np.ndarray) -> None:
        new = self._beyond_known(basis)
        self._known = np.hstack([self._known, new])
        self._residuals = self._residuals - new @ (new.T @ self._residuals)

    def promise(self, columns: np.ndarray) -> np.ndarray:
        """A quick guide to which to test first."""
        prepared = self._prepared(columns)
        return np.asarray(
            np.abs(prepared.T @ self._residuals).max(axis=1) / np.linalg.norm(prepared, axis=0).clip(1e-9)
        )

    def chance(self, basis: np.ndarray) -> float:
        """The larger of the usual p-value and one that allows for rare values, uneven noise and units."""
        new, free = self._beyond_known(basis), len(self._known) - self._known.shape[1]
        if not new.shape[1] or free < 10:
            return 1.0
        statistics = []
        for residual in self._residuals.T:
            terms = new * residual[:, None]
            terms = terms if self._by_unit is None else self._by_unit @ terms
            total, spread = terms.sum(axis=0), terms.T @ terms
            usual = total @ total / max(residual @ residual / free, 1e-12)
            statistics.append(min(usual, total @ np.linalg.solve(spread + 1e-12 * np.eye(len(total)), total)))
        return float(chdtrc(new.shape[1], max(statistics)) * len(statistics))

    def _prepared(self, columns: np.ndarray) -> np.ndarray:
        if self._order is None:
            return np.asarray(columns * self._roots)
        roots = self._roots[self._order]
        return np.asarray(np.diff(columns[self._order], axis=0) * np.minimum(roots[1:], roots[:-1]))

    def _beyond_known(self, basis: np.ndarray) -> np.ndarray:
        """Orthonormal columns for what `basis` adds."""
        basis = self._prepared(basis)
        rest = basis - self._known @ (self._known.T @ basis)
        sizes, axes = np.linalg.eigh(rest.T @ rest)
        real = sizes > 1e-8 * max((basis**2).sum(), 1e-12)
        return np.asarray(rest @ (axes[:, real] / np.sqrt(sizes[real])))


def _normal_scores(values: np.ndarray) -> np.ndarray:
    """The ranks on a normal scale, with gaps in the middle."""
    values.flags.writeable = False  # like every table, so that kernels compile for one type
    ranks = doubled_ranks(values)
    present = (ranks > 0).sum(axis=1, keepdims=True)
    scores = np.where(ranks > 0, ndtri(ranks / (2 * present + 2)), 0)
    return np.asarray(scores - scores.mean(axis=1, keepdims=True))


def _indicators(codes: np.ndarray) -> np.ndarray:
    return np.asarray(codes[:, None] == np.argsort(-np.bincount(codes), kind="stable")[:_LEVELS], float)
