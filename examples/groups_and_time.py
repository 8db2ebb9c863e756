"""Random splits flatter a model when rows share a patient, or a stretch of time.

Left to itself the search finds both columns, and says so. `none` shows what would happen otherwise.
"""

import numpy as np
import pandas as pd

from featsel_mlflow import FeatureSearch

rng = np.random.default_rng(0)

# Height says nothing about the outcome, but it does say which patient a visit belongs to.
patient = np.repeat(np.arange(80), 10)
visits = pd.DataFrame(
    {"patient": patient, "height": rng.normal(170, 9, 80)[patient], "dose": rng.normal(size=800)}
)
visits["outcome"] = visits.dose + rng.normal(size=80)[patient] + 0.3 * rng.normal(size=800)
for settings in ({"group": "none"}, {"group": "patient"}):
    search = FeatureSearch(target="outcome", **settings).fit(visits)
    print(f"{settings}: {search.features_}, R² {search.estimated_score_:.2f}")

# The counter only grows, so it can recall a past day's level but never foretell one.
days = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=800), "price": rng.normal(size=800)})
days["counter"] = rng.random(800).cumsum()
days["sales"] = np.repeat(rng.normal(size=40), 20) - days.price + 0.3 * rng.normal(size=800)
for settings in ({"time": "none"}, {"time": "day"}):
    search = FeatureSearch(target="sales", **settings).fit(days)
    print(f"{settings}: {search.features_}, R² {search.estimated_score_:.2f}")
