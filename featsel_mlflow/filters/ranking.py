"""What every ranking method returns, and the cuts that turn scores into a list."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from featsel_mlflow.filters.evidence import Evidence


@dataclass(frozen=True)
class Ranking:
    """Columns in pick order, forced ones first, with the figures that each had when picked."""

    columns: np.ndarray
    relevance: np.ndarray
    redundancy: np.ndarray
    score: np.ndarray
    note: str | None = None  # says so if the method saw only a shortlist

    def take(self, chosen: np.ndarray | slice) -> "Ranking":
        arrays = ("columns", "relevance", "redundancy", "score")
        return replace(self, **{name: getattr(self, name)[chosen] for name in arrays})

    def frame(self, names: np.ndarray) -> pd.DataFrame:
        figures = {name: getattr(self, name) for name in ("relevance", "redundancy", "score")}
        return pd.DataFrame({"feature": names[self.columns], **figures})


def rounded(scores: np.ndarray) -> np.ndarray:
    """To eleven digits or so: scores that differ only by the order of a sum are a tie."""
    mantissa, exponent = np.frexp(scores)
    return np.asarray(np.ldexp(np.rint(mantissa * 2.0**36), exponent - 36))


def best_first(evidence: Evidence, scores: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """`columns` by falling score and then by name. `scores` covers the whole table."""
    return columns[np.lexsort([evidence.name_ranks()[columns], -rounded(scores[columns])])]


def by_score(evidence: Evidence, scores: np.ndarray, candidates: np.ndarray, forced: np.ndarray) -> Ranking:
    columns = np.concatenate([best_first(evidence, scores, part) for part in (forced, candidates)])
    return Ranking(columns, scores[columns], np.full(len(columns), np.nan), scores[columns])


def cut(
    ranking: Ranking, forced: int, k: int | None, above: float | str | None, percentile: float | None
) -> Ranking:
    """What passes every cut that is given. The first `forced` columns always do, and count."""
    scores, place = ranking.score, np.arange(len(ranking.columns))
    passes = np.ones(len(scores), bool)
    if above is not None:
        finite = scores[np.isfinite(scores)]
        passes &= scores > (finite.sum() / max(1, len(finite)) if above == "mean" else above)
    if percentile is not None:
        passes &= place < np.ceil(len(scores) * percentile / 100 - 1e-9)
    passes |= place < forced
    return ranking.take(np.flatnonzero(passes)[: None if k is None else max(k, forced)])
