"""A column means the same in a frame, a file and `test_data`."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lightgbm import LGBMClassifier

from featsel_mlflow import MRMR, FeatureSearch, InputError, model_input, read_table
from featsel_mlflow.tables.target import Target
from featsel_mlflow.tables.types import typed_frame
from tests.support.tables import planted, split

pytestmark = pytest.mark.filterwarnings("ignore::featsel_mlflow.errors.InputWarning")
QUICK = {"target": "y", "trials": 2, "thresholds": 0.9, "folds": 3}


def moments(x):
    return pd.Timestamp("2024-06-01") + pd.to_timedelta((x * 5e6).round(), "s")


def levels(x, labels):
    return pd.qcut(x, len(labels), labels=labels).astype(str)


# Each turns normal numbers into a column as a user might hold it.
FORMS = {
    "numbers": lambda x: x.round(6),
    "gaps": lambda x: x.round(3).mask(x > 1.5),
    "a blank among numbers": lambda x: x.round(4).astype(str).mask(x.index == 0, " "),
    "a marker among whole numbers": lambda x: (5 * x).astype(int).astype(str).mask(x > 2, "?"),
    "money": lambda x: (5000 + 1000 * x).map("${:,.2f}".format),
    "flags": lambda x: x > 0,
    "flags with gaps": lambda x: (x > 0).astype("boolean").mask(x > 1.5),
    "labels": lambda x: levels(x, ["low", "mid ", "high", "N/A"]),
    "regions": lambda x: levels(x, ["NA", "EU", "APAC"]),
    "codes": lambda x: levels(x, ["01", "1", "001", "20"]),
    "accounts": lambda x: (7100000000000000001 + (2 * x).astype(int)).astype("Int64").mask(x > 2),
    "dates": moments,
    "dates in UTC": lambda x: moments(x).dt.strftime("%Y-%m-%d %H:%M:%S UTC"),
    "times of day": lambda x: moments(x).dt.time,
    "durations": lambda x: moments(x) - pd.Timestamp("2024-06-01"),
}


def searched(table, **more):
    return FeatureSearch(**QUICK | more).fit(table)


def assert_same_search(table, folder):
    table.to_csv(folder / "t.csv", index=False)
    table.to_parquet(folder / "t.parquet")
    first, *others = map(searched, [table, read_table(folder / "t.csv"), read_table(folder / "t.parquet")])
    assert not (first.decisions_.stage == "screen").any()
    for other in others:
        pd.testing.assert_frame_equal(first.trials_, other.trials_)
        pd.testing.assert_frame_equal(first.decisions_, other.decisions_)


@settings(max_examples=15)
@given(forms=st.lists(st.sampled_from(list(FORMS)), min_size=3, max_size=3), seed=st.integers(0, 99))
def test_a_frame_a_csv_and_a_parquet_file_give_one_search(forms, seed, tmp_path_factory):
    table = planted(150, seed, noise=1).round(6)
    columns = {name: FORMS[form](table[name]) for name, form in zip(["a", "b", "n0"], forms, strict=True)}
    assert_same_search(table.assign(**columns), tmp_path_factory.mktemp("table"))


def test_so_does_every_form_at_once(tmp_path):
    table = planted(200, noise=len(FORMS)).round(6)
    columns = {f"n{at}": form(table[f"n{at}"]) for at, form in enumerate(FORMS.values())}
    assert_same_search(table.assign(**columns), tmp_path)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (
            ["2020-01-31 13:15:02 UTC", "2020-02-01 01:00:00.5 UTC"],
            ["2020-01-31 13:15:02", "2020-02-01 01:00:00.5"],
        ),
        (["2020-01-31T13:00+01:00", "-"], ["2020-01-31 12:00", None]),
        (["1/31/2020 1:05 PM EST", "2/1/2020 12:30 AM EST"], ["2020-01-31 13:05", "2020-02-01 00:30"]),
        (["Fri, 31 Jan 2020 13:15:02 GMT"], ["2020-01-31 13:15:02"]),
    ],
)
def test_dates(cells, expected):
    assert typed_frame(pd.DataFrame({"x": cells})).x.tolist() == list(map(pd.Timestamp, expected))


def test_a_time_of_day_is_the_time_since_midnight():
    found = typed_frame(pd.DataFrame({"x": ["9:05", "12:00:01 AM", "1:30 pm", dt.time(23, 59, 59)]})).x
    assert found.dt.total_seconds().tolist() == [32_700, 1, 48_600, 86_399]


def test_whole_numbers_that_the_user_made_text_stay_labels_unless_all_is_text():
    table = planted().assign(zone=np.arange(400) % 9, income=np.arange(400) * 7)
    assert typed_frame(table.astype({"zone": str, "income": str})).dtypes.map(lambda each: each.kind)[
        -2:
    ].tolist() == ["O", "i"]
    pd.testing.assert_frame_equal(typed_frame(table.astype(str)), table)


@pytest.mark.parametrize("as_file", [True, False])
def test_test_data_gets_the_searched_tables_types(tmp_path, as_file):
    def departments(rows, codes):
        code = np.random.default_rng(rows).choice(codes, rows)
        return planted(rows, rows)[["a"]].assign(code=code, y=np.isin(code, ["01", "03", "05"]))

    departments(300, ["01", "02", "03", "04", "05"]).to_csv(path := tmp_path / "test.csv", index=False)
    train = departments(600, ["01", "02", "03", "04", "05", "2A"])
    assert searched(train, test_data=path if as_file else pd.read_csv(path)).test_score_ == 1


def test_test_data_is_read_with_the_searched_files_settings(tmp_path):
    def write(name, table, days, a):
        table = table.assign(
            a=a.mask(table.n0 > 1, -999), b=days.dt.strftime("%d/%m/%Y"), y=table.y.map({0: "нет", 1: "да"})
        )
        table[["a", "b", "y"]].to_csv(
            tmp_path / name,
            index=False,
            sep=";",
            decimal=",",
            encoding="cp1251",
            float_format="%.3f" if name == "test.csv" else None,
        )

    train, test = planted(600), planted(200, 1)
    days = [moments(table.b).dt.normalize() for table in (train, test)]
    days[1] = days[1].map(lambda day: day.replace(day=min(day.day, 12)))  # so that either could be the month
    write("train.csv", train, days[0], train.a + 4)
    write("test.csv", test, days[1], (test.a + 4).clip(1.001))
    frame = read_table(tmp_path / "train.csv", encoding="cp1251", missing="-999")
    clean = pd.DataFrame(
        {
            "a": (test.a + 4).clip(1.001).round(3).mask(test.n0 > 1),
            "b": days[1],
            "y": test.y.map({0: "нет", 1: "да"}),
        }
    )
    scores = [searched(frame, test_data=each).test_score_ for each in (tmp_path / "test.csv", clean)]
    assert scores[0] == scores[1] > 0.85


@pytest.mark.parametrize(
    ("labels", "outcome"),
    [(["NA", "EU", "APAC"], 3), (["NA", "yes", "no"], 2), (["NA", "Europe", "Asia"], None)],
)
def test_na_is_a_class_among_codes_and_never_lost_in_silence(tmp_path, labels, outcome):
    planted().pipe(lambda t: t.assign(y=levels(t.a, labels))).to_csv(tmp_path / "t.csv", index=False)
    if outcome:
        assert Target.from_series(read_table(tmp_path / "t.csv").y).class_count == outcome
        return
    with pytest.raises(InputError, match="missing=NA"):
        searched(read_table(tmp_path / "t.csv"))
    assert "133 rows without" in searched(read_table(tmp_path / "t.csv", missing="NA")).summary().replace(
        "134", "133"
    )
    assert Target.from_series(read_table(tmp_path / "t.csv", missing="NULL").y).class_count == 3


def test_yes_and_no_are_two_classes_however_they_are_spelled():
    target = Target.from_series(pd.Series(["yes", "Y", "TRUE", "no", "N", "0", "yes", "no"]))
    assert target.classes.tolist() == ["no", "yes"] and target.values.tolist() == [1, 1, 1, 0, 0, 0, 1, 0]
    assert target.encode(pd.Series([True, False])).values.tolist() == [1, 0]
    assert Target.from_series(pd.Series(list("NYTA"))).class_count == 4


def test_a_stray_word_leaves_a_numeric_target_numeric():
    y = planted(classify=False).y.round(2)
    target = Target.from_series(y.astype(object).mask(y.index == 3, "pending"))
    np.testing.assert_array_equal(target.values, y.mask(y.index == 3))


def test_an_index_in_another_order_is_refused_with_both_ways_to_mean_it():
    X, y = split(planted())
    shuffled = y.sample(frac=1, random_state=0)
    for fit in (lambda: MRMR(2).fit(X, shuffled), lambda: FeatureSearch(test_data=(X, shuffled)).fit(X, y)):
        with pytest.raises(InputError, match=r"y\.loc\[X\.index\].*y\.to_numpy\(\)"):
            fit()
    assert MRMR(1).fit(X, y.set_axis(X.index + 1000)).get_feature_names_out()[0] in ("a", "a2")


def test_a_flag_given_as_text():
    X, y = split(planted())
    text, flag, corrected = (
        MRMR(3, bias_correction=each).fit(X, y).ranking_ for each in ("false", False, True)
    )
    assert text.equals(flag) and not text.equals(corrected)
    with pytest.raises(InputError, match="bias_correction"):
        MRMR(bias_correction="maybe").fit(X, y)


def test_model_input_suits_lightgbm_whatever_the_names_and_types():
    table = planted(noise=len(FORMS))
    X = pd.DataFrame({f'{name}, [€]: "x"': form(table.a) for name, form in FORMS.items()})
    X = X.assign(**{"a b": table.b, "a,b": moments(table.b).mask(table.n0 > 1)})
    model = LGBMClassifier(verbose=-1, n_jobs=1).fit(model_input(X), table.y)
    assert model.n_features_in_ == X.shape[1] and model.score(model_input(X), table.y) > 0.95


@pytest.mark.parametrize("written", ["{:d}", "{:d}.0"])
def test_codes_that_a_test_file_writes_as_numbers_still_match(tmp_path, written):
    table = planted(900)[["a"]].assign(code=np.arange(900) % 6 + 1, y=np.arange(900) % 2)
    table[600:].assign(code=table.code.map(written.format)).to_csv(tmp_path / "test.csv", index=False)
    train = table[:600].assign(code=table.code.map("{:02}".format))
    assert searched(train, test_data=tmp_path / "test.csv").test_score_ == 1


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["05", *map(str, range(100, 9000, 30))], "i"),
        (["02134", *map(str, range(10_000, 90_000, 300))], "O"),
        (["TBD", *pd.date_range("2024", periods=99).astype(str)], "M"),
        (["2020-01-01 10:00:00 +0000 UTC"], "M"),
        ([Decimal(4 * 10**18 + at) for at in range(5)], "O"),
    ],
)
def test_one_odd_cell_does_not_decide_a_type(cells, kind):
    assert typed_frame(pd.DataFrame({"x": cells})).x.dtype.kind == kind


def test_a_target_of_quantities_or_spellings_in_text():
    assert not Target.from_series(pd.Series([f"{at % 59 * at % 83:02}" for at in range(400)])).classify
    assert Target.from_series(pd.Series(["yes", "no", "Y", "N", "maybe"] * 9)).class_count == 3


def test_model_input_gives_new_rows_the_training_tables_types():
    train = pd.DataFrame({"code": ["1", "2", "X"]})
    assert model_input(pd.DataFrame({"code": [2, 7]}), like=train).code.cat.codes.tolist() == [1, -1]
