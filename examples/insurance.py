"""From a file of motor policies to a model of claims per year.

`exposure` allows for how long each policy ran, and `blocks` keeps the one-hot regions together.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from sklearn.metrics import d2_tweedie_score

from featsel_mlflow import FeatureSearch, model_input, read_table


def policies(rows, seed):
    """Synthetic data. A policy that starts late in the year has less time for claims, but is not safer."""
    rng = np.random.default_rng(seed)
    region, start = rng.integers(0, 8, rows), rng.integers(1, 13, rows)
    table = pd.DataFrame({"driver_age": rng.integers(18, 80, rows), "power": rng.gamma(9, 10, rows).round()})
    table = table.join(pd.get_dummies(region, prefix="region", dtype=int))
    table = table.assign(colour=rng.choice(["red", "grey", "blue"], rows), start_month=start)
    rate = 0.15 * np.exp((table.driver_age < 28) + (table.power - 90) / 80 + 0.9 * (region < 2))
    return table.assign(years=(13 - start) / 12, claims=rng.poisson(rate * (13 - start) / 12))


with TemporaryDirectory() as folder:
    for seed, name in enumerate(["last_year.csv", "this_year.csv"]):
        policies(12_000, seed).to_csv(Path(folder) / name, index=False)
    train, test = (read_table(Path(folder) / name) for name in ["last_year.csv", "this_year.csv"])

# The same from a shell: featsel run last_year.csv --target claims --exposure years --blocks "region_*"
parameters = {"num_leaves": 6, "min_child_samples": 100}
search = FeatureSearch(target="claims", exposure="years", blocks="region_*", model_params=parameters).fit(
    train
)
kept = search.decisions_.query("kept")
print("Chosen:", kept.block.fillna(kept.feature).unique().tolist())

model = LGBMRegressor(objective="poisson", verbose=-1, **parameters)
model.fit(model_input(train[search.features_]), train.claims / train.years, sample_weight=train.years)
rates = model.predict(model_input(test[search.features_], like=train))
explained = d2_tweedie_score(test.claims / test.years, rates, sample_weight=test.years, power=1)
print(f"This year it explains {explained:.1%} of the deviance.")
