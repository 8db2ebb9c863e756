"""One trial's record: its lists, scores and out-of-fold predictions."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from featsel_mlflow.wrapper.rankers.recipes import Recipe


@dataclass(eq=False)
class Trial:
    """Folds are filled in order, and a pruned trial has only the first few."""

    number: int
    recipe: Recipe
    state: Literal["complete", "pruned", "failed"] = "complete"
    columns: np.ndarray = field(default_factory=lambda: np.empty(0, int))  # chosen on all rows
    lists: list[np.ndarray] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    predictions: list[np.ndarray] = field(default_factory=list)
    error: BaseException | None = None
    restored: bool = False  # from an earlier attempt

    @property
    def score(self) -> float:
        return float(np.mean(self.scores)) if self.scores else np.nan

    @property
    def size(self) -> int:
        return len(self.columns)

    @property
    def role(self) -> str:
        if self.recipe.ranker is not None:
            return "ranked"
        return "baseline" if self.recipe.threshold is None else "threshold"

    def save(self, path: Path) -> None:
        arrays = {
            f"{kind}_{fold}": array
            for kind in ("lists", "predictions")
            for fold, array in enumerate(getattr(self, kind))
        }
        np.savez(path, columns=self.columns, scores=self.scores, **arrays)

    def load(self, path: Path) -> None:
        self.restored = True
        with np.load(path) as saved:
            self.columns = saved["columns"]
            self.scores = saved["scores"].tolist()
            for kind in ("lists", "predictions"):
                setattr(self, kind, [saved[name] for name in saved.files if name.startswith(kind)])
