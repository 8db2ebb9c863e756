"""`featsel diff`: what changed between two logged lists."""

from typing import Any

from featsel_mlflow.report.formatting import Scale


def difference(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    """What entered, what left, and what was only swapped for a column of its cluster."""
    before, after = set(old["features"]), set(new["features"])
    entered = [name for name in new["features"] if name not in before]
    left, swapped = [], []
    for name in (name for name in old["features"] if name not in after):
        substitute = next(
            (other for other in entered if other in old["clusters"][name] or name in new["clusters"][other]),
            None,
        )
        if substitute is None:
            left.append(name)
        else:
            entered.remove(substitute)
            swapped.append(f"{name} -> {substitute}")
    lines = [f"{len(before):,} -> {len(after):,} features, {len(before & after):,} in both"]
    if old["cv_score"] is not None or new["cv_score"] is not None:
        lines.append(f"Cross-validated, each on its own table: {_score(old)} -> {_score(new)}")
    for title, mark, names in (
        ("Entered", "+", entered),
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
