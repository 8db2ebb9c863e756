"""Feature selection for tables: correlation clusters, mRMR and a search, tracked in MLflow.

Start with `FeatureSearch`, which finds a short list of columns that predicts about as well as all of them.
`CorrelationClustering`, `UnivariateFilter` and `MRMR` each apply one method, without a model.
`log_search` saves a search in MLflow, and `load_features` reads its list back.
`featsel_mlflow.plots` draws a search.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from featsel_mlflow.api import FeatureSearch as FeatureSearch
    from featsel_mlflow.api import rank_features as rank_features
    from featsel_mlflow.errors import InputError as InputError
    from featsel_mlflow.errors import InputWarning as InputWarning
    from featsel_mlflow.filters.selectors import MRMR as MRMR
    from featsel_mlflow.filters.selectors import CorrelationClustering as CorrelationClustering
    from featsel_mlflow.filters.selectors import UnivariateFilter as UnivariateFilter
    from featsel_mlflow.filters.selectors import association_matrix as association_matrix
    from featsel_mlflow.sources import read_table as read_table
    from featsel_mlflow.tables.model_input import model_input as model_input
    from featsel_mlflow.tracking.loading import load_features as load_features
    from featsel_mlflow.tracking.loading import use_features as use_features
    from featsel_mlflow.workflow.publishing import log_search as log_search

__version__ = "0.1.0"

# Imported on first use, so that the command starts at once and selectors never load MLflow.
_HOMES = {
    "CorrelationClustering": "filters.selectors",
    "FeatureSearch": "api",
    "InputError": "errors",
    "InputWarning": "errors",
    "MRMR": "filters.selectors",
    "UnivariateFilter": "filters.selectors",
    "association_matrix": "filters.selectors",
    "load_features": "tracking.loading",
    "log_search": "workflow.publishing",
    "model_input": "tables.model_input",
    "rank_features": "api",
    "read_table": "sources",
    "use_features": "tracking.loading",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from featsel_mlflow.docstrings import with_settings

    return with_settings(getattr(import_module(f"{__name__}.{_HOMES[name]}"), name))


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
