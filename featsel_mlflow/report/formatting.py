"""Scores, differences and thresholds as text."""

import math


class Scale:
    """A metric as people quote it. Inside, and in MLflow, errors are negated so that higher is better."""

    def __init__(self, metric: str):
        self.name = metric.removeprefix("neg_")
        self.sign = 1 if self.name == metric else -1
        self.label = self.name if self.sign == 1 else f"{self.name} (lower is better)"
        self.worsened = f"{self.name} {'lost' if self.sign == 1 else 'added'}"

    def text(self, score: float) -> str:
        return number(self.sign * score + 0.0)  # the sum turns -0 into 0

    def difference(self, amount: float, error: float) -> str:
        middle, margin = self.sign * amount, 1.96 * error
        values = (middle, middle - margin, middle + margin)
        return "{} (95% interval {} to {})".format(*("+" * bool(v > 0) + number(v + 0.0) for v in values))


def threshold_text(threshold: float) -> str:
    return f"{threshold:.2f}" if round(threshold, 2) == threshold else f"{threshold:.4g}"


def number(value: float) -> str:
    if math.isnan(value):
        return "n/a"
    if abs(value) >= 100:
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.1f}"
    return f"{value:.3f}" if abs(value) >= 0.01 else f"{value:.2g}"
