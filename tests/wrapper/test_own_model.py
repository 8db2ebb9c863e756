"""The model that is judged is the one that the user gave."""

import gc
import sys
import warnings
import weakref

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.sparse import csr_array
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import get_scorer
from sklearn.model_selection import FixedThresholdClassifier, KFold, cross_val_score
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from xgboost import XGBClassifier

from featsel_mlflow import MRMR, FeatureSearch, InputError, rank_features
from featsel_mlflow.wrapper.models import encoding
from tests.support.tables import is_the_signal, planted, split

FOLDS, QUICK = KFold(3), {"trials": 4, "thresholds": 0.9}
RNG, BASE = np.random.default_rng(0), planted(600, noise=2)
SHOP = RNG.integers(0, 45, 600)
X = pd.DataFrame({
    "size": BASE.a.mask(BASE.n0 > 1.6),
    "shop": pd.Categorical([f"S{at}" for at in SHOP]),
    "count": RNG.poisson(3, 600),
    "open": BASE.n1 > 0,
    "age": BASE.b,
})  # fmt: skip
Y = pd.Series(
    np.where(BASE.a + 1.5 * RNG.normal(size=45)[SHOP] + 0.3 * RNG.normal(size=600) > 0.5, "yes", "no")
)
TEXT = X.astype({"shop": object}).assign(
    since=pd.Timestamp("2024") + pd.to_timedelta(RNG.integers(0, 99, 600), "D")
)
NUMBERS = X.drop(columns="shop")


def picking(*steps, **options):
    return make_pipeline(make_column_transformer(*steps, **options), LogisticRegression())


def filled():
    return make_pipeline(SimpleImputer(), StandardScaler())


def weekday(frame):
    return frame.apply(lambda column: column.dt.weekday)


ONE_HOT = OneHotEncoder(handle_unknown="ignore")
MODELS = {
    "lightgbm": (
        LGBMClassifier(
            n_estimators=20,
            colsample_bytree=0.7,
            subsample=0.7,
            subsample_freq=1,
            random_state=0,
            verbose=-1,
            n_jobs=1,
        ),
        X,
    ),
    "constraints": (
        LGBMClassifier(n_estimators=20, monotone_constraints=[1, 0, 0, 0, -1], verbose=-1, n_jobs=1),
        X,
    ),
    "histograms": (
        HistGradientBoostingClassifier(
            max_iter=20, categorical_features=["shop", "count"], monotonic_cst={"size": 1}
        ),
        X,
    ),
    "calibrated": (CalibratedClassifierCV(LGBMClassifier(n_estimators=9, verbose=-1, n_jobs=1), cv=2), X),
    "by type": (
        picking(
            (filled(), make_column_selector(dtype_include="number")),
            (ONE_HOT, make_column_selector(dtype_include="category")),
        ),
        X,
    ),
    "by name": (
        picking((filled(), ["size", "age"]), (ONE_HOT, ["shop"]), ("drop", "count"), remainder="passthrough"),
        X,
    ),
    "by position": (picking((filled(), [0, 4]), (ONE_HOT, slice(1, 3))), X),
    "text and dates": (
        picking(
            (filled(), make_column_selector(dtype_include=float)),
            (ONE_HOT, make_column_selector(dtype_include=object)),
            (FunctionTransformer(weekday), ["since"]),
        ),
        TEXT,
    ),
    "its own imputer": (
        make_pipeline(SimpleImputer(strategy="constant", fill_value=-3), LogisticRegression()),
        NUMBERS,
    ),
    "forest": (RandomForestClassifier(10, random_state=0), NUMBERS),
    "interactions": (
        LGBMClassifier(n_estimators=20, interaction_constraints=[[0, 1], [2, 3, 4]], verbose=-1, n_jobs=1),
        X,
    ),
    "a monotone forest": (RandomForestClassifier(10, monotonic_cst=[1, 0, 0, -1], random_state=0), NUMBERS),
    "an imputer before the picking": (
        make_pipeline(SimpleImputer(), picking((StandardScaler(), [0, 3]))),
        NUMBERS,
    ),
    "a union": (
        make_pipeline(
            make_union(
                make_column_transformer((filled(), ["size"])),
                make_column_transformer(
                    (OneHotEncoder(categories=[list(X.shop.cat.categories), [False, True]]), ["shop", "open"])
                ),
            ),
            LogisticRegression(),
        ),
        X,
    ),
    "margins": (make_pipeline(filled(), LinearSVC()), NUMBERS),
}


@pytest.mark.parametrize("name", MODELS)
def test_the_score_on_all_columns_equals_cross_val_score(name):
    model, table = MODELS[name]
    search = FeatureSearch(model=model, folds=FOLDS, **QUICK).fit(table, Y)
    assert search.baseline_score_ == pytest.approx(
        cross_val_score(model, table, Y, cv=FOLDS, scoring="roc_auc").mean()
    )
    assert {"size", "shop"} & set(table) <= set(search.features_) and (search.trials_.state != "failed").all()


def test_xgboost_takes_labels_categories_and_any_name():
    model, names = (
        XGBClassifier(n_estimators=10, enable_categorical=True, n_jobs=1),
        {"size": "size [m], <b>"},
    )
    expected = cross_val_score(model, X, Y == "yes", cv=FOLDS, scoring="roc_auc").mean()
    search = FeatureSearch(model=XGBClassifier(n_estimators=10), folds=FOLDS, **QUICK)
    assert search.fit(X.astype({"shop": str}).rename(columns=names), Y).baseline_score_ == pytest.approx(
        expected
    )


@pytest.mark.parametrize(
    "model",
    [
        XGBClassifier(
            n_estimators=9, monotone_constraints={"a b": 1}, interaction_constraints=[["a b", "band"], ["n0"]]
        ),
        XGBClassifier(n_estimators=9, tree_method="exact", monotone_constraints="(1,0,0,0)"),
        HistGradientBoostingClassifier(max_iter=9, max_bins=20, interaction_cst=[{0, 1}]),
        LGBMClassifier(n_estimators=9),
    ],
)
def test_no_trial_fails_on_intervals_many_levels_or_constraints(model):
    table = pd.DataFrame({"a b": BASE.a, "band": pd.qcut(BASE.b, 6), "n0": BASE.n0, "shop": X.shop})
    search = FeatureSearch(model=model, **QUICK).fit(table, BASE.y)
    assert (search.trials_.state != "failed").all() and search.baseline_score_ > 0.9


def test_positions_and_class_weights_mean_what_they_do_to_the_user():
    table, y = planted()[["n1", "b", "n0", "a"]], planted().y + 1.0
    model = picking((StandardScaler(), [1, 3])).set_params(logisticregression__class_weight={1.0: 5, 2.0: 1})
    weighted = table.assign(w=1.0)[["w", *table]]
    assert FeatureSearch(model=model, weight="w", **QUICK).fit(weighted, y).features_ == ["b", "a"]


def test_catboost_gets_its_categories():
    kind = pytest.importorskip("catboost").CatBoostClassifier
    options = {
        "iterations": 15,
        "cat_features": ["shop", "count"],
        "verbose": 0,
        "allow_writing_files": False,
        "thread_count": 1,
    }
    scores = [
        get_scorer("roc_auc")(kind(**options).fit(X.iloc[a], Y[a]), X.iloc[b], Y[b])
        for a, b in FOLDS.split(X)
    ]
    search = FeatureSearch(model=kind(**options), folds=FOLDS, **QUICK).fit(X, Y)
    assert (
        search.baseline_score_ == pytest.approx(np.mean(scores)) and (search.trials_.state != "failed").all()
    )


def test_a_column_that_the_pipeline_never_picks_is_set_aside_and_test_data_gets_a_frame():
    model, _ = MODELS["by position"]
    search = FeatureSearch(model=model, test_data=(X[400:], Y[400:]), **QUICK).fit(X[:400], Y[:400])
    assert "'open' (not picked by any step of the model)" in search.summary()
    assert search.test_baseline_score_ == pytest.approx(
        get_scorer("roc_auc")(model.fit(X[:400], Y[:400]), X[400:], Y[400:])
    )


@pytest.mark.parametrize(
    "metric", ["recall", "accuracy", get_scorer("f1"), lambda model, X, y: model.score(X, y)]
)
def test_the_models_own_predict_decides(metric):
    (table, y), model = split(planted()), FixedThresholdClassifier(LogisticRegression(), threshold=0.05)
    search = FeatureSearch(model=model, metric=metric, folds=FOLDS, **QUICK).fit(table, y)
    assert search.baseline_score_ == pytest.approx(
        cross_val_score(model, table, y, cv=FOLDS, scoring=metric).mean()
    )


@pytest.mark.parametrize("metric", ["log_loss", "brier_score", get_scorer("neg_log_loss")])
def test_margins_are_not_probabilities(metric):
    with pytest.raises(InputError, match=r"needs probabilities|predict_proba"):
        FeatureSearch(model=LinearSVC(), metric=metric, **QUICK).fit(*split(planted()))


def test_the_importances_of_components_are_not_those_of_columns():
    table, y = split(planted(classify=False).drop(columns="a2").rename(columns={"a": "y1", "b": "y2"}))
    table[["y1", "y2"]] *= 3
    model = make_pipeline(PCA(), LinearRegression())
    assert rank_features(table, y, "elimination", 2, model=model) == ["y1", "y2"]
    assert FeatureSearch(model=model, **QUICK).fit(table, y).importances_.model_importance.isna().all()


@pytest.mark.parametrize(
    ("model", "parameters", "oracle"),
    [
        (
            "lightgbm",
            '{"n_estimators": 7, "min_data": 50}',
            LGBMRegressor(n_estimators=7, min_child_samples=50, num_leaves=15, max_bin=63, verbose=-1),
        ),
        (
            "sklearn.linear_model:LinearRegression",
            {"positive": True, "fit_intercept": False},
            LinearRegression(positive=True, fit_intercept=False),
        ),
    ],
)
def test_model_params(model, parameters, oracle):
    table, y = split(planted(classify=False, noise=1).sort_index(axis=1))
    search = FeatureSearch(model=model, model_params=parameters, folds=FOLDS, **QUICK).fit(table, y + 1)
    assert search.baseline_score_ == pytest.approx(cross_val_score(oracle, table, y + 1, cv=FOLDS).mean())


@pytest.mark.parametrize(
    ("model", "parameters", "cause"),
    [
        ("lightgbm", {"num_leafes": 3}, "Did you mean 'num_leaves'"),
        ("linear", {"c": 3}, "Did you mean 'C'"),
        ("linear", "C=3", "a JSON object"),
        ("linear", {"C": -1}, "The model said.*'C' parameter"),
    ],
)
def test_a_wrong_parameter_is_named(model, parameters, cause):
    with pytest.raises(InputError, match=cause):
        FeatureSearch(model=model, model_params=parameters, **QUICK).fit(*split(planted()))


def test_autologging_sees_none_of_the_searchs_fits_and_still_works_afterwards(project):
    script = """
import mlflow, featsel_mlflow as fs
from sklearn.linear_model import Ridge
table = fs.read_table("table.csv")
mlflow.sklearn.autolog(log_models=False, log_datasets=False)
fs.FeatureSearch(target="y", model="linear", rankers="l1,rfcq", trials=3).fit(table)
fs.MRMR(2, "rfcq").fit(table, table.y)
assert len(mlflow.search_runs()) == 0
Ridge().fit(table, table.y)
assert len(mlflow.search_runs()) == 1
"""
    project.run(sys.executable, "-c", script)


def test_the_warning_filters_are_left_alone():
    before = list(warnings.filters)
    FeatureSearch(model="linear", rankers="l1", jobs=4).fit(*split(planted(noise=20)))
    assert warnings.filters == before


def test_only_the_models_that_importances_need_are_kept():
    alive, fits, most = weakref.WeakSet(), [], []

    class Counted(LogisticRegression):
        def fit(self, X, y):
            alive.add(self)
            fits.append(len(alive))
            return super().fit(X, y)

        def predict_proba(self, X):
            most.append(len(alive))
            return super().predict_proba(X)

    assert is_the_signal(
        FeatureSearch(model=Counted(), thresholds=0.9).fit(*split(planted(noise=25))).features_
    )
    gc.collect()
    assert most[-1] <= 4 * 5 and max(fits) < len(fits) / 2 and not alive


def test_a_fault_of_ours_is_not_blamed_on_the_model(monkeypatch):
    monkeypatch.setattr(encoding.Encoder, "_numbers", None)
    with pytest.raises(TypeError, match="not callable"):
        FeatureSearch(model=LogisticRegression()).fit(*split(planted()))


@pytest.mark.parametrize("selector", [MRMR(), FeatureSearch()])
def test_a_sparse_matrix_is_refused_with_the_reason_and_sparse_columns_work(selector):
    table, y = split(planted())
    with pytest.raises(InputError, match=r"Sparse matrices.*toarray"):
        selector.fit(csr_array(table), y)
    assert "b" in selector.fit(table.astype(pd.SparseDtype(float, 0)), y).get_feature_names_out()
