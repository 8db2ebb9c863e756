"""Correlated columns share their importance, so each of them looks weak.

Income matters more than age here, but it comes as five almost identical columns. Each looks less
important than age, until clustering keeps only one of them.
"""

import numpy as np
import pandas as pd

from featsel_mlflow import FeatureSearch, plots

rng = np.random.default_rng(0)
income, age, noise = rng.normal(size=(3, 800))
X = pd.DataFrame({f"income_{year}": income + 0.15 * rng.normal(size=800) for year in range(1, 6)})
X = X.assign(age=age, noise=noise)
y = 1.3 * income + age + 0.3 * rng.normal(size=800) > 0

search = FeatureSearch(model="random_forest", thresholds=[0.99, 0.9], trials=0).fit(X, y)

table = search.importances_.pivot(index="feature", columns="threshold", values="permutation_importance")
print("AUC lost when a column is shuffled. Threshold 1.00 is all columns.")
print(table.iloc[:, ::-1].round(3).to_string(na_rep=""))
plots.importances(search).savefig("importances.png")
