"""Each job as its fastest peer does it, on both cores where the peer can use them."""

import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from joblib import cpu_count
from scipy.cluster.hierarchy import complete, fcluster
from scipy.spatial.distance import squareform
from scipy.stats import spearmanr
from sklearn import feature_selection
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold

THRESHOLD = 0.9
PICKS = 30

_PRAZNIK = """
library(praznik); arguments <- commandArgs(TRUE); rows <- as.integer(arguments[2])
cells <- matrix(readBin(arguments[1], "integer", file.size(arguments[1]), size = 1), rows)
X <- as.data.frame(lapply(seq_len(ncol(cells) - 1), function(at) factor(cells[, at])),
                   col.names = seq_len(ncol(cells) - 1))
y <- factor(cells[, ncol(cells)]); best <- Inf
for (threads in c(1, 0)) for (again in 1:3) {
  start <- Sys.time(); found <- get(arguments[3])(X, y, as.integer(arguments[4]), threads = threads)
  best <- min(best, as.numeric(Sys.time() - start, units = "secs"))
}
cat(best, found$selection)
"""


class SelfTimed(NamedTuple):
    """From a peer in another language, which is spared the time that starting it takes."""

    answer: Any
    seconds: float


def scipy_clustering(X, y):
    tree = complete(squareform(1 - np.abs(spearmanr(X).statistic), checks=False))
    return list(
        X.columns[np.sort(np.unique(fcluster(tree, 1 - THRESHOLD, "distance"), return_index=True)[1])]
    )


def smart_correlated(X, y):
    from feature_engine.selection import SmartCorrelatedSelection

    return (
        SmartCorrelatedSelection(method="spearman", threshold=THRESHOLD, selection_method="variance")
        .fit(X)
        .get_feature_names_out()
    )


def praznik(function, picks, X, y):
    if not shutil.which("Rscript"):
        raise ImportError("Rscript is not on PATH; conda-forge has r-praznik")
    with TemporaryDirectory() as folder:
        np.vstack([X.to_numpy().T, y]).astype(np.int8).tofile(Path(folder) / "cells")
        (Path(folder) / "run.R").write_text(_PRAZNIK)
        command = ["Rscript", "run.R", "cells", str(len(X)), function, str(min(picks, X.shape[1]))]
        seconds, *places = subprocess.run(
            command, cwd=folder, capture_output=True, text=True, check=True
        ).stdout.split()
    return SelfTimed([X.columns[int(place) - 1] for place in places], float(seconds))


def mrmr_selection(X, y):
    from mrmr import mrmr_classif

    return mrmr_classif(X, y, K=PICKS, n_jobs=1, show_progress=False)  # its default of all cores is slower


def neighbours(X, y):
    score = (
        feature_selection.mutual_info_regression
        if y.dtype == float
        else feature_selection.mutual_info_classif
    )
    return score(X, y, random_state=0, n_jobs=cpu_count() if X.size > 100_000 else 1) / np.log(2)


def sequential(X, y):
    model, metric = (Ridge(), "r2") if y.dtype == float else (LogisticRegression(), "roc_auc")
    search = feature_selection.SequentialFeatureSelector(
        model, n_features_to_select=8, scoring=metric, cv=KFold(5), n_jobs=1
    )
    return list(search.fit((X - X.mean()) / X.std(), y).get_feature_names_out())


def skrub_associations(X, y):
    from skrub import column_associations

    column_associations(X)
