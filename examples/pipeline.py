"""The selectors as steps of a scikit-learn pipeline, tuned with the model.

The table is Breast Cancer Wisconsin (Diagnostic), by Wolberg, Street and Mangasarian.
"""

from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from featsel_mlflow import MRMR, CorrelationClustering

X, y = load_breast_cancer(return_X_y=True, as_frame=True)

pipeline = make_pipeline(
    CorrelationClustering(), MRMR(criterion="jmi"), StandardScaler(), LogisticRegression()
)
grid = {"correlationclustering__threshold": [0.8, 0.95], "mrmr__k": [3, 6, 9]}
search = GridSearchCV(pipeline.set_output(transform="pandas"), grid, scoring="roc_auc").fit(X, y)

print(search.best_params_, f"AUC {search.best_score_:.3f}")
print(search.best_estimator_["mrmr"].ranking_.round(3))
