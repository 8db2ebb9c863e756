"""The filters alone: cluster, then rank and cut if asked."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from featsel_mlflow.errors import InputError
from featsel_mlflow.filters import clustering, methods
from featsel_mlflow.filters.ranking import Cuts, Ranking
from featsel_mlflow.filters.selection import (
    FilterResult,
    describe_structure,
    plain_settings,
    replaced_columns,
)
from featsel_mlflow.filters.substitutes import near_copies
from featsel_mlflow.measures.linkage import Tree
from featsel_mlflow.screening.leaks import without_leaks
from featsel_mlflow.screening.preparation import Given, checked_frame, prepare
from featsel_mlflow.settings import FilterSettings
from featsel_mlflow.statistics import ColumnStatistics
from featsel_mlflow.tables.dataset import Dataset
from featsel_mlflow.tables.decisions import Decision, decision_table, named_in_keep, ranked, standing

MOST_CELLS = 100_000_000
MOST_PICKS = 500
SHOWN_DOWN_TO = 0.9  # a wide table's tree goes this far, even if the cut is higher


@dataclass(frozen=True)
class Filtering:
    """A filter job whose input has passed every check."""

    settings: FilterSettings
    data: Dataset
    statistics: ColumnStatistics
    warnings: list[str]


def resolve_criterion(settings: FilterSettings) -> str | None:
    if settings.criterion is not None:
        return methods.method_name(settings.criterion, list(methods.METHODS), "criterion")
    if _cuts(settings) == Cuts():
        return None
    return "mimr" if settings.target is None else "mid"


def prepare_filter(frame: pd.DataFrame, settings: FilterSettings) -> Filtering:
    criterion = resolve_criterion(settings)
    data = prepare(
        Given(checked_frame(frame)), settings, most_rows=max(10_000, MOST_CELLS // max(1, frame.shape[1]))
    )
    if data.table.rows < 3:
        raise InputError(f"Too few rows: {data.table.rows}, and a correlation needs 3.")
    data, statistics, warnings = without_leaks(data, settings.seed)
    if criterion:
        methods.check_method(criterion, data.table, statistics.has_target)
    return Filtering(settings, data, statistics, warnings)


def run_filters(job: Filtering) -> FilterResult:
    settings, data, statistics = job.settings, job.data, job.statistics
    criterion = resolve_criterion(settings)
    tree, threshold, kept, decisions = _cluster(job)
    ranking = None
    if criterion:
        ranking = _rank(job, criterion, kept)
        decisions += _rank_decisions(job, criterion, kept, ranking)
        kept = ranking.columns
    decisions += named_in_keep(data.forced_names)
    table = decision_table(data.decisions + decisions, data.source.names)
    task, target = (data.target.task, data.target.name) if data.target else (None, None)
    return FilterResult(
        features=table.feature[table.kept].tolist(),
        decisions=table.join(_scores(statistics, criterion, ranking), on="feature"),
        clusters=replaced_columns(table),
        threshold=threshold,
        structure=describe_structure(statistics, settings.correlation, tree, kept),
        source=data.source,
        target=target,
        task=task,
        settings=plain_settings(settings, task=task, target=target, criterion=criterion),
        warnings=job.warnings,
        notes=_notes(job, criterion, ranking),
        ranker=criterion,
        ranking=methods.ranking_table(statistics, ranking) if ranking else None,
    )


def _cuts(settings: FilterSettings) -> Cuts:
    return Cuts(settings.max_features, settings.above, settings.percentile)


def _cluster(job: Filtering) -> tuple[Tree, float | None, np.ndarray, list[Decision]]:
    """The tree, where it was cut, the columns that stand for its clusters, and why."""
    settings, statistics, method = job.settings, job.statistics, job.settings.correlation
    threshold, count = settings.threshold, settings.n_clusters
    floor = SHOWN_DOWN_TO if threshold is None else min(SHOWN_DOWN_TO, threshold)
    tree = clustering.tree_to_draw(statistics, method, 0 if count else floor)
    labels = clustering.cut(tree, threshold, count)
    if count:
        joins = len(labels) - labels.max() - 1
        threshold = float(tree.strengths[joins - 1]) if joins else None
    representatives = clustering.choose_representatives(
        statistics, method, labels, settings.representative, job.data.forced
    )
    kept = np.unique(representatives)
    return (
        tree,
        threshold,
        kept,
        clustering.cluster_decisions(statistics, method, representatives)
        + standing(statistics.table.names[kept]),
    )


def _rank(job: Filtering, criterion: str, columns: np.ndarray) -> Ranking:
    cuts = _cuts(job.settings)
    if criterion in methods.SEARCHES and cuts.by_value and len(columns) > MOST_PICKS:
        raise InputError(
            f"To cut with above or percentile, {criterion} would have to rank all {len(columns):,} columns, "
            f"and the limit is {MOST_PICKS}. Use max_features instead."
        )
    ranking = methods.pick(methods.METHODS[criterion], job.statistics, columns, job.data.forced, cuts)
    if not len(ranking.columns):
        raise InputError(f"No column passes the cut on {criterion}. Lower above, or raise percentile.")
    return ranking


def _rank_decisions(job: Filtering, criterion: str, columns: np.ndarray, ranking: Ranking) -> list[Decision]:
    names = job.data.table.names
    decisions = ranked(list(names[ranking.columns]), names[columns], criterion)
    for column, forced in near_copies(job.statistics, columns, job.data.forced).items():
        reason = f"It is a near-copy of {names[forced]}, which is named in keep."
        decisions.append(Decision(names[column], "rank", reason, names[forced]))
    return decisions


def _scores(statistics: ColumnStatistics, criterion: str | None, ranking: Ranking | None) -> pd.DataFrame:
    scores = pd.DataFrame(index=statistics.table.names)
    if statistics.has_target:
        scores["mutual_information"] = statistics.relevance()
    if criterion in methods.SCORES:
        scores["score"] = statistics.score(methods.SCORES[criterion])
    elif ranking:  # a search scores only its picks
        scores["score"] = pd.Series(ranking.score, scores.index[ranking.columns])
    return scores


def _notes(job: Filtering, criterion: str | None, ranking: Ranking | None) -> list[str]:
    notes, settings = list(job.data.source.notes), job.settings
    if settings.threshold is not None or settings.n_clusters:
        rule = settings.representative or clustering.default_rule(job.statistics)
        ties = (
            " A tie goes to the column with fewer missing values, and then to the name that sorts first."
            * (rule != "first")
        )
        notes.append(
            f"Each cluster keeps the column that {clustering.RULES[rule]} (representative={rule}).{ties}"
        )
    if ranking and ranking.note:
        notes.append(f"{criterion} {ranking.note}.")
    if job.statistics.rows < job.data.source.usable_rows:
        notes.append(
            f"The filters used a sample of {job.statistics.rows:,} rows. With scheduler, they use every row "
            "of a Parquet table."
        )
    return notes
