"""Imputation and one-hot encoding, learnt from a fold's training rows alone.

scikit-learn's transformers would take longer than the thousands of small fits that they serve.
"""

import numpy as np

MOST_INDICATORS = 30  # of a category's commonest levels


class Encoder:
    """Turns a matrix with gaps and category codes into plain numbers.

    `owners` gives the input column behind each output column.
    """

    def __init__(self, X: np.ndarray, levels: np.ndarray, impute: bool, standardise: bool):
        self.numeric = np.flatnonzero(levels == 0)
        gaps = np.isnan(X).sum(axis=0)
        self.gappy = np.flatnonzero((levels == 0) & (gaps > 0)) if impute else np.empty(0, int)
        self.fill = np.full(len(self.numeric), np.nan)
        if impute:
            self.fill = np.median(X[:, self.numeric], axis=0)
            for place in np.flatnonzero(np.isnan(self.fill)):
                column = X[:, self.numeric[place]]
                self.fill[place] = 0 if np.isnan(column).all() else np.nanmedian(column)
        indicators = [
            (column, level) for column in np.flatnonzero(levels) for level in _commonest(X[:, column])
        ]
        self.coded, self.codes = np.array(indicators, int).reshape(-1, 2).T
        self.owners = np.concatenate([self.numeric, self.gappy, self.coded])
        self.centre = np.zeros(len(self.numeric))
        self.unit = np.ones(len(self.numeric))
        if standardise:
            numbers = np.ma.masked_invalid(self._numbers(X))
            self.centre = numbers.mean(axis=0).filled(0)
            spread = numbers.std(axis=0).filled(0)
            self.unit = np.where(spread > 0, spread, 1)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        levels = np.nan_to_num(X[:, self.coded], nan=-1) == self.codes
        return np.hstack([self._numbers(X), np.isnan(X[:, self.gappy]), levels])

    def _numbers(self, X: np.ndarray) -> np.ndarray:
        numbers = X[:, self.numeric]
        return np.asarray((np.where(np.isnan(numbers), self.fill, numbers) - self.centre) / self.unit)


def _commonest(codes: np.ndarray) -> np.ndarray:
    levels, counts = np.unique(np.nan_to_num(codes, nan=-1), return_counts=True)
    return np.asarray(levels[np.argsort(-counts, kind="stable")[:MOST_INDICATORS]])
