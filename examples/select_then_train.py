"""Choose the columns in one tracked run, then train a model from the logged list in another.

The table is Breast Cancer Wisconsin (Diagnostic), by Wolberg, Street and Mangasarian.
"""

import mlflow
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

from featsel_mlflow import FeatureSearch, log_search, use_features

X, y = load_breast_cancer(return_X_y=True, as_frame=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)

# `mlflow run` or `featsel run` does the same from a file.
run_id = log_search(FeatureSearch().fit(X_train, y_train))

with mlflow.start_run(run_name="training"):
    features = use_features(run_id)  # like load_features, but also records the list in this run
    model = HistGradientBoostingClassifier().fit(X_train[features], y_train)
    auc = roc_auc_score(y_test, model.predict_proba(X_test[features])[:, 1])
    mlflow.log_metric("test_auc", auc)

print(f"{len(features)} of {X.shape[1]} columns give a test AUC of {auc:.3f}: {features}")
