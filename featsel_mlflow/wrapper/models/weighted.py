"""The common metrics, under many sets of row weights at once, so that a bootstrap is one pass."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import xlogy

from featsel_mlflow.measures.compiling import kernel

# (target, predictions, weights of shape rows × draws) → one score a draw, NaN where undefined
Weighted = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def defined_mean(values: np.ndarray) -> np.ndarray:
    """The mean down the first axis, of the values that are not NaN."""
    count = (~np.isnan(values)).sum(axis=0)
    return np.asarray(np.nansum(values, axis=0) / np.where(count, count, np.nan))


def with_weights(draws: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    return draws if weights is None else draws * weights[:, None]


def _mean(losses: np.ndarray, weights: np.ndarray) -> np.ndarray:
    out = np.empty(weights.shape[1])
    _weighted_mean(losses.astype(float), weights, out)
    return out


def _auc(y: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """One class against the rest, averaged over the classes that are present."""
    labels = [1] if scores.shape[1] == 2 else range(scores.shape[1])
    each = np.empty((len(labels), weights.shape[1]))
    for out, label in zip(each, labels, strict=True):
        order = np.argsort(scores[:, label])
        _weighted_auc(scores[order, label], y[order] == label, order, weights, out)
    return defined_mean(each)


def _r2(y: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> np.ndarray:
    centred = y - y.mean()
    spread = _mean(centred**2, weights) - _mean(centred, weights) ** 2
    # A draw of one group has an R² in the minus thousands.
    spread[(spread <= 0.05 * np.nan_to_num(defined_mean(spread))) | (y.min() == y.max())] = np.nan
    return np.asarray(1 - _mean((y - predicted) ** 2, weights) / spread)


def _deviance(power: float, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Negated. The power is 1 for Poisson and 2 for gamma, and Tweedie's lies between."""
    with np.errstate(divide="ignore", invalid="ignore"):
        if power == 1:
            halves = xlogy(y, y / predicted) - y + predicted
        elif power == 2:
            halves = np.log(predicted / y) + y / predicted - 1
        else:
            a, b = 1 - power, 2 - power
            halves = y**b / (a * b) - y * predicted**a / a + predicted**b / b
    return -_mean(2 * halves, weights)


def are_probabilities(predictions: np.ndarray) -> bool:
    return bool(predictions.ndim == 2 and predictions.min() >= 0 and np.allclose(predictions.sum(axis=1), 1))


def brier_skill(
    y: np.ndarray, probabilities: np.ndarray, weights: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """R² for probabilities: 1 if they are certain and right, and 0 for the classes' `shares`."""
    truth = y[:, None] == np.arange(len(shares))
    return np.asarray(1 - _mean(((truth - probabilities) ** 2).sum(axis=1), weights) / (1 - shares @ shares))


def _of_truth(y: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return np.asarray(scores[np.arange(len(y)), y.astype(int)])


FOR_CLASSES: dict[str, Weighted] = {
    "roc_auc": _auc,
    "roc_auc_ovr": _auc,
    "accuracy": lambda y, scores, weights: _mean(scores.argmax(axis=1) == y, weights),
    "neg_log_loss": lambda y, scores, weights: _mean(np.log(_of_truth(y, scores).clip(2.0**-52)), weights),
}
FOR_NUMBERS: dict[str, Weighted] = {
    "r2": _r2,
    "neg_mean_poisson_deviance": partial(_deviance, 1),
    "neg_mean_tweedie_deviance": partial(_deviance, 1.5),
    "neg_mean_gamma_deviance": partial(_deviance, 2),
    "neg_mean_squared_error": lambda y, predicted, weights: -_mean((y - predicted) ** 2, weights),
    "neg_root_mean_squared_error": lambda y, predicted, weights: (
        -np.sqrt(_mean((y - predicted) ** 2, weights))
    ),
    "neg_mean_absolute_error": lambda y, predicted, weights: -_mean(np.abs(y - predicted), weights),
}


@kernel
def _weighted_mean(values: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    total, mass = np.zeros(len(out)), np.zeros(len(out))
    for row in range(len(values)):
        for draw in range(len(out)):
            total[draw] += values[row] * weights[row, draw]
            mass[draw] += weights[row, draw]
    for draw in range(len(out)):
        out[draw] = total[draw] / mass[draw]


@kernel
def _weighted_auc(
    ascending: np.ndarray, positive: np.ndarray, rows: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    draws = len(out)
    wins, below, positives = np.zeros(draws), np.zeros(draws), np.zeros(draws)
    tied = np.zeros((2, draws))  # the weight of negatives and of positives at one score
    for at in range(len(rows)):
        side, weight = tied[int(positive[at])], weights[rows[at]]
        for draw in range(draws):
            side[draw] += weight[draw]
        if at + 1 == len(rows) or ascending[at + 1] != ascending[at]:
            for draw in range(draws):
                wins[draw] += tied[1, draw] * (below[draw] + tied[0, draw] / 2)
                below[draw] += tied[0, draw]
                positives[draw] += tied[1, draw]
                tied[0, draw] = tied[1, draw] = 0
    for draw in range(draws):
        out[draw] = wins[draw] / (below[draw] * positives[draw])
