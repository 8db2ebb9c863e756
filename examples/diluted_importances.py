"""Five near-copies of the strongest signal each look weaker than a lone column, until clustered."""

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
