"""The filters alone: cluster, then rank and cut if asked."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from featsel_mlflow.errors import InputError
from featsel_mlflow.filters import clustering, methods
from featsel_mlflow.filters.evidence import Evidence
from featsel_mlflow.filters.leaks import without_leaks
from featsel_mlflow.filters.ranking import Ranking, cut
from featsel_mlflow.filters.selection import Selection, describe_structure, plain_settings, substitutes
from featsel_mlflow.settings import FilterSettings
from featsel_mlflow.tables.dataset import Dataset, prepare
from featsel_mlflow.tables.decisions import Decision, decision_table

Prepared = tuple[Dataset, Evidence, list[str]]  # with warnings about the columns

MOST_CELLS = 100_000_000
DEFAULT_PICKS = 10
MOST_PICKS = 500


@dataclass(frozen=True, kw_only=True)
class FilterResult(Selection):
    ranking: pd.DataFrame | None


def resolve_criterion(settings: FilterSettings) -> str | None:
    cuts = (settings.max_features, settings.above, settings.percentile)
    if settings.criterion is not None:
        return methods.method_name(settings.criterion, list(methods.METHODS), "criterion")
    if all(value is None for value in cuts):
        return None
    return "mimr" if settings.target is None else "mid"


def prepare_filter(frame: pd.DataFrame, settings: FilterSettings) -> Prepared:
    data = prepare(frame, None, settings, most_rows=max(10_000, MOST_CELLS // max(1, frame.shape[1])))
    if data.table.rows < 3:
        raise InputError(f"Too few rows: {data.table.rows}, and a correlation needs 3.")
    data, evidence, warnings = without_leaks(data, settings.seed)
    if criterion := resolve_criterion(settings):
        methods.check_method(criterion, data.table, evidence.has_target)
    return data, evidence, warnings


def run_filters(
    data: Dataset, evidence: Evidence, warnings: list[str], settings: FilterSettings
) -> FilterResult:
    method = settings.correlation
    names = data.table.names
    criterion = resolve_criterion(settings)
    threshold, notes = settings.threshold, list(data.source.notes)
    tree = clustering.tree_to_draw(
        evidence, method, 0 if settings.n_clusters else min(0.9, 1 if threshold is None else threshold)
    )
    labels = clustering.cut(tree, threshold, settings.n_clusters)
    if settings.n_clusters:
        joins = len(names) - labels.max() - 1
        threshold = float(tree.strengths[joins - 1]) if joins else None
    leaders = clustering.representatives(evidence, method, labels, settings.representative, data.forced)
    decisions = data.decisions + clustering.cluster_decisions(evidence, method, leaders)
    kept = np.unique(leaders)
    scores = pd.DataFrame(index=names)
    ranking = None
    if evidence.has_target:
        scores["mutual_information"] = evidence.relevance()
    if criterion is None:
        decisions += [
            Decision(names[column], "cluster", "stands for its cluster", kept=True) for column in kept
        ]
    else:
        ranking, ranked = _rank(criterion, evidence, kept, data.forced, settings)
        decisions, kept = decisions + ranked, ranking.columns
        notes += [f"{criterion} {ranking.note}."] if ranking.note else []
        picks = pd.Series(ranking.score, names[kept])
        scores["score"] = evidence.score(methods.SCORES[criterion]) if criterion in methods.SCORES else picks
    if not len(kept):
        raise InputError(f"No column passes the cut on {criterion}. Lower above, or raise percentile.")
    decisions += [Decision(name, "settings", "named in keep", kept=True) for name in data.forced_names]
    if evidence.rows < data.source.usable_rows:
        notes.append(
            f"The filters used a sample of {evidence.rows:,} rows. With scheduler, they use every row "
            "of a Parquet table."
        )
    table = decision_table(decisions, data.source.names).join(scores, on="feature")
    task, target = (data.target.task, data.target.name) if data.target else (None, None)
    return FilterResult(
        features=table.feature[table.kept].tolist(),
        decisions=table,
        clusters=substitutes(table),
        threshold=threshold,
        structure=describe_structure(evidence, method, tree, kept),
        source=data.source,
        target=target,
        task=task,
        settings=plain_settings(settings, task=task, target=target, criterion=criterion),
        warnings=warnings,
        notes=notes,
        ranker=criterion,
        ranking=None if ranking is None else methods.with_redundancy(evidence, ranking).frame(names),
    )


def _rank(
    criterion: str, evidence: Evidence, columns: np.ndarray, forced: np.ndarray, settings: FilterSettings
) -> tuple[Ranking, list[Decision]]:
    names, k = evidence.table.names, settings.max_features
    by_value = settings.above is not None or settings.percentile is not None
    k = k if k or by_value else DEFAULT_PICKS
    candidates = methods.contenders(evidence, columns, forced)
    depth = len(columns) if by_value else k or 0
    if criterion in methods.SEARCHES and by_value and depth > MOST_PICKS:
        raise InputError(
            f"above and percentile would make {criterion} pick all {depth:,} columns, and the limit is "
            f"{MOST_PICKS}. Use max_features instead."
        )
    ranking = methods.METHODS[criterion](evidence, candidates, forced, depth)
    chosen = cut(ranking, len(forced), k, settings.above, settings.percentile)
    copies = methods.near_copies(evidence, np.setdiff1d(columns, forced), forced)
    count = len(chosen.columns)
    return chosen, [
        *(
            Decision(names[each], "rank", f"not among the {count:,} best by {criterion}")
            for each in candidates
        ),
        *(
            Decision(names[each], "rank", f"near-copy of {names[of]}, which is named in keep", names[of])
            for each, of in copies.items()
        ),
        *(
            Decision(names[each], "rank", f"pick {at + 1} by {criterion}", kept=True)
            for at, each in enumerate(chosen.columns)
        ),
    ]
