import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.feature_selection import RFE, SequentialFeatureSelector
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale

from featsel_mlflow import InputWarning, rank_features
from tests.support.tables import correlated, planted, split

X = correlated(300, 10, seed=2)
Y = X @ np.linspace(-1, 2, 10) + 2 * np.random.default_rng(0).normal(size=300)
BOOSTING = LGBMRegressor(num_leaves=15, max_bin=63, importance_type="gain", n_jobs=1, verbose=-1)


@pytest.mark.parametrize("direction", ["forward", "backward"])
@pytest.mark.parametrize(
    ("model", "y", "metric"),
    [(Ridge(), Y, "r2"), (LogisticRegression(tol=1e-8), Y > 0, "neg_log_loss")],
    ids=["ridge", "logistic"],
)
def test_stepwise_search_equals_scikit_learns(direction, model, y, metric):
    oracle = SequentialFeatureSelector(
        make_pipeline(StandardScaler(), model),
        n_features_to_select=5,
        direction=direction,
        scoring=metric,
        cv=KFold(3),
    )
    found = rank_features(X, y, direction, 5, model="linear", metric=metric, folds=KFold(3))
    assert sorted(found) == list(oracle.fit(X, y).get_feature_names_out())


def test_forward_search_in_bulk_equals_one_fit_at_a_time():
    model = make_pipeline(StandardScaler(), Ridge())
    assert rank_features(X, Y, "forward", 6, model="linear") == rank_features(X, Y, "forward", 6, model=model)


def test_elimination_with_a_linear_model_equals_scikit_learns():
    oracle = RFE(Ridge(), n_features_to_select=4).fit(scale(X), Y)
    assert sorted(rank_features(X, Y, "elimination", 4, model="linear")) == list(X.columns[oracle.support_])


@pytest.mark.parametrize("model", ["lightgbm", "random_forest"])
@pytest.mark.parametrize("seed", range(3))
def test_elimination_prefers_flags_to_continuous_noise_and_to_many_levels(model, seed):
    rng = np.random.default_rng(seed)
    flags = pd.DataFrame(rng.integers(0, 2, (1500, 3))).add_prefix("flag")
    noise = pd.DataFrame(rng.normal(size=(1500, 15))).add_prefix("n")
    noise["town"] = rng.integers(0, 60, 1500).astype(str)
    y = rng.random(1500) < expit(1.2 * flags.sum(axis=1) - 3)
    assert set(rank_features(noise.join(flags), y, "elimination", 3, model=model)) == set(flags)


@pytest.mark.parametrize("ranker", ["elimination", "tree_importance"])
def test_a_ranking_goes_on_past_the_columns_that_the_model_uses(ranker):
    table = correlated(60, 200)
    names = rank_features(table, table.c0000 > 0, ranker, 20, keep="c0000")
    assert len(set(names)) == 20


def test_tree_importance_is_lightgbms_gain():
    assert rank_features(X, Y, "tree_importance", 5) == list(
        X.columns[np.argsort(-BOOSTING.fit(X, Y).feature_importances_)[:5]]
    )


def test_l1_is_the_order_of_entry():
    entered = np.array(
        [
            Lasso(alpha, tol=1e-8, max_iter=10**5).fit(scale(X), Y).coef_ != 0
            for alpha in np.geomspace(8, 0.01, 400)
        ]
    )
    step = np.where(entered.any(axis=0), entered.argmax(axis=0), 999)
    assert rank_features(X, Y, "l1", 4) == list(X.columns[np.argsort(step)[:4]])


def test_l1_for_classes_is_the_order_of_entry_in_logistic_regression():
    """The oracle splits each weight into its two signs, which makes the penalty smooth."""
    design, y = scale(X), (Y > 1).to_numpy()

    def fit(penalty):
        def loss(v):
            margin = design @ (v[:10] - v[10:20]) + v[20]
            slope = design.T @ (error := expit(margin) - y)
            value = (np.logaddexp(0, margin) - y * margin).sum() + penalty * v[:20].sum()
            return value, np.r_[penalty + slope, penalty - slope, error.sum()]

        v = minimize(loss, np.zeros(21), jac=True, bounds=[(0, None)] * 20 + [(None, None)], tol=1e-12).x
        return v[:10] + v[10:20] > 1e-6

    entered = np.array([fit(penalty) for penalty in np.geomspace(150, 1, 150)])
    step = np.where(entered.any(axis=0), entered.argmax(axis=0), 999)
    assert rank_features(X, y, "l1", 4) == list(X.columns[np.argsort(step)[:4]])


def test_a_search_that_would_take_too_long_shortlists_and_says_so():
    with pytest.warns(InputWarning, match="backward searched a shortlist"):
        found = rank_features(
            *split(planted(200, classify=False, noise=40)), "backward", 2, model="linear", folds=20
        )
    assert "b" in found
