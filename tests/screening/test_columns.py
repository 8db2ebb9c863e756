import numpy as np
import pandas as pd
import pytest

from featsel_mlflow import InputError, InputWarning
from featsel_mlflow.filters.job import prepare_filter, run_filters
from featsel_mlflow.report.summary import notes
from featsel_mlflow.screening.leaks import without_leaks
from featsel_mlflow.screening.preparation import Given, checked_frame, prepare
from featsel_mlflow.settings import FilterSettings, SearchSettings
from featsel_mlflow.tables.target import Target
from tests.support.tables import planted

FRAME = planted()
rng = np.random.default_rng(5)
WORDS = np.array(
    ["the", "order", "came", "late", "and", "nobody", "at", "the", "desk", "could", "say", "why"]
)


def screened(frame, target="y", **settings):
    data, _, warnings = without_leaks(
        prepare(Given(checked_frame(frame)), SearchSettings(target=target, **settings), len(frame)), 0
    )
    return ({decision.feature: decision.reason for decision in data.decisions}, " ".join(warnings), data)


@pytest.mark.parametrize(
    ("column", "reason"),
    [
        (np.nan, "empty"),
        ("same", "constant"),
        (FRAME.b, "duplicate of b"),
        (np.arange(400), "row number"),
        (np.arange(400) % 330, "row number"),
        (5000 + rng.permutation(700)[:400], "identifier"),
        ([f"C{at}" for at in range(400)], "identifier"),
        ([" ".join(rng.choice(WORDS, 9)) for _ in range(400)], "free text"),
        (FRAME.y.map({0: "stayed", 1: "left"}), "copy of the target"),
        (5 - 3 * FRAME.y, "copy of the target"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_set_aside_with_a_reason_unless_forced(column, reason):
    reasons = screened(FRAME.assign(odd=column))[0]
    assert list(reasons) == ["odd"] and reasons["odd"].startswith(reason)
    assert "odd" not in screened(FRAME.assign(odd=column), keep="od*")[0]


@pytest.mark.parametrize(
    "column",
    [
        rng.permutation(10**6)[:400],
        np.where(FRAME.b > 0, 1, np.nan),
        pd.date_range("2020-01-01", periods=400),
        pd.date_range("2020-01-01", periods=400).strftime("%Y-%m-%d"),
        rng.integers(0, 90, 400).astype(str),
        pd.array(rng.choice([1, 2, None], 400), "Int64"),
        pd.to_timedelta(rng.random(400), "h"),
    ],
    ids=[
        "distinct measurements",
        "only gaps vary",
        "dates",
        "dates as text",
        "many levels",
        "nullable",
        "durations",
    ],
)
def test_ordinary_columns_stay(column):
    assert screened(FRAME.assign(odd=column))[:2] == ({}, "")


def test_a_monotone_recoding_of_a_quantity_is_set_aside():
    frame = planted(classify=False)
    reason = "copy of the target: their values match one to one"
    assert screened(frame.assign(log=np.exp(frame.y)))[0] == {"log": reason}


def test_the_summary_groups_the_columns_set_aside_by_cause():
    frame = FRAME.assign(z=1, twin=FRAME.b, row=np.arange(400), k="same", late=FRAME.y)
    result = run_filters(prepare_filter(frame, FilterSettings(target="y", drop="n0")))
    assert notes(result)[0] == (
        "Set aside 5 columns: 'z', 'k' (constant); 'twin' (duplicate); 'row' (row number); "
        "'late' (copy of the target). To use one, name it in keep."
    )


def test_suspicious_columns_pairs_and_ids_are_named():
    assert "'late' alone" in screened(FRAME.assign(late=FRAME.y + 0.1 * FRAME.n0))[1]
    assert "'a' and 'b' together" in screened(FRAME.assign(y=FRAME.a + FRAME.b).drop(columns="a2"))[1]
    patient = rng.integers(0, 50, 400)
    assert "group=patient" in screened(FRAME.assign(patient=patient, y=rng.integers(0, 2, 50)[patient]))[1]


@pytest.mark.parametrize(
    ("table", "target", "named"),
    [
        ("titanic3", "survived", ["'boat'"]),
        ("bike_hour", "cnt", ["'casual' and 'registered'"]),
        ("musk1", "class", ["group=molecule_name"]),
    ],
)
def test_known_leaks_are_named(shared, table, target, named):
    warnings = screened(pd.read_parquet(shared / f"data/benchmark/{table}.parquet"), target)[1]
    assert all(text in warnings for text in named)


def test_names_are_found_exactly_by_case_and_by_pattern():
    frame = FRAME.rename(columns={"n0": "cost [€], net"})
    assert list(screened(frame, "Y", drop="cost [€], net")[0]) == ["cost [€], net"]
    assert list(screened(frame, drop='n[12], "cost [€], net"')[0]) == ["cost [€], net", "n1", "n2"]
    with pytest.raises(InputError, match="could be any of"):
        screened(frame.assign(Out=frame.y, OUT=frame.y), "out")


def test_the_fingerprint_sees_any_cell_but_no_order():
    def fingerprint(frame):
        return screened(frame)[2].source.fingerprint

    edited = FRAME.copy()
    edited.loc[399, "n3"] += 1e-12
    assert fingerprint(FRAME) == fingerprint(FRAME.iloc[::-1, ::-1]) != fingerprint(edited)
    assert fingerprint(FRAME) != fingerprint(FRAME.assign(y=1 - FRAME.y))


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        ([0.5, 1.5] * 50, 2),
        (list("abcd") * 25, 4),
        (list(range(1, 27)) * 10, 26),
        (rng.poisson(8, 300), 0),
        (rng.random(50), 0),
    ],
    ids=["two values", "text", "numbered classes", "counts", "measurements"],
)
def test_the_task_is_inferred(y, classes):
    assert Target.from_series(pd.Series(y)).class_count == classes


def test_labels_that_differ_in_case_or_spaces_are_one_class():
    with pytest.warns(InputWarning, match="count as one class"):
        target = Target.from_series(pd.Series(["Yes", "Yes", "yes ", "No", None]))
    assert target.classes.tolist() == ["No", "Yes"]
    np.testing.assert_array_equal(target.values, [1, 1, 1, 0, np.nan])
