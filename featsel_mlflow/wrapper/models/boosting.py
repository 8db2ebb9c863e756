"""The default model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from featsel_mlflow.tables.target import Target
from featsel_mlflow.wrapper.models.protocol import Columns, users_code

ROUNDS, LEARNING_RATE = 100, 0.1
_MOST_HISTOGRAM_MB = 256
_KEPT_CELLS = 60_000
OBJECTIVES = {
    "neg_mean_poisson_deviance": "poisson",
    "neg_mean_gamma_deviance": "gamma",
    "neg_mean_tweedie_deviance": "tweedie",
}


def least_leaf_rows(rows: int) -> int:
    return int(np.clip(rows // 6, 2, 20))


@dataclass(frozen=True)
class Boosting:
    """LightGBM through its native interface, which spares each small fit scikit-learn's checks."""

    classes: int
    rows: int
    seed: int
    metric: str
    rounds: int = ROUNDS  # fewer take longer steps

    @property
    def objective(self) -> str:
        if self.classes:
            return "binary" if self.classes == 2 else "multiclass"
        return OBJECTIVES.get(self.metric, "regression")

    @property
    def parameters(self) -> dict[str, Any]:
        return {
            "objective": self.objective,
            "learning_rate": LEARNING_RATE * ROUNDS / self.rounds,
            "num_leaves": 15,
            "max_bin": 63,
            "min_child_samples": least_leaf_rows(self.rows),
            # At LightGBM's defaults, a small table could never split on a category.
            "min_data_per_group": int(np.clip(self.rows // 15, 2, 100)),
            "cat_smooth": float(np.clip(self.rows / 100, 1, 10)),
        }

    def as_estimator(self) -> Any:
        """The same model, in the form that takes any parameter."""
        from lightgbm import LGBMClassifier, LGBMRegressor

        return (LGBMClassifier if self.classes else LGBMRegressor)(**self.parameters, importance_type="gain")

    def fit(self, X: np.ndarray, columns: Columns, target: Target) -> "_Trees":
        import lightgbm

        y, leaf_rows = target.values, least_leaf_rows(self.rows)
        # On a wide table, making room for leaves that few rows cannot fill takes a fifth of the fit.
        leaf_mb = X.shape[1] * min(64, len(X) // 3 + 2) * 16 / 2**20
        parameters = self.parameters | {
            "num_class": self.classes if self.classes > 2 else 1,
            "histogram_pool_size": max(1, min(_MOST_HISTOGRAM_MB, (len(X) // leaf_rows + 1) * leaf_mb)),
            "force_col_wise" if X.shape[1] > len(X) else "force_row_wise": True,  # the trees are the same
            "metric": "None",
            "num_threads": 1,
            "seed": self.seed,
            "verbose": -1,
        }
        # LightGBM holds the target in float32, where an offset would swamp it.
        centre, unit = (0.0, 1.0) if self.classes else (y.mean(), y.std() or 1.0)
        centre = 0.0 if self.metric in OBJECTIVES else centre  # their zero has a meaning
        weights = None if target.weights is None else target.weights / target.weights.mean()
        categories = np.flatnonzero(columns.levels).tolist()
        dataset = lightgbm.Dataset(
            X, (y - centre) / unit, weight=weights, categorical_feature=categories, params=parameters
        )
        with users_code():
            booster = lightgbm.Booster(parameters, dataset)
            for _ in range(self.rounds):
                if booster.update():
                    break
        importances = booster.feature_importance("gain")
        if max(1000, len(X)) * X.shape[1] > _KEPT_CELLS:  # a copy without the table and its histograms
            booster = lightgbm.Booster(model_str=booster.model_to_string())
        return _Trees(booster, self.classes, centre, unit, importances)


@dataclass
class _Trees:
    booster: Any
    classes: int
    centre: float
    unit: float
    importances: np.ndarray | None
    linear: bool = False

    def predict(self, X: np.ndarray) -> np.ndarray:
        out = self.booster.predict(X, num_threads=1)
        return np.column_stack([1 - out, out]) if self.classes == 2 else out * self.unit + self.centre
