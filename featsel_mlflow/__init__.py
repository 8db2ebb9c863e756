"""Feature selection for tables: correlation clusters, mRMR and a search, tracked in MLflow."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    pass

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
    "rank_features": "api",
    "read_table": "sources",
    "use_features": "tracking.loading",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
