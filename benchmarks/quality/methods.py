"""The judge, and each way of choosing columns that it compares."""

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.cluster.hierarchy import complete, fcluster
from scipy.spatial.distance import squareform
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.feature_selection import RFECV, SelectKBest, f_classif, f_regression
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

INNER_FOLDS = 5
JOBS = 2


def model(sample):
    """The search's default model, less its settings for categories on small tables."""
    return (LGBMClassifier if sample.classify else LGBMRegressor)(
        num_leaves=15,
        max_bin=63,
        min_child_samples=int(np.clip(len(sample.y) // 6, 2, 20)),
        importance_type="gain",
        force_col_wise=True,
        n_jobs=1,
        verbose=-1,
    )


def metric(sample):
    if not sample.classify:
        return "r2"
    return "roc_auc" if sample.y.nunique() == 2 else "roc_auc_ovr"


def judge(train, test, columns):
    columns = sorted(columns)
    fitted = model(train).fit(train.X[columns], train.y)
    return get_scorer(metric(train))(fitted, test.X[columns], test.y)


def numbers(sample):
    """Categories as their codes, for the peers that take numbers only."""
    codes = {name: column.cat.codes for name, column in sample.X.select_dtypes("category").items()}
    return sample.X.assign(**codes).astype(float)


def filled(sample):
    X = numbers(sample)
    return X.fillna(X.median()).fillna(0)


def validation(sample):
    return {"cv": sample.splits(INNER_FOLDS), "scoring": metric(sample), "n_jobs": JOBS}


def sizes(most):
    return np.unique(np.geomspace(1, most, 8).round().astype(int)).tolist()


def all_columns(sample):
    return list(sample.X)


def fixed_clustering(sample):
    correlation = np.nan_to_num(np.corrcoef(filled(sample).rank(), rowvar=False))
    tree = complete(squareform(1 - np.abs(correlation), checks=False).clip(0))
    _, first = np.unique(fcluster(tree, 0.05, "distance"), return_index=True)
    return list(sample.X.columns[first])


def select_k_best(sample):
    pipeline = make_pipeline(SelectKBest(f_classif if sample.classify else f_regression), model(sample))
    grid = {"selectkbest__k": sizes(min(sample.X.shape[1], 1000))}
    search = GridSearchCV(pipeline, grid, **validation(sample)).fit(filled(sample), sample.y)
    return list(search.best_estimator_[0].get_feature_names_out())


def mrmr_selection(sample):
    from mrmr import mrmr_classif, mrmr_regression

    X = filled(sample)
    if X.shape[1] > 1000:  # it takes seconds a pick on wider tables
        X = X.loc[:, SelectKBest(k=1000).fit(X, sample.y).get_support()]
    rank = mrmr_classif if sample.classify else mrmr_regression
    order = rank(X, sample.y, K=min(X.shape[1], 60), n_jobs=1, show_progress=False)
    scores = {
        k: cross_val_score(model(sample), X[order[:k]], sample.y, **validation(sample)).mean()
        for k in sizes(len(order))
    }
    return order[: max(scores, key=scores.get)]


def rfecv(sample):
    search = RFECV(model(sample), step=0.05, **validation(sample))
    return list(sample.X.columns[search.fit(numbers(sample).to_numpy(), sample.y).support_])


def boruta(sample):
    from boruta import BorutaPy

    forest = RandomForestClassifier if sample.classify else RandomForestRegressor
    forest = forest(max_depth=5, max_features="sqrt", n_jobs=1)
    search = BorutaPy(forest, n_estimators=100, max_iter=30, random_state=0)
    search.fit(filled(sample).to_numpy(), sample.y.to_numpy())
    kept = search.support_ | search.support_weak_
    return list(sample.X.columns[kept if kept.any() else search.ranking_ == search.ranking_.min()])


def probatus(sample):
    from probatus.feature_elimination import ShapRFECV

    search = ShapRFECV(model(sample), step=0.2, random_state=0, **validation(sample))
    search.fit(numbers(sample), sample.y, check_additivity=False)
    return search.get_reduced_features_set("best")


def catboost(sample):
    """One fit for each of six steps, and then the size with the lowest held-out loss."""
    from catboost import CatBoostClassifier, CatBoostRegressor

    X, (train, test) = numbers(sample), sample.splits(INNER_FOLDS)[-1]
    booster = (CatBoostClassifier if sample.classify else CatBoostRegressor)(
        iterations=100,
        depth=4,
        learning_rate=0.1,
        border_count=63,
        thread_count=JOBS,
        allow_writing_files=False,
    )
    found = booster.select_features(
        X.iloc[train],
        sample.y[train],
        eval_set=(X.iloc[test], sample.y[test]),
        features_for_select=list(X),
        num_features_to_select=1,
        steps=6,
        train_final_model=False,
        logging_level="Silent",
    )
    graph = found["loss_graph"]
    removed = graph["removed_features_count"][np.argmin(graph["loss_values"])]
    return list(X.columns.drop(found["eliminated_features_names"][:removed]))


def featsel(sample, seed=0):
    from featsel_mlflow import FeatureSearch

    roles = {role: getattr(sample, role) for role in ("group", "time")}
    roles = {role: column for role, column in roles.items() if column is not None}
    X = pd.concat([sample.X, pd.DataFrame(roles)], axis=1) if roles else sample.X
    search = FeatureSearch(jobs=JOBS, seed=seed, **{role: role for role in roles})
    return list(search.fit(X, sample.y).get_feature_names_out())


ALWAYS = (all_columns, rfecv, featsel)
OPTIONAL = (fixed_clustering, select_k_best, mrmr_selection, boruta, probatus, catboost)
METHODS = {method.__name__: method for method in (*ALWAYS, *OPTIONAL)}
