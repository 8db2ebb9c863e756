"""Every way to shorten a list within a fold. To add one, add a row to `WITH_A_MODEL`."""

from collections.abc import Callable
from functools import partial

import numpy as np

from featsel_mlflow.filters import methods
from featsel_mlflow.wrapper.fold import Fold
from featsel_mlflow.wrapper.rankers import elimination, l1, stepwise

# (fold, candidates, how many) → the best of the candidates, best first. Forced columns come on top.
Ranker = Callable[[Fold, np.ndarray, int], np.ndarray]

WITH_A_MODEL: dict[str, Ranker] = {
    "elimination": elimination.eliminate,
    "tree_importance": elimination.tree_importance,
    "l1": l1.entry_order,
    "forward": stepwise.forward,
    "backward": stepwise.backward,
}
RANKERS: dict[str, Ranker] = {
    name: partial(Fold.rank, method=name) for name in methods.METHODS
} | WITH_A_MODEL

# The study takes no more picks than these from a ranker that pays for each one.
MOST_PICKS = dict.fromkeys(methods.SEARCHES, 128) | dict.fromkeys(["forward", "backward"], stepwise.SHORTLIST)
