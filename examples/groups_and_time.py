"""Random folds give too high a score when rows belong to the same patient, or are close in time.

Each table is searched twice: with random folds ("none"), and with the right ones. If you set neither
`group` nor `time`, the search detects the right column by itself, and tells you.
"""

import numpy as np
import pandas as pd

from featsel_mlflow import FeatureSearch

rng = np.random.default_rng(0)

# Height does not affect the outcome. But it identifies the patient, so with random folds it looks useful.
patient = np.repeat(np.arange(80), 10)
visits = pd.DataFrame(
    {"patient": patient, "height": rng.normal(170, 9, 80)[patient], "dose": rng.normal(size=800)}
)
visits["outcome"] = visits.dose + rng.normal(size=80)[patient] + 0.3 * rng.normal(size=800)
for settings in ({"group": "none"}, {"group": "patient"}):
    search = FeatureSearch(target="outcome", **settings).fit(visits)
    print(f"{settings}: {search.features_}, R² {search.estimated_score_:.2f}")

# The counter only grows, so it identifies the day. With random folds, the model uses it to look up the
# sales of nearby days, which cannot work for future days.
days = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=800), "price": rng.normal(size=800)})
days["counter"] = rng.random(800).cumsum()
days["sales"] = np.repeat(rng.normal(size=40), 20) - days.price + 0.3 * rng.normal(size=800)
for settings in ({"time": "none"}, {"time": "day"}):
    search = FeatureSearch(target="sales", **settings).fit(days)
    print(f"{settings}: {search.features_}, R² {search.estimated_score_:.2f}")
