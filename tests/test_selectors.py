import pickle
import sys

import numpy as np
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from featsel_mlflow import MRMR, CorrelationClustering, FeatureSearch, UnivariateFilter
from tests.support.tables import planted, split

SELECTORS = [
    CorrelationClustering(),
    UnivariateFilter(k=2),
    MRMR(2),
    FeatureSearch(model="linear", thresholds=(0.9,), trials=3, folds=2),
]
TOO_FEW_ROWS = {"check_sample_weight_equivalence_on_dense_data": "nine rows are too few for folds"}
each_selector = pytest.mark.parametrize("selector", SELECTORS, ids=lambda selector: type(selector).__name__)


@pytest.mark.filterwarnings("ignore::featsel_mlflow.errors.InputWarning")
@parametrize_with_checks(SELECTORS, expected_failed_checks=lambda selector: TOO_FEW_ROWS)
def test_estimator_checks(estimator, check):
    check(estimator)


@each_selector
def test_frames_arrays_and_polars_agree(selector):
    X, y = split(planted())
    X = X.sort_index(axis=1)
    fitted = pickle.loads(pickle.dumps(clone(selector).fit(X, y)))
    names = list(fitted.get_feature_names_out())
    np.testing.assert_array_equal(clone(selector).fit_transform(X.to_numpy(), y.to_numpy()), X[names])
    assert fitted.set_output(transform="pandas").transform(X).equals(X[names])
    polars = (
        clone(selector).set_output(transform="polars").fit_transform(pl.from_pandas(X), pl.from_pandas(y))
    )
    assert polars.equals(pl.from_pandas(X[names]))


@each_selector
def test_set_output_keeps_column_types(selector):
    X, y = split(planted())
    X["b"] = (X.b > 0).map({True: "up", False: "down"}).astype("category")
    selector = clone(selector).set_params(keep="b").set_output(transform="pandas")
    assert selector.fit_transform(X, y).b.dtype == "category"


@pytest.mark.parametrize(
    ("selector", "name", "values"),
    list(
        zip(
            SELECTORS,
            ["threshold", "k", "k", "max_features"],
            [[0.0, 0.9], [1, 3], [1, 3], [1, 3]],
            strict=True,
        )
    ),
)
def test_grid_search_tunes_them_in_a_pipeline(selector, name, values):
    key = f"{type(selector).__name__.lower()}__{name}"
    grid = GridSearchCV(
        make_pipeline(selector, LogisticRegression()), {key: values}, cv=2, error_score="raise"
    )
    assert grid.fit(*split(planted())).best_params_ == {key: values[1]}


def test_selectors_never_import_mlflow(project):
    script = """
import sys, featsel_mlflow as f
assert not {"numpy", "pandas"} & set(sys.modules)
frame = f.read_table("table.csv")
f.MRMR().fit(frame, frame.y), f.FeatureSearch(target="y", trials=1).fit(frame)
assert "mlflow" not in sys.modules
"""
    project.run(sys.executable, "-c", script)
