"""`featsel diff`: what changed between two logged lists."""

from typing import Any

from featsel_mlflow.report.formatting import Scale


def difference(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    """What entered, what left, and what was only swapped for a column of its cluster."""
    before, after = set(old["features"]), set(new["features"])
    entered = {name: at for at, name in enumerate(new["features"]) if name not in before}
    replaced_by = {other: name for name in entered for other in new["clusters"][name]}
    left, swapped = [], []
    for name in (name for name in old["features"] if name not in after):
        related = [other for other in (*old["clusters"][name], replaced_by.get(name)) if other in entered]
        if related:
            substitute = min(related, key=entered.__getitem__)
            del entered[substitute]
            swapped.append(f"{name} -> {substitute}")
        else:
            left.append(name)
    lines = [f"{len(before):,} -> {len(after):,} features, {len(before & after):,} in both"]
    if old["cv_score"] is not None or new["cv_score"] is not None:
        lines.append(f"Cross-validated, each on its own table: {_score(old)} -> {_score(new)}")
    for title, mark, names in (
        ("Entered", "+", list(entered)),
        ("Left", "-", left),
        ("Swapped within a cluster", "~", swapped),
    ):
        lines += [f"{title}:", *(f"  {mark} {name}" for name in names)] if names else []
    return lines


def _score(selection: dict[str, Any]) -> str:
    if selection["cv_score"] is None:
        return "no score"
    scale = Scale(selection["settings"]["metric"])
    return f"{scale.name} {scale.text(selection['cv_score'])}"
