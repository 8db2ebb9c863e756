"""The figures of a search.

Each function takes a fitted `FeatureSearch` and returns a Matplotlib `Figure`. A notebook shows the figure,
and its `savefig` writes it to a file. None of them uses or changes pyplot's state.
"""

from featsel_mlflow.report.importance_plots import importances, threshold_importances
from featsel_mlflow.report.matrix_plots import (
    correlation_matrix,
    information_against_correlation,
    information_matrix,
)
from featsel_mlflow.report.score_plots import frontier, history, thresholds
from featsel_mlflow.report.tree_plots import dendrogram

__all__ = [
    "correlation_matrix",
    "dendrogram",
    "frontier",
    "history",
    "importances",
    "information_against_correlation",
    "information_matrix",
    "threshold_importances",
    "thresholds",
]
