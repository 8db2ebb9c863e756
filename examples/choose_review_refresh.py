"""Choose a list, review the evidence for it, and refresh it when the data has changed."""

import numpy as np
import pandas as pd

from featsel_mlflow import FeatureSearch, log_search


def customers(seed, app_matters=False):
    """Synthetic data. Who leaves depends on tenure, price, complaints and, if `app_matters`, the app."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        rng.normal(size=(2000, 6)), columns=["tenure", "price", "complaints", "app", "age", "visits"]
    )
    risk = table.price - table.tenure + 0.7 * table.complaints - app_matters * table.app
    return table.assign(left=risk + 0.7 * rng.normal(size=2000) > 0.5)


# Choose a list, and score one that was made by hand on the same folds.
january = FeatureSearch(target="left", compare={"by hand": ["tenure", "age", "visits"]}).fit(customers(1))
print(january.summary(), "\n")

# Review: the evidence for each kept column, and the reason why another was dropped.
print(
    january.decisions_.query("kept")[
        ["feature", "confirmed", "score_lost", "score_lost_low", "score_lost_high"]
    ].round(3)
)
print("app:", january.decisions_.set_index("feature").reason["app"], "\n")
in_use = log_search(january)

# Refresh. In February nothing has changed, so the list stays.
# From a shell: featsel run february.csv --target left --previous RUN
print(FeatureSearch(target="left", previous=in_use).fit(customers(2)).summary(), "\n")

# In March prices have risen and the app matters, so the summary warns of drift, and `app` is added.
march = customers(3, app_matters=True).eval("price = price + 1")
print(FeatureSearch(target="left", previous=in_use).fit(march).summary())
