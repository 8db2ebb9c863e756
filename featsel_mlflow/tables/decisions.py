"""Why a column stayed or went. Each stage writes its own, in words meant for the user."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import pandas as pd

MEASURES = {
    "elimination": "how much it helps a model that also has the other columns",
    "tree_importance": "its importance to the model",
    **dict.fromkeys(
        ["mutual_information", "knn_mutual_information", "mean_mi_forward", "mean_mi_backward", "f", "chi2"],
        "how much it says about the target on its own",
    ),
    **dict.fromkeys(
        ["pearson", "spearman", "mean_correlation_forward", "mean_correlation_backward"],
        "its correlation with the target",
    ),
    **dict.fromkeys(["variance", "variation"], "how much it varies"),
    **dict.fromkeys(
        ["joint_mi_forward", "joint_mi_backward"], "what it adds to the list's information about the target"
    ),
    "mimr": "what it says about the other columns, less what it shares with the earlier picks",
    **dict.fromkeys(["jmi", "jmim", "cmim"], "what it says about the target together with the earlier picks"),
    **dict.fromkeys(
        ["mid", "miq", "fcd", "fcq", "rfcq", "frq", "rfrq"],
        "its relevance to the target, weighed against its redundancy with the earlier picks",
    ),
    **dict.fromkeys(["forward", "backward"], "what it adds to the model's score"),
    "l1": "how early it enters the lasso path",
}


class Decision(NamedTuple):
    feature: str
    stage: str
    reason: str
    replaced_by: str | None = None
    kept: bool = False
    role: str | None = None  # of a column that a setting names: group, time, weight or exposure
    cause: str | None = None  # a word or two for why it was set aside, which many columns may share


def set_aside(name: str, cause: str, detail: str | None = None) -> Decision:
    return Decision(name, "screen", f"{cause}: {detail}" if detail else cause, cause=cause)


def decision_table(decisions: Iterable[Decision], names: Sequence[str]) -> pd.DataFrame:
    """One row for each input column, in the table's order. `replaced_by` is always a kept column.

    Where a column has several decisions, the last one stands.
    """
    by_name = {decision.feature: decision for decision in decisions}
    rows = []
    for name in names:
        decision = last = by_name[name]
        while last.replaced_by is not None:
            last = by_name[last.replaced_by]
        reason = decision.reason
        replaced_by = last.feature if last.kept and not decision.kept else None
        if decision.replaced_by not in (None, replaced_by):
            reason = f"{reason.rstrip('.')}. {decision.replaced_by} was then dropped too."
        rows.append((name, decision.kept, decision.stage, reason, replaced_by))
    return pd.DataFrame(rows, columns=["feature", "kept", "stage", "reason", "replaced_by"])


def named_in_keep(names: Iterable[str]) -> list[Decision]:
    return [Decision(name, "settings", "named in keep", kept=True) for name in names]


def standing(names: Iterable[str]) -> list[Decision]:
    reason = "It represents its cluster of correlated columns, or is in no cluster."
    return [Decision(name, "cluster", reason, kept=True) for name in names]


def ranked(
    picks: Sequence[str], others: Iterable[str], ranker: str, ranks: Mapping[str, int] | None = None
) -> list[Decision]:
    """The picks, and the columns that they beat. Without `ranks`, only the picks' own order is known."""
    ranks = ranks or {name: at for at, name in enumerate(picks, 1)}
    by = f"by {MEASURES[ranker]} ({ranker})" if ranker in MEASURES else f"by the method {ranker}"

    def place(name: str) -> str:
        return (
            f"Ranked number {ranks[name]:,} {by}"
            if name in ranks
            else f"Ranked below the first {len(ranks):,} {by}"
        )

    lost = [
        Decision(name, "rank", f"{place(name)}, and the list keeps only the best {len(picks):,}.")
        for name in others
    ]
    return lost + [Decision(name, "rank", f"{place(name)}.", kept=True) for name in picks]
