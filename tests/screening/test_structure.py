"""Groups, time order and copies that the user did not name."""

import numpy as np
import pandas as pd
import pytest

from featsel_mlflow import FeatureSearch, InputError, InputWarning
from featsel_mlflow.screening.preparation import Given
from featsel_mlflow.settings import SearchSettings, checked
from featsel_mlflow.wrapper.preparation import prepare_search
from tests.support.structures import births, normals, numbered, series, snapshots, towns, visits, walks
from tests.support.tables import planted

pytestmark = pytest.mark.filterwarnings("ignore::featsel_mlflow.errors.InputWarning")


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def prepared(table, target="y", **settings):
    return prepare_search(Given(table), checked(SearchSettings(target=target, **settings)))


def roles(table, **settings):
    search = prepared(table, **settings)
    return search.settings.group, search.settings.time


def sides(table, **settings):
    search = prepared(table, **settings)
    origins = search.problem.data.origins
    return [[table.iloc[origins[side]] for side in split] for split in search.folds.splits]


def in_towns(table):
    town = table.who % 20
    return table.assign(
        town="T" + town.astype(str), lat=np.sin(town), lon=np.cos(town), y=table.y + np.sin(5 * town)
    )


ENTITIES = {
    "visits": visits,
    "a number for a name": lambda rng: numbered(visits(rng, classify=False)),
    "few subjects": lambda rng: visits(rng, 15, 100),
    "three traits among noise": lambda rng: visits(rng, traits=3, noise=30),
    "one fixed trait": lambda rng: visits(rng, traits=1, spread=0),
    "half of the columns half alike": lambda rng: visits(rng, traits=3, noise=3, spread=1),
    "a placeholder": lambda rng: pd.concat([visits(rng), visits(rng, 300, 1).assign(who="guest")]),
    "within towns": lambda rng: numbered(visits(rng, 200, 4, classify=False)).pipe(in_towns),
    "a loose likeness": lambda rng: visits(rng, spread=1),
    "some without a name": lambda rng: visits(rng).pipe(lambda t: t.assign(who=t.who.mask(t.dose > 1.7))),
}
CLOCKS = {
    "walks": walks,
    "a counter": lambda rng: walks(rng).assign(when=range(1000)),
    "seconds": lambda rng: walks(rng).assign(when=(1.6e9 + rng.exponential(3600, 1000).cumsum()).round()),
    "only the target wanders": lambda rng: walks(rng, count=0, noise=5),
    "a drift": lambda rng: walks(rng).pipe(
        lambda t: t.assign(**t.drop(columns="when").add(t.index * 0.3, axis=0))
    ),
    "dates in digits": lambda rng: series(rng, 3, 800).pipe(
        lambda t: t.assign(when=t.when.dt.strftime("%Y%m%d").astype(int))
    ),
    "months as text": lambda rng: walks(rng, 400).assign(
        when=pd.period_range("1990", periods=400, freq="M").astype(str)
    ),
    "a few series": lambda rng: series(rng, 4),
}
LOOK_ALIKES = {
    "towns": towns,
    "small towns": lambda rng: towns(rng, count=200),
    "a region and a code": lambda rng: towns(
        rng, region=lambda at: (at % 5).astype(str), code=lambda at: 3 * at
    ),
    "births": births,
    "a step at one age": lambda rng: births(rng).pipe(lambda t: t.assign(y=2 * t.retired + 0.1 * t.x0)),
    "births with their month": lambda rng: births(rng).pipe(lambda t: t.assign(month=t.born.dt.month)),
    "patients who leak nothing": lambda rng: visits(rng).assign(y=lambda t: t.dose > 0),
    "exact copies": lambda rng: pd.concat([planted().assign(income=rng.permutation(10**6)[:400])] * 2),
}


@pytest.mark.parametrize("kind", ENTITIES)
def test_an_entity_is_adopted(kind, rng):
    assert roles(ENTITIES[kind](rng)) == ("who", None)


@pytest.mark.parametrize("kind", CLOCKS)
def test_a_clock_is_adopted(kind, rng):
    assert roles(CLOCKS[kind](rng)) == (None, "when")


@pytest.mark.parametrize("kind", LOOK_ALIKES)
def test_a_look_alike_is_left_alone(kind, rng):
    assert prepared(LOOK_ALIKES[kind](rng)).adopted == ""


@pytest.mark.parametrize(("make", "role"), [(visits, {"group": "who"}), (walks, {"time": "when"})])
def test_adopting_is_naming_and_none_turns_it_off(make, role, rng):
    table, [name] = make(rng), role
    with pytest.warns(InputWarning, match=f"Using {name}={role[name]}.*set {name}=none"):
        found = FeatureSearch(target="y", trials=3).fit(table.sample(frac=1, random_state=0))
    named, off = (FeatureSearch(target="y", trials=3, **each).fit(table) for each in (role, {name: "none"}))
    pd.testing.assert_frame_equal(found.trials_, named.trials_)
    assert role[name] not in found.features_ and off.estimated_score_ > found.estimated_score_ + 0.15
    assert "Using" not in off.summary() + named.summary()


def test_an_id_of_any_name_is_found_by_the_columns_that_follow_it(rng):
    person, table = np.arange(400) // 4, planted()
    traits = {name: rng.integers(0, 4, 100)[person] for name in ("plan", "site", "grade")}
    frame = table.assign(zper=1000 + 7 * person, y=rng.normal(size=100)[person] + table.a)
    assert roles(frame.assign(**traits)) == ("zper", None)
    assert prepared(frame).adopted == prepared(frame.assign(**traits, y=table.y)).adopted == ""


def test_a_dropped_id_still_keeps_its_rows_together(rng):
    assert roles(visits(rng), drop="who") == ("who", None)


def test_a_column_called_none_can_be_the_group(rng):
    table = visits(rng).rename(columns={"who": "none"})
    assert all(not {*train.none} & {*test.none} for train, test in sides(table, group="none"))


@pytest.mark.parametrize("columns", [3, 6, 300])
def test_copies_but_for_two_columns_stay_in_one_fold(columns, rng):
    table = snapshots(rng, columns=columns)
    assert all(not {*train.x0} & {*test.x0} for train, test in sides(table))
    assert all({*train.x0} & {*test.x0} for train, test in sides(table, group="none"))


def test_without_an_id_a_fixed_trait_marks_the_entity_and_stays_a_feature(rng):
    table = visits(rng, spread=0, noise=5).drop(columns="who")
    assert all(not {*train.x0} & {*test.x0} for train, test in sides(table))
    assert prepared(table).problem.data.table.width == table.shape[1] - 1


def test_where_the_table_cannot_decide_both_settings_are_named(rng):
    table = towns(rng, lat=lambda at: np.sin(7 * at), lon=lambda at: np.cos(3 * at))
    with pytest.raises(InputError, match=r"group=none .* group=town"):
        prepared(table)
    assert roles(table, group="none") == ("none", None) and roles(table, keep="town") == (None, None)


def test_a_panel_needs_the_users_word(rng):
    shop, day = np.divmod(np.arange(30 * 120), 120)
    table = normals(rng, 30, 3).iloc[shop].reset_index(drop=True) + 0.1 * normals(rng, len(shop), 3)
    season = np.linspace(0, 6, 120) + 0.5 * rng.normal(size=120).cumsum()
    table = table.assign(
        shop=shop.astype(str),
        day=pd.Timestamp("2024") + pd.to_timedelta(day, "D"),
        y=2 * rng.normal(size=30)[shop] + 2 * season[day] / season.std(),
    )
    with pytest.raises(InputError, match=r"time=day and group=none.*group=shop"):
        prepared(table)
    with pytest.raises(InputError, match=r"group=none .* group=shop"):
        prepared(table, time="day")
    assert roles(table, group="none") == ("none", "day")


def test_a_clock_with_gaps_is_named(rng):
    table = walks(rng)
    with pytest.raises(InputError, match=r"time=none.*empty in 3 rows"):
        prepared(table.assign(when=table.when[3:]))


@pytest.mark.parametrize(
    ("table", "target", "leaks", "expected"),
    [
        ("musk1", "class", None, ("molecule_name", None)),
        ("parkinsons_telemonitoring", "total_UPDRS", "motor_UPDRS", ("subject#", None)),
        ("appliances_energy", "Appliances", None, (None, "date")),
        ("titanic3", "survived", "boat,body", (None, None)),
        ("ames", "SalePrice", None, (None, None)),
        ("adult", "income", None, (None, None)),
        ("ionosphere", "class", None, (None, None)),
        ("oil_spill", "class", None, (None, None)),
    ],
)
def test_public_tables(shared, table, target, leaks, expected):
    assert (
        roles(pd.read_parquet(shared / f"data/benchmark/{table}.parquet"), target=target, drop=leaks)
        == expected
    )


def test_a_few_columns_that_carry_the_gain_are_named_with_the_score_without_them(rng):
    X = normals(rng, 4000, 12)
    y = rng.random(4000) < 0.03 * np.exp(0.3 * X.iloc[:, :4].sum(axis=1))
    late = normals(rng, 4000, 4, "late").add(1.4 * y, axis=0)
    search = FeatureSearch(metric="average_precision").fit(X.join(late), y)
    columns, score = search.result_.reliance
    assert sorted(columns) == list(late) and f"without them the score is {score:.3f}" in search.summary()
    assert score == pytest.approx(
        FeatureSearch(metric="average_precision").fit(X, y).baseline_score_, abs=0.02
    )
    assert FeatureSearch().fit(X, X.sum(axis=1)).result_.reliance is None
