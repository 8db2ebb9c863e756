"""The randomized dependence coefficient (Lopez-Paz, Hennig and Schölkopf 2013)."""

import numpy as np

from featsel_mlflow.measures.ranks import doubled_ranks
from featsel_mlflow.parallel import in_slices

PROJECTIONS = 20
SCALE = 1 / 6
DIRECTIONS = 4  # at this scale, any further direction of the projections is rounding error
MAX_ROWS = 2000


class Dependence:
    """The largest canonical correlation between random sine features of two columns' ranks."""

    def __init__(self, values: np.ndarray, levels: np.ndarray, seed: int):
        values = np.ascontiguousarray(values[:, :MAX_ROWS])
        rows = values.shape[1]
        rng = np.random.default_rng(seed)
        slope, phase = SCALE * rng.normal(size=(2, PROJECTIONS))
        by_level = rng.normal(size=(levels.max() + 1, PROJECTIONS))
        ranks = doubled_ranks(values)
        present = (ranks > 0).sum(axis=1, keepdims=True)
        copula = np.where(ranks > 0, ranks / (2 * present.clip(1)), 0.5)
        self.bases = np.zeros((len(values), min(DIRECTIONS, rows), rows))

        def project(part: slice) -> None:
            features = np.sin(copula[part, :, None] * slope + phase)
            for column in np.flatnonzero(levels[part]):
                features[column] = by_level[np.nan_to_num(values[part][column], nan=-1).astype(int)]
            features -= features.mean(axis=1, keepdims=True)
            basis, size, _ = np.linalg.svd(features, full_matrices=False)
            real = size[:, None, :DIRECTIONS] > 1e-11
            self.bases[part] = (basis[:, :, :DIRECTIONS] * real).transpose(0, 2, 1)

        in_slices(project, len(values), rows * PROJECTIONS)

    def row(self, column: int, others: np.ndarray) -> np.ndarray:
        cross = self.bases[others] @ self.bases[column].T
        return np.asarray(np.linalg.svd(cross, compute_uv=False)[:, 0].clip(max=1))
