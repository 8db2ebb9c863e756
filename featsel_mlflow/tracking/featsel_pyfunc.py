"""Copied into each logged model, where `mlflow.pyfunc.load_model` finds it. It imports none of ours."""

from typing import Any

import mlflow.sklearn


class SelectedColumns:
    def __init__(self, transformer: Any):
        self.transformer = transformer

    def predict(self, frame: Any) -> Any:
        return self.transformer.transform(frame)


def _load_pyfunc(path: str) -> SelectedColumns:
    return SelectedColumns(mlflow.sklearn.load_model(path))
