"""One ranker on all rows, without the study around it."""

from threading import Event

import numpy as np

from featsel_mlflow.wrapper.evaluation.workers import start_workers
from featsel_mlflow.wrapper.preparation import Search
from featsel_mlflow.wrapper.rankers import recipes, stepwise
from featsel_mlflow.wrapper.search import open_folds

MOST_FITS = 3000  # past this, forward and backward search work on a shortlist
ONE_AT_A_TIME = 100  # elimination halves the list down to here


def rank_once(search: Search, k: int) -> tuple[list[str], set[str]]:
    """The first `k` columns of the search's first ranker, and any notes on how it found them."""
    settings, name = search.settings, search.settings.rankers[0]
    with start_workers(settings.jobs, settings.scheduler, Event()) as workers:
        _, whole = open_folds(search, workers)
        candidates = whole.contenders(None)
        count = min(k - len(whole.forced), len(candidates))
        splits = search.folds.splits
        if count <= 0:
            picks = np.empty(0, int)
        elif name == "forward":
            shortlist = max(2 * count, MOST_FITS // (count * len(splits)))
            picks = stepwise.forward(whole, candidates, count, stepwise.Validation(whole, splits, shortlist))
        elif name == "backward":
            shortlist = int(np.sqrt(2 * MOST_FITS / len(splits)))
            picks = stepwise.backward(whole, candidates, count, stepwise.Validation(whole, splits, shortlist))
        elif name == "elimination":
            picks = recipes.elimination(
                whole, candidates, count, sorted({*range(ONE_AT_A_TIME), *recipes.SIZES})
            )
        else:
            picks = recipes.RANKERS[name](whole, candidates, count)
    return search.problem.data.table.names[np.append(whole.forced, picks)].tolist(), whole.notes
